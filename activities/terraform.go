package activities

import (
	"context"
	"time"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/guard"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/runner"
	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

func (s *set) terraformPlan(ctx context.Context, in wire.Terraform) (wire.Outcome, error) {
	out, result, err := s.runOnce(ctx, s.terraformLaunch(ctx, in, in.Plan(), false))
	plan := result.Terraform
	out.Pending, out.Summary = plan.Pending, guard.Summary(plan.Changes)
	out.Changes = guard.Lines(plan.Changes)
	out.Refusal = guard.Refusal(plan.Changes, in.Spec.Terraform.AllowDestroy)
	return out, err
}

func (s *set) terraformApply(ctx context.Context, in wire.Terraform) (wire.Outcome, error) {
	out, result, err := s.runOnce(ctx, s.terraformLaunch(ctx, in, in.Apply(), true))
	out.NoPlan = result.Terraform.NoPlan
	return out, err
}

func (s *set) terraformLaunch(ctx context.Context, in wire.Terraform, work mark.Work, apply bool) launch {
	return launch{
		Work: wire.Work{Run: in.Run, Work: work},
		assign: func(w mark.Work) (standing mark.Work, err error) {
			err = s.Lock(in.Run).Advance(ctx, in.Seq, func(step *mark.Step) error {
				standing, _ = mark.Assign(&step.Work, w)
				return nil
			})
			return standing, err
		},
		job: func() (runner.Job, error) {
			return runner.Job{Terraform: &terraform.Job{
				Dir: in.Dir.Path(in.Spec.Terraform.Dir), VarFiles: in.Dir.Paths(in.Spec.Terraform.VarFiles), Vars: in.Spec.Terraform.Vars,
				Apply: apply, PlanFile: s.Folder.PlanFile(in.Cluster, in.Owner.Key(), in.Plan().Key),
			}}, nil
		},
	}
}

func (s *set) awaitControlPlane(ctx context.Context, in wire.Step) error {
	target := in.Spec.Terraform.Expect.ControlPlaneVersion
	wait := validation("the control plane did not reach "+target, in.Spec.Validate, nil)
	return await.Until(ctx, wait, func() (string, error) { return health.ControlPlane(ctx, s.Cluster, target) })
}

func validation(failure string, v spec.Validate, wake <-chan struct{}) await.Wait {
	return await.Wait{Failure: failure, Timeout: time.Duration(v.Timeout), StableFor: time.Duration(*v.StableFor), Wake: wake}
}
