package contract

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// RollBudget is the state of a roll, as far as it decides what may start.
type RollBudget struct {
	// Queue has the nodes that are due, in order.
	Queue []Node `json:"queue"`
	// Busy has the nodes that have started and whose workloads aren't back yet.
	Busy []Node `json:"busy,omitempty"`
	// Limit is how many workers may be unavailable at once.
	Limit int `json:"limit"`
	// Canary is true until one worker has been upgraded by itself.
	Canary bool `json:"canary,omitempty"`
}

// NodeGroup is the selected nodes that share a value of the label that the roll groups by.
type NodeGroup struct {
	Name string `json:"name,omitempty"`
	// Selection has only its nodes.
	Selection Selection `json:"selection"`
}

// Node is what a roll needs to know of a node.
type Node struct {
	Name         string    `json:"name"`
	UID          types.UID `json:"uid"`
	ControlPlane bool      `json:"controlPlane,omitempty"`
	// Version is its kubelet's. It is set only in a list of the nodes that are due.
	Version string `json:"version,omitempty"`
	// EtcdOnly is a control-plane node with no API server.
	EtcdOnly bool `json:"etcdOnly,omitempty"`
	Down     bool `json:"down,omitempty"`
	// EtcdTrouble says why a Ready node's member of etcd is down.
	EtcdTrouble string `json:"etcdTrouble,omitempty"`
	// Updater names what else is draining or restarting it. It is set only in a list of the nodes that are down.
	Updater string `json:"updater,omitempty"`
	// Behind is true if it has yet to reach the target version, from either side, so that reaching that shows its upgrade to have worked.
	Behind bool `json:"behind,omitempty"`
	// Group is a worker's value of the label that the roll groups by.
	Group string `json:"group,omitempty"`
	// Label is that value for a node of any role.
	Label string `json:"label,omitempty"`
	// Left is set if an earlier turn is unfinished. It is Failed unless the node is at the target.
	Left Left `json:"left,omitempty"`
}

// Kubelets are the nodes of one role that have one version.
type Kubelets struct {
	Version      string   `json:"version"`
	ControlPlane bool     `json:"controlPlane,omitempty"`
	Names        []string `json:"names"`
}

// Selection is the set of nodes that a step is about.
type Selection struct {
	Selector string   `json:"selector,omitempty"`
	Only     []string `json:"only,omitempty"`
	Skip     []string `json:"skip,omitempty"`
	GroupBy  string   `json:"groupBy,omitempty"`
	// Version and Revision are the target. With neither, every selected node is due.
	Version  string `json:"version,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Downgrade is true if the nodes go back to Version.
	Downgrade bool `json:"downgrade,omitempty"`
	// Again names the nodes that are due even at the target, since their last turn failed while they were held.
	Again []string `json:"again,omitempty"`
	// Managed is true for a provider's roll, which gives no node a turn and so can finish none.
	Managed bool `json:"managed,omitempty"`
}

// Target words what a node must reach.
func (s Selection) Target() string {
	if s.Revision == "" {
		return s.Version
	}
	return strings.TrimPrefix(s.Version+" and revision "+s.Revision, " and ")
}
