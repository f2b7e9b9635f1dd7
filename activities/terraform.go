package activities

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/node/managed"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/terraform"
)

func (s *set) terraformPlan(ctx context.Context, in contract.TerraformInput) (contract.Outcome, error) {
	// Edited files stop neither a probe, which only tells how an apply has ended, nor a plan that a person will judge.
	if !in.Probe && !in.Spec.Terraform.Approval {
		if err := s.checkFiles(ctx, in.Run); err != nil {
			return contract.Outcome{}, err
		}
	}
	out, result, _, err := s.runTerraform(ctx, in, in.Plan(), launch{assign: s.inStep(ctx, in.Run)})
	terraform.JudgePlan(in, result.Terraform, &out)
	if err == nil && out.Phase == contract.WorkEnded && out.Error == "" && !in.Probe {
		err = s.judgeRollers(ctx, in, result.Terraform.Rollers, &out)
	}
	if err == nil && !terraform.WillApply(in, out) {
		s.Folder.RemovePlanFiles(in.Cluster, in.Owner.Key())
	}
	return out, err
}

func (s *set) terraformApply(ctx context.Context, in contract.TerraformInput) (contract.Outcome, error) {
	planned, err := s.Folder.Inspect(in.Plan().Key)
	if err != nil {
		return contract.Outcome{}, err
	}
	plan := planned.Result.Terraform
	l := launch{assign: func(w contract.Work) (contract.Work, error) { return s.assignApply(ctx, in.Run, w, plan.Releases) }}
	if len(plan.Releases) > 0 {
		l.over = func(phase contract.WorkPhase) error { return s.NarrowApplied(ctx, in.Run, in.Apply().Key, phase) }
	}
	out, result, progress, err := s.runTerraform(ctx, in, in.Apply(), l)
	out.NoPlan = result.Terraform.NoPlan
	terraform.ReportApply(in, plan, progress, &out)
	return out, err
}

func (s *set) terraformOutput(ctx context.Context, in contract.TerraformInput) (contract.Outcome, error) {
	out, result, _, err := s.runTerraform(ctx, in, in.Output(), launch{assign: s.inStep(ctx, in.Run)})
	out.Digest = result.Terraform.Digest
	return out, err
}

// assignApply marks the plan's releases with the apply, so that one which it leaves pending is known to be ours.
func (s *set) assignApply(ctx context.Context, run contract.Run, w contract.Work, releases []contract.PlannedRelease) (contract.Work, error) {
	marks, err := helm.BeforeApply(ctx, s.Cluster, releases)
	if err != nil {
		return w, err
	}
	return s.inStepWith(ctx, run, w, func(step *contract.StepMark) { step.Applied = marks })
}

func (s *set) runTerraform(ctx context.Context, in contract.TerraformInput, work contract.Work, l launch) (contract.Outcome, contract.WorkResult, terraform.Progress, error) {
	stream := terraform.Stream{Path: s.Folder.OutputFile(work.Key)}
	l.WorkInput, l.step = contract.WorkInput{Run: in.Run, Work: work}, in.Spec.Name
	l.job = func() (runner.Job, error) { return s.terraformJob(ctx, in, work) }
	own, nodes, undrained := "", func() string { return "" }, func(context.Context) []string { return nil }
	if work.Key == in.Apply().Key { // a provider may roll its nodes inside it
		watcher := managed.Watch(ctx, s.Cluster, contract.Selection{Version: in.Version})
		nodes, undrained = watcher.Progress, watcher.End
	}
	l.watch = func() {
		if stream.Read() {
			own = stream.Progress().String()
		}
		await.Say(ctx, strings.TrimSpace(own+"\n"+nodes()))
	}
	out, result, err := s.runOnce(ctx, l)
	out.Undrained = undrained(ctx)
	stream.Read()
	progress := stream.Progress()
	out.TerraformTrouble = result.Terraform.TerraformTrouble
	if progress.Lock != nil {
		out.Awaited = progress.Lock.ID
	}
	return out, result, progress, err
}

func (s *set) terraformJob(ctx context.Context, in contract.TerraformInput, work contract.Work) (_ runner.Job, err error) {
	job := terraform.NewJob(in, work)
	job.PlanFile, job.DataDir = s.Folder.PlanFile(in.Cluster, in.Owner.Key(), in.Plan().Key), s.Folder.DataDir(in.Cluster, in.Owner.Key(), in.Spec.Name)
	if terraform.MayAsk(in, work) {
		job.Key, err = s.Lock(in.Run).Secret(ctx)
	}
	return runner.Job{Task: job, Timeout: time.Duration(in.Spec.Terraform.Timeout)}, err
}

func (s *set) awaitControlPlane(ctx context.Context, in contract.StepInput) error {
	target := in.Spec.Terraform.Expect.ControlPlaneVersion
	wait := await.Validation("the control plane did not reach "+target, in.Spec.Validate, nil)
	return await.Until(ctx, wait, func() (string, error) { return health.ControlPlane(ctx, s.Cluster, target) })
}

// judgeRollers adds to a plan's verdict what it means for the nodes.
func (s *set) judgeRollers(ctx context.Context, in contract.TerraformInput, found contract.Rollers, out *contract.Outcome) error {
	out.Warnings = text.Cap(append(out.Warnings, preflight.ApplyWarnings(found)...), 5)
	run, err := s.checkOut(ctx, in.Owner)
	if err != nil {
		return err
	}
	refusal, err := preflight.BeforeApply(ctx, preflight.Subject{Upgrade: run.Upgrade, Dir: run.Dir, Cluster: s.Cluster}, in.Spec.Name, found)
	out.Verdict.Refusal = cmp.Or(out.Verdict.Refusal, refusal)
	return err
}
