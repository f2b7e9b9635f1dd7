package contract

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

// Run says for whom an activity acts, and on which cluster.
type Run struct {
	Cluster string `json:"cluster"`
	// Identity is the UID of the cluster's kube-system namespace.
	Identity types.UID `json:"identity"`
	Owner    Owner     `json:"owner"`
	// Seq counts the starts of steps from 1, so one that is retried or resumed has
	// a new one. It is 0 for the run as a whole.
	Seq  int  `json:"seq,omitempty"`
	Uses Uses `json:"uses,omitzero"`
	// OnlyWatches is true for a wave's soak, which changes nothing, and has no lock.
	OnlyWatches bool `json:"onlyWatches,omitempty"`
}

// Scope lets every payload that embeds a Run be checked in the same way.
func (r Run) Scope() Run { return r }

// Scoped is a payload that embeds a Run.
type Scoped interface{ Scope() Run }

// Resolved is the input as the first activity decoded it. Workflows use only
// this, so a later change of a default can't break a replay.
type Resolved struct {
	Run
	Upgrade spec.Upgrade `json:"upgrade"`
	Dir     Dir          `json:"dir"`
	// Source says what is in Dir, and is all that another worker needs to check it out.
	Source spec.PinnedSource `json:"source,omitzero"`
	// Files are those in Dir that the run reads, as they were at its start.
	Files StepFiles `json:"files,omitempty"`
	// Hops are those of an eachMinor step. Upgrade has their steps in its place.
	Hops []Hop `json:"hops,omitempty"`
	// Fleet names the one whose child the run is, if any.
	Fleet string `json:"fleet,omitempty"`
	// Notify is true if the worker has somewhere to send notifications.
	Notify bool `json:"notify,omitempty"`
	// RecordsVersions is false in a run whose first activities didn't tell them.
	RecordsVersions bool `json:"recordsVersions,omitempty"`
}

// StepInput is the input of a step's workflow.
type StepInput struct {
	Run
	Spec spec.Step `json:"spec"`
	Dir  Dir       `json:"dir"`
	// Version is the step's own, or else the upgrade's.
	Version string `json:"version,omitempty"`
	// Fleet names the one whose child the run is, if any.
	Fleet string `json:"fleet,omitempty"`
	// InHop is true for a step that eachMinor has made.
	InHop bool `json:"inHop,omitempty"`
	// Revision is the one to stamp on nodes. RevisionOutput names the Terraform output that gives it, if one does.
	Revision       string   `json:"revision,omitempty"`
	RevisionOutput string   `json:"revisionOutput,omitempty"`
	Baseline       Baseline `json:"baseline,omitzero"`
	// Until is when the window closes, and no more nodes may start.
	Until time.Time `json:"until,omitzero"`
	// NodesSkipped is true once an answer has added to the nodes to skip.
	NodesSkipped bool `json:"nodesSkipped,omitempty"`
	// Checks are the upgrade's. The step's own are in Spec.
	Checks []spec.Check `json:"checks,omitempty"`
	// Charts are the step's, as preflight pinned them.
	Charts []spec.ReleaseChart `json:"charts,omitempty"`
}

// Opened is the cluster as a step found it.
type Opened struct {
	// Past is true if the step is a hop that the cluster has left behind.
	Past bool `json:"past,omitempty"`
	// Expected is true if the cluster already shows what a Terraform step expects.
	Expected bool            `json:"expected,omitempty"`
	Releases []ReleaseBefore `json:"releases,omitempty"`
}

