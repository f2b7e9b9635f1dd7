package preflight

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/drain"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

func (c *checker) selection(step spec.Step) roll.Selection {
	selection := roll.Of(step.Nodes, c.Upgrade.Target(step), c.Upgrade.Revision.Text)
	if c.Upgrade.Revision.TerraformOutput != "" { // not known yet, so any node may be due
		selection.Revision = "from Terraform"
	}
	return selection
}

func (c *checker) nodesStep(ctx context.Context, step spec.Step) string {
	object, n, selection := "step "+step.Name, step.Nodes, c.selection(step)
	if !c.readNodes(ctx) {
		c.actions(ctx, step, nil)
		return "not checked"
	}
	selected, _ := selection.Select(c.nodes) // decoding has checked the selector
	for _, name := range n.Skip {
		if !slices.ContainsFunc(c.nodes, func(node corev1.Node) bool { return node.Name == name }) {
			c.report(unknownSkip, object, "Correct the name, or the node you meant will be upgraded.", "skip names %s, which is not a node of this cluster.", name)
		}
	}
	c.actions(ctx, step, slices.DeleteFunc(slices.Clone(selected), func(node corev1.Node) bool { return !selection.Due(&node) }))
	if len(selected) == 0 {
		c.report(noNodes, object, "Compare with: kubectl get nodes --show-labels", "%s", whyNone(selection, len(c.nodes)))
		return "no node selected"
	}
	if n.Upgrade.Managed != nil {
		return c.managedStep(ctx, step, selection, selected)
	}
	c.nodeHealth(step, selection, selected)
	due := map[string]bool{}
	for i := range selected {
		node := &selected[i]
		if !selection.Due(node) {
			continue
		}
		due[node.Name] = true
		if node.Spec.Unschedulable && !mark.On(node.Labels) {
			c.report(nodeCordoned, "node "+node.Name, "To leave it out, name it in skip.", "Someone else cordoned it. It will be upgraded, and stay cordoned.")
		}
		c.node(ctx, n, node)
	}
	if len(due) == 0 {
		return fmt.Sprintf("nothing to do: %s at %s already", text.Count(len(selected), "node"), selection.Target())
	}
	c.groups(step, selected)
	c.rivalPlans(ctx, n, selected, c.applyBefore(step))
	c.surroundings(ctx)
	c.mayRoll(ctx)
	if *n.Drain.Enabled {
		c.ownNode(ctx, due)
		c.read(ctx, "pods and disruption budgets", func() error { return c.drains(ctx, n, due) })
		c.room(step, selected)
		c.webhookPods(ctx, drain.NewPolicy(n.Drain), due)
	}
	if n.Surge != nil {
		return fmt.Sprintf("replace %d of %s, adding up to %d at a time", len(due), text.Count(len(selected), "node"), n.Surge.Max.Of(len(selected)))
	}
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

func (c *checker) groups(step spec.Step, selected []corev1.Node) {
	label := step.Nodes.GroupBy
	workers := slices.DeleteFunc(slices.Clone(selected), func(node corev1.Node) bool { return roll.IsControlPlane(&node) })
	var unlabelled []string
	for _, node := range workers {
		if _, has := node.Labels[label]; !has && label != "" {
			unlabelled = append(unlabelled, node.Name)
		}
	}
	switch {
	case len(unlabelled) == 0:
	case len(unlabelled) == len(workers):
		c.report(noGroups, "step "+step.Name, "Compare with: kubectl get nodes --show-labels", "groupBy names the label %s, which no selected worker has.", label)
	default:
		c.report(ungrouped, "step "+step.Name, "Label them, if they belong to another group.", "%s have no label %s, and are rolled as one group.", text.List(unlabelled, 3), label)
	}
}
