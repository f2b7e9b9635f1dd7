package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view/wording"
)

// checkRun comes before a question, so that nobody is asked in vain.
func (s *set) checkRun(ctx context.Context, in contract.StepInput) (contract.Opened, error) {
	controlPlane, err := s.Cluster.Version(ctx)
	return contract.Opened{Past: preflight.PastInRun(in, controlPlane)}, err
}

// openStep marks the step, with what was there before it.
func (s *set) openStep(ctx context.Context, in contract.StepInput) (opened contract.Opened, err error) {
	controlPlane, err := s.Cluster.Version(ctx)
	if err != nil {
		return opened, err
	}
	if preflight.PastInRun(in, controlPlane) {
		return contract.Opened{Past: true}, nil
	}
	step := contract.StepMark{Seq: in.Seq, Holder: activity.GetInfo(ctx).WorkflowExecution.ID}
	if tf := in.Spec.Terraform; tf != nil {
		opened.Expected = health.WrongVersion("the control plane", controlPlane, tf.Expect.ControlPlaneVersion) == ""
	}
	// After a reset the step is open already, and would take its own pending release for someone else's.
	reopened, err := s.Lock(in.Run).Amend(ctx, in.Seq, func(*contract.StepMark) error { return nil })
	if err != nil {
		return opened, err
	}
	if !reopened {
		if err := s.mayHop(ctx, in); err != nil {
			return opened, err
		}
	}
	if in.Spec.Helm != nil && !reopened {
		if step.Releases, err = s.goodRevisions(ctx, *in.Spec.Helm); err != nil {
			return opened, err
		}
		if err := s.rehearseAgain(ctx, in); err != nil {
			return opened, err
		}
	}
	if in.Spec.Nodes != nil && !reopened {
		if err := s.foreseeAgain(ctx, in); err != nil {
			return opened, err
		}
	}
	if in.Spec.Changes().Version() && !reopened {
		if err := s.judgeAddonsAgain(ctx, in); err != nil {
			return opened, err
		}
	}
	step, err = s.Lock(in.Run).OpenStep(ctx, step)
	opened.Releases = step.Releases
	return opened, err
}

// foreseeAgain stops a roll before its first node, if the steps before it have left a blocker in place.
func (s *set) foreseeAgain(ctx context.Context, in contract.StepInput) error {
	run, err := s.temporal.Resolved(ctx, in.Owner)
	if err != nil {
		return err
	}
	selection := roll.SelectionOf(in.Spec.Nodes, in.Version, in.Revision)
	blockers, err := preflight.BeforeOwnRoll(ctx, preflight.Subject{Upgrade: run.Upgrade, Cluster: s.Cluster}, in.Spec, selection)
	if err != nil || len(blockers) == 0 {
		return err
	}
	return fault.Refusef("the roll was not started:\n%s", text.Indent(text.Lines(wording.Findings(blockers), 5)))
}
