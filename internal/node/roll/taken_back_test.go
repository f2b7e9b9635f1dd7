package roll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/spec"
)

func TestWhatCountsAsTakenBack(t *testing.T) {
	const before, after = "v1.33.4", "v1.34.3"
	moved := func(from, to string) spec.Versions {
		return spec.Versions{Nodes: []spec.NodeChange{{Names: []string{"a"}, NodeOutcome: spec.NodeOutcome{VersionChange: spec.VersionChange{From: from, To: to}}}}}
	}
	unfinished, haControlPlane := moved(before, after), moved(before, after)
	unfinished.Nodes[0].Unfinished = true
	haControlPlane.ControlPlane, haControlPlane.Nodes[0].ControlPlane = spec.VersionChange{From: before, To: after}, true
	for name, c := range map[string]struct {
		changed      spec.Versions
		controlPlane string
		node         corev1.Node
		want         []string
	}{
		"a node that stayed":            {moved(before, after), after, node("a", after, true), nil},
		"a node that went on":           {moved(before, after), after, node("a", "v1.34.4", true), nil},
		"a node that is back":           {moved(before, after), after, node("a", before, true), []string{"node a is back at v1.33.4"}},
		"a downgrade that was undone":   {moved(after, before), after, node("a", after, true), []string{"node a is back at v1.34.3"}},
		"a node that had no turn":       {moved(before, after), after, node("b", before, true), nil},
		"a node that only rebooted":     {moved(after, after), after, node("a", after, true), nil},
		"the same, towards a minor":     {moved(after, "1.34"), after, node("a", after, true), nil},
		"a node whose turn failed":      {unfinished, after, node("a", before, true), nil},
		"a skipped API server answers":  {haControlPlane, before, node("a", after, true), nil},
		"a node that left":              {moved(before, ""), after, node("a", before, false), nil},
		"a removed machine's leftover":  {moved(before, after), after, node("a", before, false, spec.RemovedLabel+"=true"), nil},
		"a control plane that is back":  {spec.Versions{ControlPlane: spec.VersionChange{From: before, To: after}}, before, node("a", before, true), []string{"the control plane is back at v1.33.4"}},
		"a control plane that was left": {spec.Versions{ControlPlane: spec.VersionChange{From: before, To: before}}, before, node("a", before, true), nil},
	} {
		assert.Equal(t, c.want, Upgraded{Versions: c.changed}.TakenBack(c.controlPlane, []corev1.Node{c.node}), name)
	}
}

func TestAReplacedPoolIsTakenBackUnderNewNames(t *testing.T) {
	const before, after = "v1.33.4", "v1.34.3"
	end := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	group := func(from, to string) spec.NodeChange {
		outcome := spec.NodeOutcome{Step: "pool", VersionChange: spec.VersionChange{From: from, To: to}, Replaced: from != ""}
		return spec.NodeChange{Names: []string{"gone"}, NodeOutcome: outcome}
	}
	byRefit, byProvider := []spec.NodeChange{group(before, after)}, []spec.NodeChange{group(before, ""), group("", after)}
	for name, c := range map[string]struct {
		groups         []spec.NodeChange
		kubelet, label string
		joined         time.Duration
		want           bool
	}{
		"replaced by refit":          {byRefit, before, "pool=a", time.Hour, true},
		"replaced by the provider":   {byProvider, before, "pool=a", time.Hour, true},
		"the pool has grown":         {byProvider, after, "pool=a", time.Hour, false},
		"another pool has grown":     {byProvider, before, "pool=b", time.Hour, false},
		"a node that was skipped":    {byRefit, before, "pool=a", -time.Hour, false},
		"only the image was changed": {[]spec.NodeChange{group(before, ""), group("", before)}, before, "pool=a", time.Hour, false},
		"the pool had only shrunk":   {[]spec.NodeChange{group(before, "")}, before, "pool=a", time.Hour, false},
	} {
		upgraded := Upgraded{Versions: spec.Versions{Nodes: c.groups}, Steps: []spec.Step{{Name: "pool", Nodes: &spec.Nodes{Selector: "pool=a"}}}, EndedAt: end}
		joiner := node("new", c.kubelet, true, c.label)
		joiner.CreationTimestamp = metav1.NewTime(end.Add(c.joined))
		var want []string
		if c.want {
			want = []string{"node new has joined with v1.33.4, which step pool had replaced"}
		}
		assert.Equal(t, want, upgraded.TakenBack(after, []corev1.Node{joiner}), name)
	}
}
