// Package managed looks at a roll of nodes that someone else carries out. It only reads.
package managed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/node/drain"
	"github.com/refit-project/refit/internal/node/roll"
)

// Each node that is explained costs a few requests at every look.
const maxExplained = 3

// State is a roll at one moment. Its lists are sorted.
type State struct {
	version  string
	selected int
	behind   []string
	down     []string
	// lasting has the nodes that are not spot machines.
	lasting []string
	// outsiders says why some of those that are behind will stay so.
	outsiders []string
	// busy is true if something is at work on a node that is behind, or a node is down.
	busy bool
	// Cordoned has the nodes that someone other than refit has cordoned.
	Cordoned []string
	kubelets []contract.Kubelets
}

// Look reads the state of the selected nodes.
func Look(ctx context.Context, c *kube.Cluster, s contract.Selection) (State, error) {
	nodes, err := c.Cached().Nodes(ctx)
	if err == nil {
		nodes, err = roll.Select(s, nodes)
	}
	return stateOf(s, nodes), err
}

func stateOf(s contract.Selection, nodes []corev1.Node) State {
	slices.SortFunc(nodes, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	state := State{version: s.Version, selected: len(nodes), kubelets: roll.KubeletsOf(nodes)}
	for i := range nodes {
		node := &nodes[i]
		if s.Version != "" && roll.IsDue(s, node) {
			state.behind, state.busy = append(state.behind, node.Name), state.busy || isLeaving(node)
			if kind, is := OutsiderOf(node); is && !slices.Contains(state.outsiders, kind.Why) {
				state.outsiders = append(state.outsiders, kind.Why)
			}
		}
		if !isSpot(node) {
			state.lasting = append(state.lasting, node.Name)
		}
		if why := health.NotReady(node); why != "" {
			state.down, state.busy = append(state.down, node.Name+" is "+why), true
		}
		if node.Spec.Unschedulable && !contract.IsMarked(node.Labels) {
			state.Cordoned = append(state.Cordoned, node.Name)
		}
	}
	return state
}

// isLeaving knows Karpenter's taint, since Karpenter doesn't cordon.
func isLeaving(node *corev1.Node) bool {
	return node.Spec.Unschedulable || node.DeletionTimestamp != nil ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, "karpenter.sh/disrupt") })
}

// hasMovedFrom is true if fewer nodes are behind, or more are at the version, as after a surge.
func (s State) hasMovedFrom(earlier State) bool {
	return len(s.behind) < len(earlier.behind) || s.selected-len(s.behind) > earlier.selected-len(earlier.behind)
}

// Done is false with no node at all: the last one may have gone before its replacement came.
func (s State) Done() bool { return s.selected > 0 && len(s.behind) == 0 }

// UnderWay reports whether a roll seems to be under way, given an earlier look.
func (s State) UnderWay(earlier State) bool {
	return len(s.behind) < len(earlier.behind) || slices.ContainsFunc(s.Cordoned, func(name string) bool {
		return slices.Contains(s.behind, name) || !slices.Contains(earlier.Cordoned, name)
	})
}

// Describe says how far the roll is, and what holds it up.
func (s State) Describe(ctx context.Context, c *kube.Cluster) (string, error) {
	var lines []string
	draining := slices.Clone(s.Cordoned)
	if s.selected == 0 {
		return "none of the selected nodes is left, and no new one has joined", nil
	}
	if s.version != "" {
		lines = append(lines, fmt.Sprintf("%d/%d nodes at %s", s.selected-len(s.behind), s.selected, s.version))
		if len(s.behind) > 0 {
			lines[0] += "; still to go: " + text.List(s.behind, 3)
			draining = slices.DeleteFunc(draining, func(name string) bool { return !slices.Contains(s.behind, name) })
		}
	}
	// A provider may cordon a whole pool first, so the nodes that have been emptied give way to the others.
	explained := 0
	for _, name := range draining[:min(len(draining), 4*maxExplained)] {
		left, err := drain.Observe(ctx, c, name)
		if err != nil {
			return "", err
		}
		if left == "" {
			continue
		}
		lines = append(lines, name+" has "+strings.ReplaceAll(left, "\n", "\n  "))
		explained++
		if explained == maxExplained {
			break
		}
	}
	if len(s.Cordoned) > 0 {
		lines = append(lines, "cordoned by someone else: "+text.List(s.Cordoned, 5))
	}
	if len(s.down) > 0 {
		lines = append(lines, text.Lines(s.down, 3))
	}
	return strings.Join(append(lines, s.outsiders...), "\n"), nil
}
