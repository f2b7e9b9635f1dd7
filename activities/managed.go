package activities

import (
	"context"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/node/managed"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view/wording"
)

func (s *set) listDueGroups(ctx context.Context, in contract.NodesInput) (contract.DueGroups, error) {
	nodes, err := s.Cluster.Fresh().Nodes(ctx, in.Selection.Selector)
	if err == nil {
		nodes, err = roll.Select(in.Selection, nodes)
	}
	due := roll.DueGroups(in.Selection, nodes)
	return contract.DueGroups{Due: due[:min(len(due), in.Limit)], Selected: len(nodes), Kubelets: roll.KubeletsOf(nodes)}, err
}

func (s *set) startRoll(ctx context.Context, in contract.StartRollInput) (contract.Outcome, error) {
	nodes := managed.Watch(ctx, s.Cluster, in.Group.Selection)
	out, err := s.runAction(ctx, launch{
		WorkInput: contract.WorkInput{Run: in.Run, Work: in.Work()}, assign: s.inStep(ctx, in.Run),
		step:  in.Spec.Name,
		watch: func() { await.Say(ctx, nodes.Progress()) },
	}, func() (action.Call, error) {
		c := action.Call{Action: *in.Spec.Nodes.Upgrade.Managed.Start, Dir: in.Dir, Version: in.Version, Downgrade: in.Spec.Downgrades()}
		if in.Spec.Nodes.GroupBy != "" {
			c.Group = &in.Group.Name
		}
		return c, s.mayStartRoll(ctx, in)
	})
	out.Undrained = nodes.End(ctx)
	return out, err
}

// mayStartRoll checks again what preflight did, which may be hours ago.
func (s *set) mayStartRoll(ctx context.Context, in contract.StartRollInput) error {
	group := in.Group.Selection
	nodes, err := s.Cluster.Fresh().Nodes(ctx, group.Selector)
	if err == nil {
		nodes, err = roll.Select(group, nodes)
	}
	if err != nil {
		return err
	}
	due := roll.Order(group, nodes)
	move := preflight.Move{Step: in.Spec.Name, Version: in.Version, What: text.List(roll.Names(due), 3), Nodes: due, Managed: true}
	if err := move.CheckSkew(ctx, s.Cluster, s.waivers(ctx, in.Run)); err != nil {
		return err
	}
	found, err := preflight.BeforeManagedRoll(ctx, s.Cluster, in.Spec, group, s.waivers(ctx, in.Run))
	if err != nil || len(found) == 0 {
		return err
	}
	return fault.Failf("%s was not run:\n%s", in.Work().What, text.Indent(text.Lines(wording.Findings(found), 5)))
}

func (s *set) followRoll(ctx context.Context, in contract.FollowInput) (contract.Followed, error) {
	return managed.Await(ctx, s.Cluster, in)
}

func (s *set) listCordoned(ctx context.Context, in contract.NodesInput) ([]string, error) {
	state, err := managed.Look(ctx, s.Cluster, in.Selection)
	return state.Cordoned, err
}
