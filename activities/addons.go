package activities

import (
	"context"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view/wording"
)

// judgeAddonsAgain keeps the control plane where it is, if an earlier step was trusted to upgrade an add-on and has not.
func (s *set) judgeAddonsAgain(ctx context.Context, in contract.StepInput) error {
	run, err := s.temporal.Resolved(ctx, in.Owner)
	if err != nil || !preflight.JudgesAddonsAgain(run.Upgrade, in.Spec.Name) {
		return err
	}
	if run, err = s.checkOut(ctx, in.Owner); err != nil {
		return err
	}
	blockers, err := preflight.AddonsBeforeHop(ctx, preflight.Subject{Upgrade: run.Upgrade, Dir: run.Dir, Source: run.Source, Cluster: s.Cluster}, in.Spec.Name)
	if err != nil || len(blockers) == 0 {
		return err
	}
	return fault.Refusef("the step was not started:\n%s", text.Indent(text.Lines(wording.Findings(blockers), 5)))
}
