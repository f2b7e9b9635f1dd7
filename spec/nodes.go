package spec

import (
	"cmp"
	"slices"
	"time"
)

// UnfinishedAnnotation is on a node from the start of its upgrade until its turn has ended well. It outlasts the run.
const UnfinishedAnnotation = "refit/unfinished"

// DueTaint is on the nodes that a roll has yet to drain, so that evicted pods move only once. Its effect is PreferNoSchedule.
const DueTaint = "refit/due"

// Nodes drains and upgrades the selected nodes.
type Nodes struct {
	Selector string `json:"selector,omitempty"`
	// Only narrows the selection to the nodes with these names.
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
	// Downgrade makes the nodes due that are past the step's version, and leaves alone those that are behind it.
	Downgrade      bool   `json:"downgrade,omitempty"`
	MaxUnavailable Amount `json:"maxUnavailable,omitempty"`
	// GroupBy is a label. Workers with different values of it never go down together.
	GroupBy string `json:"groupBy,omitempty"`
	Canary  *bool  `json:"canary,omitempty"`
	// Interval is the least time from one node's end to the next one's start.
	Interval *Duration    `json:"interval,omitempty"`
	Drain    Drain        `json:"drain,omitzero"`
	Upgrade  Action       `json:"upgrade"`
	Expect   Expectations `json:"expect,omitempty"`
	Surge    *Surge       `json:"surge,omitempty"`
	Hooks    []Hook       `json:"hooks,omitempty"`
	// AllowDestroy has the namespace/claim patterns of the local volumes that may go with a replaced machine.
	AllowDestroy []string `json:"allowDestroy,omitempty"`
	// Quarantine keeps a node cordoned if its upgrade has started and it has not passed validation.
	Quarantine bool `json:"quarantine,omitempty"`
}

// MaxOnly bounds Nodes.Only, which each look at a roll's nodes adds to its history.
const MaxOnly = 200

// Downgrades reports whether the step takes kubelets back.
func (s Step) Downgrades() bool { return s.Nodes != nil && s.Nodes.Downgrade }

// DrainRules is Drain, with the pods that the upgrade's action needs among those that stay.
// system-upgrade-controller runs only on control-plane nodes, and there may be just one. Its own drains spare this label too.
func (n Nodes) DrainRules() Drain {
	if n.Upgrade.SystemUpgrade != nil {
		n.Drain.Ignore = slices.Concat(n.Drain.Ignore, Selectors{"upgrade.cattle.io/controller"})
	}
	return n.Drain
}

// Expectation is something that a node must show after its upgrade.
type Expectation string

// The values of Expectation.
const (
	// ExpectVersion is implied wherever a version is set.
	ExpectVersion Expectation = "version"
	ExpectReboot  Expectation = "reboot"
	// ExpectReplaced is for an action that removes the machine: a new node must take its place.
	ExpectReplaced Expectation = "replaced"
)

// Expectations may be written in an upgrade file as one word or as a list.
type Expectations []Expectation

// Has reports whether one is among them.
func (e Expectations) Has(one Expectation) bool { return slices.Contains(e, one) }

// Hook is an action that runs for each node while it is held.
type Hook struct {
	At  HookPoint `json:"at"`
	Run Action    `json:"run"`
	// Undo runs before the node is released, however it fared, if Run may have started.
	Undo *Action `json:"undo,omitempty"`
}

// HookPoint is when a hook runs.
type HookPoint string

// The values of HookPoint.
const (
	BeforeDrain HookPoint = "beforeDrain"
	AfterDrain  HookPoint = "afterDrain"
	// AfterUpgrade is once the node has passed validation.
	AfterUpgrade HookPoint = "afterUpgrade"
)

