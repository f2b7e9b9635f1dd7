package roll

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// Upgraded is what some runs have changed, and with which steps.
type Upgraded struct {
	spec.Versions
	Steps   []spec.Step
	EndedAt time.Time
}

// TakenBack has a line for the control plane and for each node, if it has the version again from which the runs had moved it.
func (u Upgraded) TakenBack(controlPlane string, nodes []corev1.Node) (lines []string) {
	// Where the control plane has nodes, they tell: any of them may answer for its version, even one that was skipped.
	hasNodes := slices.ContainsFunc(u.Nodes, func(group spec.NodeChange) bool { return group.ControlPlane })
	if !hasNodes && u.ControlPlane.Changed() && controlPlane == u.ControlPlane.From {
		lines = append(lines, "the control plane is back at "+controlPlane)
	}
	for i := range nodes {
		node, kubelet := &nodes[i], nodes[i].Status.NodeInfo.KubeletVersion
		for _, group := range u.Nodes {
			if group.From != kubelet || group.Unfinished || Removed(node) {
				continue
			}
			if slices.Contains(group.Names, node.Name) && differ(group.From, group.To) {
				lines = append(lines, fmt.Sprintf("node %s is back at %s", node.Name, kubelet))
				break
			}
			if group.Replaced && node.CreationTimestamp.After(u.EndedAt) && u.selects(group.Step, node) && u.movedOff(group.Step, kubelet) {
				lines = append(lines, fmt.Sprintf("node %s has joined with %s, which step %s had replaced", node.Name, kubelet, group.Step))
				break
			}
		}
	}
	return lines
}

// differ is false unless both were seen. The second may be only a minor.
func differ(from, to string) bool {
	relation, err := version.Compare(from, to)
	return err == nil && relation != version.At
}

// selects reports whether a step would take a node, whatever its name.
func (u Upgraded) selects(name string, node *corev1.Node) bool {
	return slices.ContainsFunc(u.Steps, func(step spec.Step) bool {
		if step.Name != name || step.Nodes == nil || len(step.Nodes.Only) > 0 {
			return false
		}
		selector, err := labels.Parse(step.Nodes.Selector)
		return err == nil && selector.Matches(labels.Set(node.Labels))
	})
}

// movedOff is false for a step that replaced machines with others of the same version, as for a new image.
func (u Upgraded) movedOff(step, kubelet string) (moved bool) {
	for _, group := range u.Nodes {
		if group.Step != step || group.To == "" || group.Unfinished {
			continue
		}
		if !differ(kubelet, group.To) {
			return false
		}
		moved = true
	}
	return moved
}
