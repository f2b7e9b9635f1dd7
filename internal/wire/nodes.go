package wire

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

// Roll is how far a roll has come.
type Roll struct {
	// Rolled has names, not UIDs: a node that its command registers anew has had its turn.
	Rolled []string `json:"rolled,omitempty"`
	// Passes counts the times that all due nodes were done, only for more to appear.
	Passes     int  `json:"passes,omitempty"`
	CanaryDone bool `json:"canaryDone,omitempty"`
	// Upgraded leaves out the nodes that had gone, or were at the target, when their turn came.
	Upgraded []string `json:"upgraded,omitempty"`
	// Failed and Yielded say why the roll stopped before its end.
	Failed  []string `json:"failed,omitempty"`
	Yielded bool     `json:"yielded,omitempty"`
	// Unchecked has the nodes that failed, until the roll's next start has dealt with their checks.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Nodes asks about a step's nodes.
type Nodes struct {
	Run
	Selection roll.Selection `json:"selection"`
	// Rolled and Limit are for ListDueNodes.
	Rolled []string `json:"rolled,omitempty"`
	Limit  int      `json:"limit,omitempty"`
	// Budget is for AwaitBudget, and Timeout for AwaitNodes too.
	Budget  roll.Budget   `json:"budget,omitzero"`
	Timeout spec.Duration `json:"timeout,omitzero"`
}

// Due is the start of the queue of nodes.
type Due struct {
	Nodes    []roll.Node `json:"nodes,omitempty"`
	Due      int         `json:"due"`
	Selected int         `json:"selected"`
	// KeptBack counts the due nodes that wait for a later look since the worker runs there.
	KeptBack int `json:"keptBack,omitempty"`
}

// Node is the input of the Node workflow and, filled in as it goes, of its activities.
type Node struct {
	Run
	Node     roll.Node     `json:"node"`
	Version  string        `json:"version,omitempty"`
	Dir      source.Dir    `json:"dir"`
	Drain    spec.Drain    `json:"drain"`
	Upgrade  spec.Action   `json:"upgrade"`
	Validate spec.Validate `json:"validate"`
	// First is true for the first node of the step.
	First bool `json:"first,omitempty"`

	Fence string `json:"fence,omitempty"`
}

// Held is what ran on a node when it was cordoned.
type Held struct {
	Pods      []types.UID       `json:"pods,omitempty"`
	Workloads []health.Workload `json:"workloads,omitempty"`
}

// HeldNode is the input of DrainNode and AwaitWorkloads.
type HeldNode struct {
	Node
	Held Held `json:"held"`
}
