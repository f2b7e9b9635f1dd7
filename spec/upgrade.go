// Package spec holds refit's public types: the upgrade file, the status of a
// run, and the names by which Temporal knows them.
package spec

import (
	"encoding/json"
	"time"
)

// Upgrade is the upgrade file, and the only input of the Upgrade workflow.
// In one that Decode returned, every field that has a default is set.
type Upgrade struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Cluster    string `json:"cluster"`
	// Version is the Kubernetes version to reach, or empty when it doesn't change.
	Version  string            `json:"version,omitempty"`
	Revision Revision          `json:"revision,omitzero"`
	Params   map[string]string `json:"params,omitempty"`
	Source   Source            `json:"source,omitzero"`
	// Windows are when a step or a node may start. With none, that is always.
	Windows   []Window  `json:"windows,omitempty"`
	OnFailure OnFailure `json:"onFailure,omitempty"`
	Waive     Waivers   `json:"waive,omitempty"`
	Validate  Validate  `json:"validate,omitzero"`
	Steps     []Step    `json:"steps"`
}

// Window is a time of the week, read off the clock of its time zone.
type Window struct {
	// Days are those on which it opens, from Mon to Sun. With none, it opens daily.
	Days []string `json:"days,omitempty"`
	// Start and End are written 22:00. An End before Start is on the next day.
	Start    string `json:"start"`
	End      string `json:"end"`
	TimeZone string `json:"timeZone,omitempty"`
}

// OnFailure says what follows a failed step, once it has been settled.
type OnFailure string

// The values of OnFailure.
const (
	OnFailureFail OnFailure = "fail"
	OnFailureAsk  OnFailure = "ask"
)

// Validate bounds the waits for the cluster to show that work is done.
type Validate struct {
	Timeout Duration `json:"timeout,omitzero"`
	// StableFor is a pointer because 0s is a choice, unlike leaving it out.
	StableFor *Duration `json:"stableFor,omitempty"`
	// Checks are not inherited: a step has only its own here, and the upgrade's apply as well.
	Checks []Check `json:"checks,omitempty"`
}

// Step is one stage of an upgrade. Exactly one of its last five fields is set.
type Step struct {
	Name string `json:"name,omitempty"`
	// Version makes the step one hop of an upgrade over several minors. It is
	// not defaulted: a step without one aims at the upgrade's version.
	Version   string     `json:"version,omitempty"`
	OnFailure OnFailure  `json:"onFailure,omitempty"`
	Validate  Validate   `json:"validate,omitzero"`
	Terraform *Terraform `json:"terraform,omitempty"`
	Nodes     *Nodes     `json:"nodes,omitempty"`
	Helm      *Helm      `json:"helm,omitempty"`
	Approval  *Approval  `json:"approval,omitempty"`
	Run       *Run       `json:"run,omitempty"`
}

// Approval waits until a person approves.
type Approval struct {
	Message string `json:"message,omitempty"`
	// Timeout fails the run if nobody has answered. With none, it waits for ever.
	Timeout Duration `json:"timeout,omitzero"`
}

// Run is one command on the worker.
type Run struct {
	Exec    []string          `json:"exec,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Timeout Duration          `json:"timeout,omitzero"`
	// Undo runs if the command has started and the upgrade then doesn't succeed.
	Undo *Action `json:"undo,omitempty"`
}

// Action is the step's command without its undo.
func (r Run) Action() Action { return Action{Exec: r.Exec, Env: r.Env, Timeout: r.Timeout} }

// Helm upgrades its releases in order, and by default puts all back if one fails.
type Helm struct {
	Rollback RollbackScope `json:"rollback,omitempty"`
	Releases []Release     `json:"releases"`
}

// Release is one Helm release and the chart to upgrade it to.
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
}

// Duration is written as text with a unit, such as 90s.
type Duration time.Duration

// Amount is a number of nodes ("2") or a share of them ("25%").
type Amount string
