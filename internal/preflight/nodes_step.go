package preflight

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

func (c *checker) selection(step spec.Step) contract.Selection {
	selection := roll.SelectionOf(step.Nodes, c.Upgrade.Target(step), c.Upgrade.Revision.Text)
	if c.Upgrade.Revision.TerraformOutput != "" { // not known yet, so any node may be due
		selection.Revision = "from Terraform"
	}
	return selection
}

// targetAmong has those of the nodes that a step selects, and those of them that are due.
func (c *checker) targetAmong(nodes []corev1.Node, step spec.Step) target {
	return targetOf(step, c.selection(step), nodes)
}

func targetOf(step spec.Step, selection contract.Selection, nodes []corev1.Node) target {
	t := target{step: step, selection: selection}
	t.selected, _ = roll.Select(t.selection, nodes) // decoding has checked the selector
	t.due = slices.DeleteFunc(slices.Clone(t.selected), func(node corev1.Node) bool { return !roll.IsDue(t.selection, &node) })
	return t
}

// withoutSpares leaves out the due nodes that a provider's surge has added.
func (t target) withoutSpares() target {
	queue := roll.Names(roll.Order(t.selection, t.selected))
	t.due = slices.DeleteFunc(slices.Clone(t.due), func(node corev1.Node) bool { return !slices.Contains(queue, node.Name) })
	return t
}

// nothingToDo doesn't say that a node is at a version that it has passed.
func nothingToDo(s contract.Selection, nodes []corev1.Node) string {
	count := text.Count(len(nodes), "node")
	elsewhere := slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		relation, err := version.Compare(node.Status.NodeInfo.KubeletVersion, s.Version)
		return err == nil && relation != version.At
	})
	switch {
	case !elsewhere:
		return fmt.Sprintf("nothing to do: %s at %s already", count, s.Target())
	case s.Downgrade:
		return fmt.Sprintf("nothing to do: %s at or before %s", count, s.Version)
	}
	return fmt.Sprintf("nothing to do: %s at or past %s (going back takes downgrade: true)", count, s.Version)
}

func (c *checker) nodesStep(ctx context.Context, step spec.Step) string {
	if !c.readNodes(ctx) {
		c.actions(ctx, target{step: step})
		return "not checked"
	}
	t, n := c.targetAmong(c.nodes, step), step.Nodes
	c.apply(ctx, onNodesStep, t)
	if isManaged(n) {
		t = t.withoutSpares()
	}
	selected := text.Count(len(t.selected), "node")
	switch {
	case len(t.selected) == 0:
		return "no node selected"
	case len(t.due) == 0:
		return nothingToDo(t.selection, t.selected)
	case isManaged(n):
		c.apply(ctx, onManagedRoll, t)
		return fmt.Sprintf("follow the provider's roll of %d of %s", len(t.due), selected)
	}
	now := onOwnRoll
	if !c.rolled {
		now |= onFirstOwnRoll
	}
	if *n.Drain.Enabled {
		now |= onDrain
	}
	c.rolled = true
	c.apply(ctx, now, t)
	if n.Surge != nil {
		return fmt.Sprintf("replace %d of %s, adding up to %d at a time", len(t.due), selected, n.Surge.Max.Of(len(t.selected)))
	}
	if n.Downgrade {
		return fmt.Sprintf("take %d of %s back to %s, up to %d at a time", len(t.due), selected, t.selection.Version, n.MaxUnavailable.Of(len(t.selected)))
	}
	return fmt.Sprintf("upgrade %d of %s, up to %d at a time", len(t.due), selected, n.MaxUnavailable.Of(len(t.selected)))
}

func (c *checker) noneSelected(_ context.Context, t target) {
	if len(t.selected) == 0 {
		c.report(spec.FindingNodesNoneSelected, t.stepObject(), "Compare with: kubectl get nodes --show-labels", "%s", whyNone(t.selection, len(c.nodes)))
	}
}

// unknownSkips lets a name pass whose node has left, but not one that looks meant for a node that would be upgraded.
func (c *checker) unknownSkips(_ context.Context, t target) {
	for _, name := range t.step.Nodes.Skip {
		if slices.ContainsFunc(c.nodes, func(node corev1.Node) bool { return node.Name == name }) {
			continue
		}
		if i := slices.IndexFunc(t.due, func(node corev1.Node) bool { return meantFor(name, &node) }); i >= 0 {
			c.report(spec.FindingNodesSkipUnknown, t.stepObject(), "Write each node's name as kubectl get nodes prints it.",
				"skip names %s, which is not a node of this cluster, so %s would be upgraded.", name, t.due[i].Name)
			continue
		}
		c.warn(spec.FindingNodesSkipUnknown, t.stepObject(), "Correct the name, or the node you meant will be upgraded.", "skip names %s, which is not a node of this cluster.", name)
	}
}

func (c *checker) unknownNames(_ context.Context, t target) {
	known := namesOf(c.nodes)
	if unknown := slices.DeleteFunc(slices.Clone(t.selection.Only), func(name string) bool { return slices.Contains(known, name) }); len(unknown) > 0 {
		c.report(spec.FindingNodesOnlyUnknown, t.stepObject(), "Compare with: kubectl get nodes", "only names %s, which this cluster doesn't have.", text.List(unknown, 5))
	}
}

// meantFor knows a list in one string, a pattern, a host name with or without its domain, and a name with its letters mixed up.
func meantFor(name string, node *corev1.Node) bool {
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == ',' || r == ' ' }), func(part string) bool {
		matches, _ := path.Match(part, node.Name)
		part = strings.TrimPrefix(part, "node/")
		return matches || part == node.Labels[corev1.LabelHostname] || strings.HasPrefix(node.Name, part+".") ||
			strings.HasPrefix(part, node.Name+".") || essence(part) == essence(node.Name)
	})
}

// essence is a name's letters in any order, and its numbers in theirs.
func essence(name string) string {
	letters := slices.DeleteFunc([]rune(name), func(r rune) bool { return !unicode.IsLetter(r) })
	slices.Sort(letters)
	return fmt.Sprint(string(letters), strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }))
}

func whyNone(s contract.Selection, total int) string {
	switch {
	case total == 0:
		return "The cluster has no nodes."
	case len(s.Only) > 0:
		return fmt.Sprintf("No node that only names is in the cluster, matches the selector and is not skipped (the cluster has %d).", total)
	case len(s.Skip) == 0:
		return fmt.Sprintf("The selector %q matches no node (the cluster has %d).", s.Selector, total)
	}
	return fmt.Sprintf("The selector %q matches no node that skip doesn't name (the cluster has %d).", s.Selector, total)
}

func (c *checker) groupLabels(_ context.Context, t target) {
	label := t.step.Nodes.GroupBy
	workers := slices.DeleteFunc(slices.Clone(t.selected), func(node corev1.Node) bool { return roll.IsControlPlane(&node) })
	var unlabelled []string
	for _, node := range workers {
		if _, has := node.Labels[label]; !has && label != "" {
			unlabelled = append(unlabelled, node.Name)
		}
	}
	switch {
	case len(unlabelled) == 0:
	case len(unlabelled) == len(workers):
		c.report(spec.FindingGroupLabelUnknown, t.stepObject(), "Compare with: kubectl get nodes --show-labels", "groupBy names the label %s, which no selected worker has.", label)
	default:
		c.report(spec.FindingGroupLabelMissing, t.stepObject(), "Label them, if they belong to another group.", "%s have no label %s, and are rolled as one group.", text.List(unlabelled, 3), label)
	}
}
