package roll

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
)

// Queue returns the start of the queue of due nodes, less those that the roll has taken already.
// Nodes has at least the selected ones. OwnNode is the one that the worker runs on, or "".
func Queue(in contract.NodesInput, nodes []corev1.Node, ownNode string) (contract.DueNodes, error) {
	selected, err := Select(in.Selection, nodes)
	if err != nil {
		return contract.DueNodes{}, err
	}
	rolled := sets.New(in.Rolled...)
	wasRolled := func(n contract.Node) bool { return rolled.Has(Key(n.UID)) }
	due := slices.DeleteFunc(Order(in.Selection, selected), func(n contract.Node) bool { return contains(in.Budget.Busy, n) })
	if i := slices.IndexFunc(due, wasRolled); i >= 0 && in.Selection.Target() != "" {
		return contract.DueNodes{}, fault.Failf("node %s was at %s and no longer is. Find out what put it back, then run again", due[i].Name, in.Selection.Target())
	}
	due = slices.DeleteFunc(due, wasRolled)
	out := contract.DueNodes{Due: len(due), Selected: len(selected), Past: countPast(in.Selection, selected)}
	next := OwnNodeLast(due, ownNode)
	if own := (contract.Node{Name: ownNode}); contains(due, own) && !contains(next, own) {
		out.KeptBack = 1
	}
	next = UnfinishedFirst(next)
	out.Nodes = next[:min(len(next), in.Limit)]
	if in.Count {
		out.Sizes = PoolSizes(in.Selection, nodes)
	}
	return out, nil
}

func countPast(s contract.Selection, nodes []corev1.Node) (past int) {
	for i := range nodes {
		if relation, err := progress(s, &nodes[i]); err == nil && relation == version.Past {
			past++
		}
	}
	return past
}

// StillToDrain picks the selected nodes that are due, less those that the roll has taken already.
func StillToDrain(in contract.NodesInput) func(*corev1.Node) bool {
	rolled := sets.New(in.Rolled...)
	return func(node *corev1.Node) bool {
		return isSelected(in.Selection, node) && IsDue(in.Selection, node) && !rolled.Has(Key(node.UID)) && !contains(in.Budget.Busy, contract.Node{Name: node.Name})
	}
}

// Order returns the selected nodes that are due: etcd first, then the rest of the control
// plane, then the workers by group. Among each, those that are down already go first, and then the unfinished.
func Order(s contract.Selection, selected []corev1.Node) []contract.Node {
	var due []contract.Node
	for i := range selected {
		if IsDue(s, &selected[i]) {
			n := describe(s, &selected[i])
			n.Version = selected[i].Status.NodeInfo.KubeletVersion
			due = append(due, n)
		}
	}
	first := func(b bool) int {
		if b {
			return 0
		}
		return 1
	}
	slices.SortFunc(due, func(a, b contract.Node) int {
		return cmp.Or(first(a.ControlPlane)-first(b.ControlPlane), first(a.Down)-first(b.Down), first(a.Left != "")-first(b.Left != ""),
			first(a.EtcdOnly)-first(b.EtcdOnly), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})
	return withoutSpares(s, due, selected)
}

// OwnNodeLast returns the part of a queue that a worker which runs on the node own may roll
// before it looks again. Its own node goes last among those of its role, and alone:
// a worker that is evicted waits for its commands, and may come back anywhere.
func OwnNodeLast(queue []contract.Node, own string) []contract.Node {
	i := slices.IndexFunc(queue, func(n contract.Node) bool { return n.Name == own })
	if i < 0 {
		return queue
	}
	// No kubelet may get ahead of the control plane, so other roles can't go first.
	before := slices.DeleteFunc(slices.Clone(queue), func(n contract.Node) bool { return n.Name == own || (queue[i].ControlPlane && !n.ControlPlane) })
	if len(before) == 0 {
		return queue[i : i+1]
	}
	return before
}

// Names returns the nodes' names.
func Names(nodes []contract.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return names
}
