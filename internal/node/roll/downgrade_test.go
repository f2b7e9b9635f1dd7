package roll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func TestWhoIsDueInADowngrade(t *testing.T) {
	for _, c := range []struct {
		name, kubelet, target string
		unfinished            contract.Unfinished
		due, behind           bool
		left                  contract.Left
	}{
		{name: "later", kubelet: "v1.34.3", target: "v1.33.4", due: true, behind: true},
		{name: "a later patch", kubelet: "v1.33.5", target: "v1.33.4", due: true, behind: true},
		{name: "there", kubelet: "v1.33.4+k3s1", target: "v1.33.4"},
		{name: "in the minor", kubelet: "v1.33.9", target: "v1.33"},
		{name: "earlier", kubelet: "v1.32.0", target: "v1.33"},
		{name: "a build with no order", kubelet: "v1.33.4-eks-aaaaaaa", target: "v1.33.4-eks-bbbbbbb", due: true, behind: true},
		{name: "unreadable", kubelet: "odd", target: "v1.33.4", due: true, behind: true},
		{name: "half upgraded", kubelet: "v1.33.4", target: "v1.33.4", unfinished: contract.Unfinished{Left: contract.LeftInterrupted, Version: "v1.34.3"}, due: true, left: contract.LeftFailed},
		{name: "back, and unchecked", kubelet: "v1.33.4", target: "v1.33.4", unfinished: contract.Unfinished{Left: contract.LeftUnchecked, Version: "v1.33.4"}, due: true, left: contract.LeftUnchecked},
		{name: "earlier, and half upgraded", kubelet: "v1.32.0", target: "v1.33.4", unfinished: contract.Unfinished{Left: contract.LeftFailed, Version: "v1.34.3"}},
	} {
		n := node("a", c.kubelet, true)
		if c.unfinished.Left != "" {
			n.Annotations = map[string]string{spec.UnfinishedAnnotation: c.unfinished.Encode()}
		}
		queue := Order(contract.Selection{Version: c.target, Downgrade: true}, []corev1.Node{n})
		if assert.Equal(t, c.due, len(queue) == 1, c.name) && c.due {
			assert.Equal(t, contract.Node{Name: "a", UID: "a", Version: c.kubelet, Behind: c.behind, Left: c.left}, queue[0], c.name)
		}
	}
}

func TestChangesBetweenTwoLooks(t *testing.T) {
	before := KubeletsOf([]corev1.Node{node("same", "v1", true), node("in-place", "v1", true), node("left", "v1", true)})
	after := KubeletsOf([]corev1.Node{node("same", "v1", true), node("in-place", "v2", true), node("joined", "v2", true)})
	change := func(name, from, to string) spec.NodeChange {
		return spec.NodeChange{Names: []string{name}, NodeOutcome: spec.NodeOutcome{Step: "s", VersionChange: spec.VersionChange{From: from, To: to}, Replaced: to == ""}}
	}
	assert.Equal(t, []spec.NodeChange{change("in-place", "v1", "v2"), change("left", "v1", ""), change("joined", "", "v2")}, ChangesBetween("s", before, after))
}
