package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/runner"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/wire"
)

// A plan that was lost with its worker is made again, up to this often.
const maxRounds = 3

type terraformRun struct {
	*step
	rounds int
}

// terraformStep plans, guards the plan, applies it once, and asks the cluster.
func terraformStep(ctx workflow.Context, in wire.Step, earlier wire.Result) (wire.Result, error) {
	s, ctx := newStep(ctx, in, earlier)
	t := &terraformRun{step: s}
	return t.run(ctx, func(opened wire.Opened) error {
		t.workOn(ctx, in.Spec.Terraform.Dir)
		for range maxRounds {
			round, plan, err := t.plan(ctx)
			switch {
			case err != nil:
				return err
			case plan.Error != "":
				return ending{refused, plan.Error}
			case plan.Refusal != "":
				return ending{refused, plan.Refusal}
			}
			if t.result.Summary = plan.Summary; !plan.Pending {
				return t.validate(ctx)
			}

			t.result.Changed, t.result.Summary = true, "planned: "+plan.Summary
			t.report(ctx)
			apply, err := attach(ctx, t.Cluster, plan.Folder, wire.TerraformApply, in.Spec.Terraform.Dir, round)
			t.record(plan, apply)
			switch {
			case err != nil:
				return err
			case apply.Phase == runner.Lost:
				return t.lookAtTheCluster(ctx, round, opened)
			case apply.Error != "":
				return ending{failed, apply.Error + "\nWhat it had applied by then stays."}
			case !apply.NoPlan:
				t.result.Summary = plan.Summary
				return t.validate(ctx)
			}
			t.result.Changed = false
		}
		return t.keepsLosingPlans()
	})
}

func (t *terraformRun) record(plan, apply wire.Outcome) {
	switch what := "terraform in " + t.Spec.Terraform.Dir; {
	case apply.NoPlan:
	case apply.Phase == runner.Ended && apply.Error == "":
		addNotes(&t.result.Changes, append([]string{what + " applied: " + plan.Summary}, plan.Changes...))
	default:
		addNotes(&t.result.Changes, []string{what + " may have applied some of: " + plan.Summary})
	}
}

// plan changes nothing, so a lost one is simply made again.
func (t *terraformRun) plan(ctx workflow.Context) (wire.Terraform, wire.Outcome, error) {
	for range maxRounds {
		t.rounds++
		round := wire.Terraform{Step: t.Step, Round: t.rounds}
		plan, err := attach(ctx, t.Cluster, "", wire.TerraformPlan, t.Spec.Terraform.Dir, round)
		if err != nil || plan.Phase != runner.Lost {
			return round, plan, err
		}
		if err := do(ctx, wire.EndWork, "", wire.Work{Run: t.Run, Work: round.Plan()}); err != nil {
			return round, plan, err
		}
	}
	return wire.Terraform{}, wire.Outcome{}, t.keepsLosingPlans()
}

func (t *terraformRun) keepsLosingPlans() error {
	return ending{failed, fmt.Sprintf("the plan of %s was lost with its worker %d times. Find out why workers die, then run again", t.Spec.Terraform.Dir, maxRounds)}
}

func (t *terraformRun) validate(ctx workflow.Context) error {
	if t.Spec.Terraform.Expect.ControlPlaneVersion == "" {
		return nil
	}
	return do(ctx, wire.AwaitControlPlane, t.Spec.Terraform.Expect.ControlPlaneVersion, t.Step)
}

// lookAtTheCluster decides about an apply whose runner was lost. It counts as
// done only if the cluster has come to show what the step expects, and a new plan
// is empty. That plan is never applied.
func (t *terraformRun) lookAtTheCluster(ctx workflow.Context, lost wire.Terraform, opened wire.Opened) error {
	unknown := ending{needsPerson, settle.Unknown(lost.Apply()) + "\nTerraform's state may still be locked, and may lack what was being created."}
	if opened.Expected {
		return unknown
	}
	if err := t.validate(ctx); err != nil {
		return unknown.and(judge(ctx, err))
	}
	switch _, plan, err := t.plan(ctx); {
	case err != nil:
		return unknown.and(judge(ctx, err))
	case plan.Error != "":
		return unknown.and(ending{failed, plan.Error})
	case plan.Pending:
		return unknown.and(ending{failed, "A new plan is not empty: " + plan.Summary})
	}
	addNotes(&t.result.Notes, []string{"the runner of " + lost.Apply().What + " was lost, but the cluster and a new plan show it done"})
	return do(ctx, wire.EndWork, "", wire.Work{Run: t.Run, Work: lost.Apply()})
}
