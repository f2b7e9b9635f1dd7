package contract

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

// RollProgress is how far a roll has come.
type RollProgress struct {
	// Rolled has the roll.Key of each node that has had its turn, as it was registered afterwards.
	Rolled []string `json:"rolled,omitempty"`
	// Passes counts the times that all due nodes were done, only for more to appear.
	Passes     int  `json:"passes,omitempty"`
	CanaryDone bool `json:"canaryDone,omitempty"`
	// ServerDone is true once a node with an API server has been upgraded.
	ServerDone bool      `json:"serverDone,omitempty"`
	LastEnd    time.Time `json:"lastEnd,omitzero"`
	// TurnSeconds is the sum of the turns of those in Upgraded.
	TurnSeconds float64 `json:"turnSeconds,omitempty"`
	// Upgraded leaves out the nodes that had gone, or were at the target, when their turn came.
	Upgraded []string `json:"upgraded,omitempty"`
	// Downgrade is true if they were taken back.
	Downgrade bool `json:"downgrade,omitempty"`
	// Failed and Yielded say why the roll stopped before its end.
	Failed  []string `json:"failed,omitempty"`
	Yielded bool     `json:"yielded,omitempty"`
	// Unchecked has the nodes that failed, until the roll's next start has dealt with their checks.
	Unchecked []string `json:"unchecked,omitempty"`
	// Again has those of them that failed between their command and their release, until they have had another turn.
	Again []string `json:"again,omitempty"`
	// HooksRun has, for each node whose turn a warden has cut short, the hooks that its next turn leaves out.
	HooksRun map[types.UID][]int `json:"hooksRun,omitempty"`
	// Open has the turns that were under way when the workflow continued as new.
	Open []OpenTurn `json:"open,omitempty"`
	// Vacancies are the replacements that failed turns have left unfinished.
	Vacancies []Vacancy `json:"vacancies,omitempty"`
	// Sizes has the pools as they were before a roll that replaces their nodes. Counted is true once it has them all.
	Sizes   []PoolSize `json:"sizes,omitempty"`
	Counted bool       `json:"counted,omitempty"`
}

// OpenTurn is a node whose workflow is running.
type OpenTurn struct {
	Node       Node      `json:"node"`
	WorkflowID string    `json:"workflowId"`
	Started    time.Time `json:"started"`
}

// TurnEnd is how such a workflow closed. With no ErrorType, it succeeded unless it was Stopped.
type TurnEnd struct {
	Result    Result `json:"result"`
	ErrorType string `json:"errorType,omitempty"`
	Message   string `json:"message,omitempty"`
	Stopped   bool   `json:"stopped,omitempty"`
}

// NodesInput asks about a step's nodes.
type NodesInput struct {
	Run
	Selection Selection `json:"selection"`
	// Rolled and Limit are for ListDueNodes. SteerPods takes Rolled too.
	Rolled []string `json:"rolled,omitempty"`
	Limit  int      `json:"limit,omitempty"`
	// Count asks ListDueNodes for the sizes of the pools.
	Count bool `json:"count,omitempty"`
	// Fresh keeps ListDownNodes and AwaitBudget from trusting the cache.
	Fresh bool `json:"fresh,omitempty"`
	// Budget is for AwaitBudget and PickNodes, and its Busy for ListDueNodes and SteerPods. Timeout is for AwaitBudget and AwaitNodes.
	Budget  RollBudget    `json:"budget,omitzero"`
	Timeout spec.Duration `json:"timeout,omitzero"`
}

// PickInput is the input of PickNodes.
type PickInput struct {
	NodesInput
	Drain spec.Drain `json:"drain"`
	// AddsNodes is true if each node's successor is there before its drain.
	AddsNodes bool `json:"addsNodes,omitempty"`
	// Storage has the systems of replicated storage that the cluster has.
	Storage []string `json:"storage,omitempty"`
}

// Picked is the nodes that may start. With none, Blocked is true if nodes that are down spend the budget.
type Picked struct {
	Start   []Node `json:"start,omitempty"`
	Blocked bool   `json:"blocked,omitempty"`
}