// Drain says how pods leave a node.
type Drain struct {
	// Enabled is false to only cordon.
	Enabled *bool    `json:"enabled,omitempty"`
	Timeout Duration `json:"timeout,omitzero"`
	// GracePeriod is nil for each pod's own.
	GracePeriod *Duration `json:"gracePeriod,omitempty"`
	EmptyDir    PodPolicy `json:"emptyDir,omitempty"`
	BarePods    PodPolicy `json:"barePods,omitempty"`
	// Ignore has the pods that stay, and WaitFor those that leave by themselves. Evict has
	// those that are evicted whatever their annotations ask, and with no surge. The first that matches holds.
	Ignore        Selectors     `json:"ignore,omitempty"`
	WaitFor       Selectors     `json:"waitFor,omitempty"`
	Evict         Selectors     `json:"evict,omitempty"`
	SingleReplica SingleReplica `json:"singleReplica,omitempty"`
	PostDelay     *Duration     `json:"postDelay,omitempty"`
	OnTimeout     OnTimeout     `json:"onTimeout,omitempty"`
}

// Selectors pick what any one of them matches. An upgrade file may give one in place of a list.
type Selectors []string

// PodPolicy says what a drain does with a pod whose eviction would lose something.
type PodPolicy string

// The values of PodPolicy.
const (
	PodsDelete PodPolicy = "delete"
	PodsRefuse PodPolicy = "refuse"
)

// SingleReplica says what a drain does with the only pod of a workload.
type SingleReplica string

// The values of SingleReplica.
const (
	// SingleReplicaAuto is SingleReplicaSurge where that is safe, allowed and works, and otherwise SingleReplicaRefuse.
	SingleReplicaAuto SingleReplica = "auto"
	// SingleReplicaRefuse refuses a pod that its budget pins, and evicts any other with a warning.
	SingleReplicaRefuse SingleReplica = "refuse"
	// SingleReplicaSurge gives a Deployment a second replica until the first has gone.
	SingleReplicaSurge SingleReplica = "surge"
)

// OnTimeout says what becomes of the pods that are left when a drain's time is up.
type OnTimeout string

// The values of OnTimeout.
const (
	OnTimeoutFail OnTimeout = "fail"
	// OnTimeoutDelete deletes them, whatever their budgets say.
	OnTimeoutDelete OnTimeout = "delete"
)

// DefaultMaxUnavailable takes one node at a time.
const DefaultMaxUnavailable = Amount("1")

const defaultDrainTimeout = Duration(15 * time.Minute)

// AtOnce is how many workers may be in their turn, out of those selected.
func (n Nodes) AtOnce(selected int) int {
	if n.Surge != nil {
		return n.Surge.Max.Of(selected)
	}
	return n.MaxUnavailable.Of(selected)
}

// Changes implements StepKind.
func (Nodes) Changes() Changes { return ChangesNodes }

// SetDefaults fills in each field that has a default and is not set.
func (n *Nodes) SetDefaults() {
	n.MaxUnavailable = cmp.Or(n.MaxUnavailable, DefaultMaxUnavailable)
	n.Canary = cmp.Or(n.Canary, new(true))
	n.Interval = cmp.Or(n.Interval, new(Duration))
	n.setPoolDefaults()
	n.Upgrade.setDefaults()
	if n.Upgrade.Preset() == PresetReboot && !n.Expect.Has(ExpectReboot) {
		n.Expect = append(n.Expect, ExpectReboot)
	}
	for i := range n.Hooks {
		n.Hooks[i].Run.setDefaults()
		n.Hooks[i].Undo.setDefaults()
	}
	d := &n.Drain
	d.Enabled, d.Timeout, d.PostDelay = cmp.Or(d.Enabled, new(true)), cmp.Or(d.Timeout, defaultDrainTimeout), cmp.Or(d.PostDelay, new(Duration))
	d.BarePods = cmp.Or(d.BarePods, PodsRefuse)
	d.SingleReplica, d.OnTimeout = cmp.Or(d.SingleReplica, SingleReplicaAuto), cmp.Or(d.OnTimeout, OnTimeoutFail)
}
