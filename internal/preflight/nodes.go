package preflight

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/drain"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

func (c *checker) nodesStep(ctx context.Context, step spec.Step) string {
	object, n := "step "+step.Name, step.Nodes
	if _, err := action.Program(c.Dir, n.Upgrade.Exec[0]); err != nil {
		c.report(missingProgram, object, "Install it, make it executable, or correct its path. "+c.pathHint(), "The node command can't be run: %v", err)
	}
	selection := roll.Of(n, c.Upgrade.Target(step))
	var selected []corev1.Node
	if !c.read(ctx, "nodes", func() (err error) {
		if c.nodes == nil {
			if c.nodes, err = c.Cluster.Nodes(ctx, ""); err != nil {
				return err
			}
		}
		selected, err = selection.Select(c.nodes)
		return err
	}) {
		return "not checked"
	}
	for _, name := range n.Skip {
		if !slices.ContainsFunc(c.nodes, func(node corev1.Node) bool { return node.Name == name }) {
			c.report(unknownSkip, object, "Correct the name, or the node you meant will be upgraded.", "skip names %s, which is not a node of this cluster.", name)
		}
	}
	if len(selected) == 0 {
		c.report(noNodes, object, "Compare with: kubectl get nodes --show-labels", "%s", whyNone(selection, len(c.nodes)))
		return "no node selected"
	}
	due := map[string]bool{}
	for i := range selected {
		node := &selected[i]
		if why := health.NotReady(node); why != "" {
			c.report(nodeNotReady, "node "+node.Name, "Mend it, or name it in skip. The step ends only when it is Ready.", "It is %s.", why)
		}
		if !selection.Due(node) {
			continue
		}
		due[node.Name] = true
		if _, marked := node.Labels[mark.OwnerLabel]; node.Spec.Unschedulable && !marked {
			c.report(nodeCordoned, "node "+node.Name, "To leave it out, name it in skip.", "Someone else cordoned it. It will be upgraded, and stay cordoned.")
		}
	}
	if len(due) == 0 {
		return fmt.Sprintf("nothing to do: %s at %s already", text.Count(len(selected), "node"), selection.Version)
	}
	c.ownNode(ctx, due)
	c.read(ctx, "pods and disruption budgets", func() error { return c.drains(ctx, due) })
	return fmt.Sprintf("upgrade %d of %s, up to %d at a time", len(due), text.Count(len(selected), "node"), n.MaxUnavailable.Of(len(selected)))
}

func whyNone(s roll.Selection, total int) string {
	switch {
	case total == 0:
		return "The cluster has no nodes."
	case len(s.Skip) == 0:
		return fmt.Sprintf("The selector %q matches no node (the cluster has %d).", s.Selector, total)
	}
	return fmt.Sprintf("The selector %q matches no node that skip doesn't name (the cluster has %d).", s.Selector, total)
}

// drains looks at the pods that would have to leave the due nodes.
func (c *checker) drains(ctx context.Context, due map[string]bool) error {
	budgets, err := c.Cluster.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	spent := slices.DeleteFunc(budgets.Items, func(b policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed > 0 })
	pinned := make([][]string, len(spent))
	for page := (metav1.ListOptions{Limit: 2000}); ; {
		pods, err := c.Cluster.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, page)
		if err != nil {
			return err
		}
		for i := range pods.Items {
			pod := &pods.Items[i]
			if !due[pod.Spec.NodeName] || !drain.MustLeave(pod) {
				continue
			}
			if drain.Bare(pod) {
				c.report(barePod, "pod "+drain.Name(pod), "Delete the pod, put it under a controller, or name its node in skip.",
					"It is on %s, and no controller would bring it back after an eviction.", pod.Spec.NodeName)
			}
			for b := range spent {
				if drain.Covers(&spent[b], pod) {
					pinned[b] = append(pinned[b], drain.Name(pod))
				}
			}
		}
		if page.Continue = pods.Continue; page.Continue == "" {
			break
		}
	}
	for i, b := range spent {
		if len(pinned[i]) > 0 {
			c.report(budgetSpent, "PodDisruptionBudget "+b.Namespace+"/"+b.Name, "Add a replica or loosen the budget, or the drain waits until drain.timeout and fails.",
				"It allows no eviction now: it needs %s and has %d. It covers %s.",
				text.Count(int(b.Status.DesiredHealthy), "healthy pod"), b.Status.CurrentHealthy, text.List(pinned[i], 3))
		}
	}
	return nil
}
