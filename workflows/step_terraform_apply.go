package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
)

func (t *terraformStep) apply(ctx workflow.Context, round contract.TerraformInput, plan contract.Outcome) (done bool, err error) {
	changed, started := t.result.Changed, workflow.Now(ctx)
	t.result.Changed = true
	t.report(ctx, "planned: "+plan.Summary)
	apply, err := attach(ctx, t.Cluster, plan.Folder, contract.TerraformApply, t.spec.Dir, round)
	if apply.NoPlan || apply.Stale || apply.Lock != nil { // it never began
		t.result.Changed = changed
	} else {
		t.record(plan, apply)
	}
	if err != nil {
		return false, err
	}
	if apply.Stale {
		addNote(&t.result.Notes, "the state of "+t.spec.Dir+" changed after a plan was made, so that plan was not applied")
	}
	if apply.NoPlan || apply.Stale {
		return false, t.losePlan()
	}
	t.memory.Applies++
	t.memory.Consent.Approved = apply.Consent.Approved
	if len(apply.Consent.Spent) > 0 {
		t.memory.Consent.Spent = apply.Consent.Spent
	}
	if apply.Phase == contract.WorkEnded && apply.Error == "" {
		t.result.Summary, t.memory.Failure = plan.Summary, ""
		return true, t.validate(ctx)
	}
	if err := t.settleReleases(ctx); err != nil {
		return false, err
	}
	return t.afterFailure(ctx, crash{work: round.Apply(), started: started, host: plan.Host, awaited: apply.Awaited, inFlight: apply.InFlight, failure: apply.Error}, apply)
}

func (t *terraformStep) afterFailure(ctx workflow.Context, c crash, apply contract.Outcome) (done bool, err error) {
	switch {
	case apply.Phase == contract.WorkLost:
		err = t.afterCrash(ctx, c)
		return err == nil && t.result.Ask == nil, err
	case apply.Lock != nil:
		return false, ending{refused, apply.Error}
	case apply.Unsaved != "":
		return false, ending{needsPerson, apply.Error}
	}
	t.memory.Failure = apply.Error
	if apply.LeftLock {
		if err := t.afterCrash(ctx, c); err != nil || t.result.Ask != nil {
			return false, err
		}
	}
	if apply.Final {
		return false, ending{severity: failed}
	}
	return false, t.watchCluster(ctx)
}

// watchCluster gives the cluster time after a failed apply, since what the apply began may well go on.
func (t *terraformStep) watchCluster(ctx workflow.Context) (err error) {
	t.report(ctx, "the apply failed; watching the cluster: "+firstError(t.memory.Failure))
	if t.memory.Unmet {
		err = t.validate(ctx)
	} else {
		_, err = t.ownChecks(ctx)
	}
	t.missed = judge(ctx, err).message
	if err != nil {
		return ctx.Err()
	}
	return t.delay(ctx)
}

// settleReleases can't be cancelled, or what it did might go untold.
func (t *terraformStep) settleReleases(ctx workflow.Context) error {
	said, err := cleanup(ctx).SettleApplied(t.Run)
	addNotes(&t.result.Notes, said)
	return err
}

func (t *terraformStep) record(plan, apply contract.Outcome) {
	what := "terraform in " + t.spec.Dir
	addNotes(&t.result.Notes, apply.Undrained)
	finished := apply.Phase == contract.WorkEnded && apply.Error == ""
	if len(plan.Destroys) > 0 {
		addNote(&t.result.Notes, wording.Destroyed(t.spec.Dir, plan.Destroys, finished))
	}
	if finished {
		addNotes(&t.result.Changes, append([]string{what + " applied: " + plan.Summary}, plan.Changes...))
		return
	}
	addNote(&t.result.Changes, what+" may have applied some of: "+plan.Summary)
	for _, address := range apply.Done {
		addNote(&t.result.Changes, "finished "+address)
	}
}