// Result is what a child workflow did: its result, or the detail of its error. A
// step that is started again is given its last one, and adds to it.
type Result struct {
	Summary string `json:"summary,omitempty"`
	// Changed is true if anything may have changed.
	Changed    bool        `json:"changed,omitempty"`
	Skipped    bool        `json:"skipped,omitempty"`
	Changes    []string    `json:"changes,omitempty"`
	Undone     []string    `json:"undone,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
	Time       []spec.Span `json:"time,omitempty"`
	Slowest    []spec.Span `json:"slowest,omitempty"`
	Converging Converging  `json:"converging,omitzero"`
	// Revision is the one that a Terraform step read from its outputs.
	Revision string `json:"revision,omitempty"`
	// Registered is the UID with which a node passed validation.
	Registered types.UID `json:"registered,omitempty"`
	// Vacancy is set if a node's replacement had begun, and did not finish.
	Vacancy *Vacancy `json:"vacancy,omitempty"`
	// Versions is a step's part of the run's record. Node is what a node's turn knows of it.
	Versions spec.Versions     `json:"versions,omitzero"`
	Node     *spec.NodeOutcome `json:"node,omitempty"`
	// Deployed is how a Helm step left its releases.
	Deployed []Deployed          `json:"deployed,omitempty"`
	Snapshot *spec.SavedSnapshot `json:"snapshot,omitempty"`
	// Ask is set if the step can't go on without an answer.
	Ask  *Question    `json:"ask,omitempty"`
	Roll RollProgress `json:"roll,omitzero"`
}

// NeedsAnotherTurn reports whether a node's turn failed between its command and its release.
func (r Result) NeedsAnotherTurn(node string) bool {
	inFormat1 := "node " + node + ": its command ran, but the node did not finish" // which has no other sign of it
	return slices.Contains(r.Roll.Again, node) || slices.Contains(r.Changes, inFormat1)
}

// Progress is a step's summary so far.
type Progress struct {
	Seq         int       `json:"seq"`
	Summary     string    `json:"summary"`
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
}

// ActivityReport is what one of a step's workflows has been busy with for a while. With
// no Doing and no Waiting, that has ended.
type ActivityReport struct {
	Seq  int       `json:"seq"`
	Work spec.Work `json:"work"`
	// Stuck is true once a node's wait has spent a good part of its timeout.
	Stuck bool `json:"stuck,omitempty"`
}

// ReleaseInput is one release of a Helm step.
type ReleaseInput struct {
	Run
	Spec   spec.Release     `json:"spec"`
	Dir    Dir              `json:"dir"`
	Before ReleaseBefore    `json:"before"`
	Chart  spec.PinnedChart `json:"chart,omitzero"`
	// Approved has the losses that answers have allowed.
	Approved []string `json:"approved,omitempty"`
}

// ChecksInput is the input of AwaitChecks.
type ChecksInput struct {
	Run
	// Validate has only the checks that are due.
	Validate spec.Validate `json:"validate"`
	// When is for people: "after node worker-1".
	When    string `json:"when"`
	Dir     Dir    `json:"dir"`
	Version string `json:"version,omitempty"`
	// Node is set after a node.
	Node string `json:"node,omitempty"`
	// GroupBy is the label that gives the node's group.
	GroupBy string `json:"groupBy,omitempty"`
}

// AuditInput asks for a last look at all that the file asks for. Its Upgrade lacks the steps that were skipped.
type AuditInput struct {
	Resolved
	// MoverSkipped is true if an answer skipped a step or a node that may have been meant to move the control plane.
	MoverSkipped bool `json:"moverSkipped,omitempty"`
	// Releases are those that a later step may have changed.
	Releases []Deployed `json:"releases,omitempty"`
}

// Committed is how a Helm step left its releases.
type Committed struct {
	// Changes has those of which the step has made a revision.
	Changes  []spec.ReleaseChange `json:"changes,omitempty"`
	Releases []Deployed           `json:"releases,omitempty"`
}

// Deployed is the revision at which a Helm step left a release.
type Deployed struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision  int    `json:"revision"`
	// Timeout is the release's own.
	Timeout time.Duration `json:"timeout"`
}

// WindowOpening is the next maintenance window, as a side effect records it.
type WindowOpening struct {
	Opens  time.Time `json:"opens"`
	Closes time.Time `json:"closes,omitzero"`
	// Local is Opens in the first window's zone.
	Local string `json:"local"`
	Error string `json:"error,omitempty"`
}
