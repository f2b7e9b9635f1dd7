package contract

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/refit-project/refit/spec"
)

// Vacancy is the place of a node whose machine may have been removed, or for which one may have been added.
type Vacancy struct {
	Node   Node       `json:"node"`
	Since  Census     `json:"since"`
	Before NodeBefore `json:"before,omitzero"`
}

// Counted is the answer of CountNodes.
type Counted struct {
	Census Census     `json:"census"`
	Before NodeBefore `json:"before,omitzero"`
	// Spare is true if an earlier turn has added the node's replacement, which may have yet to join.
	Spare bool `json:"spare,omitempty"`
}

// Group is what the node's actions get as REFIT_GROUP. It is nil in a step without groupBy.
func (n NodeInput) Group() *string {
	if n.Target.GroupBy == "" {
		return nil
	}
	return &n.Node.Label
}

// Addition is the action that adds the node's replacement.
func (n NodeInput) Addition() Work {
	return Work{Key: n.key(string(n.Node.UID) + "-add"), What: "surge.add for node " + n.Node.Name}
}

// DueGroups is the answer of ListDueGroups.
type DueGroups struct {
	// Due has the first few.
	Due      []NodeGroup `json:"due,omitempty"`
	Selected int         `json:"selected"`
	// Kubelets has the selected nodes.
	Kubelets []Kubelets `json:"kubelets,omitempty"`
}

// FollowInput is the input of FollowRoll.
type FollowInput struct {
	Run
	Selection Selection     `json:"selection"`
	Validate  spec.Validate `json:"validate"`
	// Quiet, unless zero, is how long the provider may show no sign of a roll.
	Quiet spec.Duration `json:"quiet,omitzero"`
}

// Followed is the answer of FollowRoll.
type Followed struct {
	// Undrained describes the first nodes that went with their pods on them.
	Undrained []string `json:"undrained,omitempty"`
	// Kubelets has the nodes that were followed, as they are at the end.
	Kubelets []Kubelets `json:"kubelets,omitempty"`
}

// StartRollInput is the input of StartRoll.
type StartRollInput struct {
	StepInput
	Group NodeGroup `json:"group"`
}

// Work is the action that starts the group's roll.
func (s StartRollInput) Work() Work {
	what := "managed.start"
	if s.Group.Name != "" {
		what += " for group " + s.Group.Name
	}
	sum := sha256.Sum256([]byte(s.Group.Selection.Selector))
	return Work{Key: s.key(fmt.Sprintf("start-%x", sum[:6])), What: what}
}

// PoolSize is how many nodes a pool has.
type PoolSize struct {
	Pool  string `json:"pool"`
	Nodes int    `json:"nodes"`
}

// Census tells the nodes that have joined since it was taken, by the API server's clock alone.
type Census struct {
	// Newest is when the last node was created, to the second, and Keys has those of that second.
	Newest time.Time `json:"newest,omitzero"`
	Keys   []string  `json:"keys,omitempty"`
	// Pool is that of the old node for which it was taken. Only a node that joins it can take its place.
	Pool string `json:"pool,omitempty"`
}

// VacancyRecord is a replacement that has begun, as it is kept in the cluster for a later run.
type VacancyRecord struct {
	Node  Node   `json:"node"`
	Since Census `json:"since"`
	// Size is that of its pool before the roll.
	Size     PoolSize `json:"size"`
	Selector string   `json:"selector,omitempty"`
	GroupBy  string   `json:"groupBy,omitempty"`
	Target   string   `json:"target,omitempty"`
	Version  string   `json:"version,omitempty"`
	// Added is true once surge.add has started for it, unless that is known to have failed.
	Added bool `json:"added,omitempty"`
}
