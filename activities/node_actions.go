package activities

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/drain"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

func (s *set) upgradeNode(ctx context.Context, in contract.NodeInput) (contract.Outcome, error) {
	empty := func() error {
		return drain.CheckEmpty(ctx, s.Cluster, drain.NewPolicy(in.Spec.DrainRules()), in.Node.Name)
	}
	out, err := s.runAction(ctx, launch{
		WorkInput: contract.WorkInput{Run: in.Run, Work: in.Work(), Node: in.Node.Name, Fence: in.Fence},
		step:      in.Step, node: in.Node.Name,
		assign: func(w contract.Work) (contract.Work, error) {
			h := s.hold(in)
			h.Removes = in.Spec.Expect.Has(spec.ExpectReplaced)
			return h.Assign(ctx, w, in.Spec.Quarantine, empty)
		},
	}, func() (action.Call, error) { return s.nodeCall(ctx, in, in.Spec.Upgrade) })
	if err == nil && out.Error != "" && in.Unfinished != nil {
		// The workflow records this too, but may have been terminated, and a settle doesn't ask about work that has ended.
		in.Unfinished.Left = contract.LeftFailed
		if err := s.leaveNode(ctx, in); err != nil {
			s.Log.Info("could not record that the command failed", zap.String("node", in.Node.Name), zap.Error(err))
		}
	}
	return out, err
}

// runHook has no fence if the upgrade registered the node anew, and is then marked in the step.
func (s *set) runHook(ctx context.Context, in contract.HookInput) (contract.Outcome, error) {
	hook := in.Spec.Hooks[in.Index]
	l := launch{WorkInput: contract.WorkInput{Run: in.Run, Work: in.Work(), Node: in.NodeInput.Node.Name, Fence: in.Fence}}
	l.step, l.node = in.Step, in.NodeInput.Node.Name
	l.assign = func(w contract.Work) (contract.Work, error) {
		if hook.Undo != nil {
			if err := s.Lock(in.Run).AddUndo(ctx, in.Seq, in.Undo()); err != nil {
				return w, err
			}
		}
		if in.Fence == "" {
			return s.assignUnfenced(ctx, in, w)
		}
		if hook.At == spec.AfterUpgrade {
			return s.hold(in.NodeInput).Follow(ctx, w)
		}
		return s.hold(in.NodeInput).Assign(ctx, w, false, func() error { return nil })
	}
	if in.Fence == "" {
		l.Node = ""
	}
	return s.runAction(ctx, l, func() (action.Call, error) { return s.nodeCall(ctx, in.NodeInput, hook.Run) })
}

// assignUnfenced marks a hook in the step. Its entry doesn't outlast the turn, so an attempt
// that wakes after that is stopped by Temporal's word. The write fails if the mark has changed since.
func (s *set) assignUnfenced(ctx context.Context, in contract.HookInput, w contract.Work) (standing contract.Work, err error) {
	w.Node = in.NodeInput.Node.Name
	me := activity.GetInfo(ctx)
	err = s.Lock(in.Run).Advance(ctx, in.Seq, func(step *contract.StepMark) error {
		standing, _ = contract.AssignWork(&step.Work, w)
		return s.temporal.CheckAwaited(ctx, me.WorkflowExecution.ID, me.WorkflowExecution.RunID, me.ActivityID)
	})
	return standing, err
}

// nodeCall also serves to find work again whose node has left. New work can't be assigned to such a node.
func (s *set) nodeCall(ctx context.Context, in contract.NodeInput, a spec.Action) (action.Call, error) {
	c := action.Call{Action: a, Dir: in.Dir, Version: in.Target.Version, Downgrade: in.Target.Downgrade, Group: in.Group(), NodeEnv: []string{"REFIT_NODE=" + in.Node.Name}}
	node, err := s.Cluster.Fresh().Node(ctx, in.Node.Name)
	if err != nil || node == nil {
		return c, err
	}
	first := in.First && in.Node.ControlPlane && !in.Node.EtcdOnly
	if first && in.Target.Version != "" { // an earlier run may have done the first one
		nodes, err := s.Cluster.Fresh().Nodes(ctx, "")
		if err != nil {
			return c, err
		}
		first = !roll.OtherServerIsAt(in.Target.Version, node.Name, nodes)
	}
	c.NodeEnv = command.NodeEnv(node, roll.Role(node), first)
	return c, nil
}
