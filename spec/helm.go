package spec

import (
	"cmp"
	"encoding/json"
)

// Helm upgrades its releases in order, and by default puts all back if one fails.
type Helm struct {
	Rollback  RollbackScope `json:"rollback,omitempty"`
	OnDestroy OnDestroy     `json:"onDestroy,omitempty"`
	Releases  []Release     `json:"releases"`
}

// Release is one Helm release and the chart to upgrade it to, or the revision to take it back to.
type Release struct {
	Name        string                     `json:"name"`
	Namespace   string                     `json:"namespace"`
	Chart       string                     `json:"chart"`
	Repo        string                     `json:"repo,omitempty"`
	Version     string                     `json:"version,omitempty"`
	CRDs        CRDPolicy                  `json:"crds,omitempty"`
	Install     bool                       `json:"install,omitempty"`
	Test        bool                       `json:"test,omitempty"`
	ValuesMode  ValuesMode                 `json:"valuesMode,omitempty"`
	ValuesFiles []string                   `json:"valuesFiles,omitempty"`
	Values      map[string]json.RawMessage `json:"values,omitempty"`
	Timeout     Duration                   `json:"timeout,omitzero"`
	// AllowDestroy has the Kind/name patterns of objects that the upgrade may delete or replace although they hold data.
	AllowDestroy []string `json:"allowDestroy,omitempty"`
	// Revision is a number from helm history. It takes the place of the chart and the values.
	Revision int `json:"revision,omitempty"`
}

// GoesBack is true for a release that goes to one of its stored revisions, and so has no chart.
func (r Release) GoesBack() bool { return r.Revision > 0 }

// RollbackScope says what goes back when a Helm step fails or is cancelled.
type RollbackScope string

// The values of RollbackScope.
const (
	// RollbackStep puts back every release that the step changed.
	RollbackStep RollbackScope = "step"
	// RollbackRelease puts back only the release that didn't finish.
	RollbackRelease RollbackScope = "release"
	// RollbackNever puts nothing back. An unfinished revision is marked as failed.
	RollbackNever RollbackScope = "never"
)

// ValuesMode says what becomes of the values that a release was given before.
type ValuesMode string

// The values of ValuesMode.
const (
	// ValuesMerge keeps them, over the new chart's defaults and under the file's values.
	ValuesMerge ValuesMode = "merge"
	// ValuesReplace drops them.
	ValuesReplace ValuesMode = "replace"
)

// Changes implements StepKind.
func (Helm) Changes() Changes { return ChangesReleases }

// SetDefaults fills in each field that has a default and is not set.
func (h *Helm) SetDefaults() {
	h.Rollback, h.OnDestroy = cmp.Or(h.Rollback, RollbackStep), cmp.Or(h.OnDestroy, OnDestroyRefuse)
	for i := range h.Releases {
		h.Releases[i].Timeout = cmp.Or(h.Releases[i].Timeout, defaultReleaseTimeout)
	}
}

// CRDPolicy says what becomes of the definitions in a chart's crds folder.
type CRDPolicy string

// The values of Release.CRDs.
const (
	// CRDsSkip leaves the cluster's definitions as they are, as helm upgrade does.
	CRDsSkip CRDPolicy = "skip"
	// CRDsApply applies them before the release. They are never rolled back.
	CRDsApply CRDPolicy = "apply"
)

// ReleaseChart is the chart that one release of one step is upgraded to.
type ReleaseChart struct {
	Step      string      `json:"step"`
	Namespace string      `json:"namespace"`
	Release   string      `json:"release"`
	Chart     PinnedChart `json:"chart"`
	// Recheck is true in a run whose Helm steps repeat preflight's checks of their releases.
	Recheck bool `json:"recheck,omitempty"`
}

// PinnedChart identifies a chart by its content.
type PinnedChart struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Digest is the SHA-256 of a fetched archive, or of the names and contents of a local chart's files.
	Digest string `json:"digest"`
	// Dependencies are those that were fetched because a local chart lacked them.
	Dependencies []PinnedChart `json:"dependencies,omitempty"`
}
