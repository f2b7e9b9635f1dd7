package preflight

import (
	"cmp"
	"context"
	"slices"

	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/node/drain"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

type releaseInStep struct{ step, namespace, name string }

// details says what the nodes and Helm steps would do.
func (c *checker) details(ctx context.Context) {
	if !c.Details {
		return
	}
	if c.outage == nil {
		c.plan.Warden = c.warden(ctx)
	}
	// lastStep has the step that last changed each node and release.
	lastStep := map[string]string{}
	for i, step := range c.Upgrade.Steps {
		planned := &c.plan.Steps[i]
		touch := func(object string) {
			planned.After, lastStep[object] = cmp.Or(planned.After, lastStep[object]), step.Name
		}
		switch {
		case Past(step, c.plan.From):
		case step.Nodes != nil:
			planned.Batches = c.batches(ctx, step)
			for _, batch := range planned.Batches {
				for _, node := range batch.Nodes {
					touch("node " + node.Name)
				}
			}
		case step.Helm != nil:
			for _, r := range step.Helm.Releases {
				planned.Releases = append(planned.Releases, c.compare(step, r))
				touch(releaseObject(r.Namespace, r.Name))
			}
		}
	}
}

func (c *checker) batches(ctx context.Context, step spec.Step) (planned []spec.NodeBatch) {
	n, selection := step.Nodes, c.selection(step)
	selected, _ := roll.Select(selection, c.nodes) // decoding has checked the selector
	batches := c.rolls[step.Name].Batches
	if isManaged(n) {
		batches = roll.ManagedBatches(selection, selected)
	} else if batches == nil {
		batches = roll.Batches(budgetOf(n, selection, selected))
	}
	if len(batches) == 0 {
		return nil
	}
	versions, all := map[string]string{}, map[string]bool{}
	for i := range selected {
		versions[selected[i].Name], all[selected[i].Name] = selected[i].Status.NodeInfo.KubeletVersion, true
	}
	pods := c.podsLeaving(ctx, drainPolicy(n), all)
	for _, batch := range batches {
		nodes := make([]spec.PlannedNode, len(batch.Nodes))
		for i, node := range batch.Nodes {
			slices.Sort(pods[node.Name])
			nodes[i] = spec.PlannedNode{Name: node.Name, Version: versions[node.Name], Pods: pods[node.Name]}
		}
		planned = append(planned, spec.NodeBatch{Kind: batch.Kind, Group: batch.Group, Nodes: nodes})
	}
	return planned
}

// podsLeaving names the pods that would leave each node. It returns nil if they can't be listed.
func (c *checker) podsLeaving(ctx context.Context, policy drain.Policy, nodes map[string]bool) map[string][]string {
	names := make(map[string][]string, len(nodes))
	for node := range nodes {
		names[node] = []string{}
	}
	if *policy.Enabled && !c.read(ctx, "pods and disruption budgets", func() error {
		pods, err := c.leaving(ctx, policy, nodes)
		for i := range pods {
			names[pods[i].Spec.NodeName] = append(names[pods[i].Spec.NodeName], drain.Name(&pods[i]))
		}
		return err
	}) {
		return nil
	}
	return names
}

func (c *checker) compare(step spec.Step, r spec.Release) spec.PlannedRelease {
	planned := spec.PlannedRelease{Namespace: r.Namespace, Name: r.Name, Revision: r.Revision}
	if local, usable := c.pinned[releaseInStep{step.Name, r.Namespace, r.Name}]; usable {
		planned.To = charts.Describe(c.Dir, local)
	}
	for _, tried := range c.rehearsed {
		if tried.trial != nil && tried.step.Name == step.Name && tried.local.Namespace == r.Namespace && tried.local.Name == r.Name {
			planned.From, planned.Objects, planned.Hooks = tried.trial.Deployed, tried.trial.Changes, tried.trial.Hooks
			planned.To = cmp.Or(planned.To, tried.trial.To)
		}
	}
	return planned
}