// DueNodes is the start of the queue of nodes.
type DueNodes struct {
	Nodes    []Node `json:"nodes,omitempty"`
	Due      int    `json:"due"`
	Selected int    `json:"selected"`
	// Past counts the selected nodes whose version is beyond the target.
	Past int `json:"past,omitempty"`
	// KeptBack counts the due nodes that wait for a later look since the worker runs there.
	KeptBack int        `json:"keptBack,omitempty"`
	Sizes    []PoolSize `json:"sizes,omitempty"`
}

// NodeInput is the input of the Node workflow and, filled in as it goes, of its activities.
type NodeInput struct {
	Run
	Step     string        `json:"step"`
	Node     Node          `json:"node"`
	Target   Selection     `json:"target"`
	Dir      Dir           `json:"dir"`
	Spec     spec.Nodes    `json:"spec"`
	Validate spec.Validate `json:"validate"`
	// First is true until the step has upgraded a node with an API server.
	First bool `json:"first,omitempty"`
	// HooksRun has the indexes of the hooks whose work still stands from a turn that a warden has cut short.
	HooksRun []int `json:"hooksRun,omitempty"`
	// Baseline is only in the workflow's input, and the drain's.
	Baseline Baseline `json:"baseline,omitzero"`

	Fence string `json:"fence,omitempty"`
	// Vacancy is in the workflow's input only for a node whose machine went in an earlier turn.
	Vacancy *Vacancy `json:"vacancy,omitempty"`
	// Sizes are the roll's, in a step that replaces nodes.
	Sizes []PoolSize `json:"sizes,omitempty"`
	// Unfinished is what UpgradeNode, ValidateNode and LeaveNode record on the node.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
}

// Held is a node as it was when it was cordoned.
type Held struct {
	Pods      []types.UID `json:"pods,omitempty"`
	Volumes   []string    `json:"volumes,omitempty"`
	Workloads []Workload  `json:"workloads,omitempty"`
	Before    NodeBefore  `json:"before,omitzero"`
	// Listed is the version of the list that Pods are from.
	Listed string `json:"listed,omitempty"`
	// Prior is nil if a person had set nothing that the upgrade could lose.
	Prior *PriorSettings `json:"prior,omitempty"`
	// Tracked is true if the node is to show that it is unfinished, until it is stamped. No hold of format 1 is.
	Tracked bool `json:"tracked,omitempty"`
}

// DrainInput is the input of DrainNode.
type DrainInput struct {
	NodeInput
	Pods    []types.UID `json:"pods,omitempty"`
	Volumes []string    `json:"volumes,omitempty"`
	Listed  string      `json:"listed,omitempty"`
	// Workloads are as they were at the cordon.
	Workloads []Workload `json:"workloads,omitempty"`
	// Force deletes the pods that outlasted a first drain. Format 1 didn't name them in Overdue.
	Force   bool     `json:"force,omitempty"`
	Overdue []string `json:"overdue,omitempty"`
}

// HookInput is the input of RunHook.
type HookInput struct {
	NodeInput
	Index int `json:"index"`
}

// ValidateInput is the input of ValidateNode.
type ValidateInput struct {
	NodeInput
	Before NodeBefore     `json:"before,omitzero"`
	Prior  *PriorSettings `json:"prior,omitempty"`
}

// StampInput is the input of StampNode.
type StampInput struct {
	Run
	Node     string    `json:"node"`
	UID      types.UID `json:"uid"`
	Version  string    `json:"version,omitempty"`
	Revision string    `json:"revision"`
	// Replaced is the old node whose vacancy ends with this.
	Replaced *Node `json:"replaced,omitempty"`
}

// WorkloadsInput is the input of AwaitWorkloads and, with no node, of TakeBaseline and AwaitBaseline.
type WorkloadsInput struct {
	Run
	Node     string        `json:"node,omitempty"`
	Evicted  []Workload    `json:"evicted,omitempty"`
	Baseline Baseline      `json:"baseline,omitzero"`
	Validate spec.Validate `json:"validate"`
}

// Drained is how a drain ended.
type Drained struct {
	// Returned has the pods that were left because they keep coming back.
	Returned []string `json:"returned,omitempty"`
	// Overdue has the pods that were still there at the timeout, if the policy is to delete them.
	Overdue []string `json:"overdue,omitempty"`
	// Notes name the downtime that the drain could not avoid.
	Notes []string `json:"notes,omitempty"`
}
