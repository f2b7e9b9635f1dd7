package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// stepRun is one step as the Upgrade workflow sees it. A step's own workflow never
// waits for a person or a window: it settles and closes, and is started again.
type stepRun struct {
	run    *run
	spec   spec.Step
	status *spec.StepStatus
	result contract.Result
	starts int
}

// step sees the step with that index through.
func (r *run) step(ctx workflow.Context, i int) ending {
	if err := ctx.Err(); err != nil {
		return judge(ctx, err)
	}
	s := &stepRun{run: r, spec: r.in.Upgrade.Steps[i], status: &r.status.Steps[i]}
	s.status.State, s.status.StartedAt = spec.StepRunning, workflow.Now(ctx).UTC()
	end := r.unlessChanged(judge(ctx, s.startUntilDone(ctx)))
	s.ended(ctx, end)
	r.deployed = append(r.deployed, s.result.Deployed)
	return end
}

// startUntilDone starts the step again after each pause, closed window and answer.
func (s *stepRun) startUntilDone(ctx workflow.Context) error {
	if err := s.run.lacksRevision(s.spec); err != nil {
		return err
	}
	for !s.result.Skipped {
		until, err := s.awaitStart(ctx)
		if err != nil {
			return err
		}
		if s.spec.Approval != nil { // a no is an answer already, so onFailure doesn't ask again
			return kindOf(s.spec).inRun(ctx, s)
		}
		switch end := s.startOnce(ctx, until); {
		case end.ok() && s.result.Roll.Yielded: // to a pause, the window's end, the loss of its command, or a warden
		case end.ok() && s.result.Ask != nil:
			if err := s.askToGoOn(ctx); err != nil {
				return err
			}
			if err := s.acceptMended(ctx, false); err != nil { // what was approved is compared with the next plan
				return err
			}
		case end.ok() || end.severity == needsPerson || ctx.Err() != nil || s.spec.OnFailure != spec.OnFailureAsk:
			return end.asError()
		default:
			if end := s.askAboutFailure(ctx, end); !end.ok() {
				return end
			}
			if err := s.acceptMended(ctx, !s.run.changed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stepRun) startOnce(ctx workflow.Context, until time.Time) ending {
	if inRun := kindOf(s.spec).inRun; inRun != nil {
		return judge(ctx, inRun(ctx, s))
	}
	return s.startWriting(ctx, until)
}

// start runs the step's workflow once.
func (s *stepRun) start(ctx workflow.Context, until time.Time) (end ending) {
	r, in := s.run, s.input()
	r.seq++
	s.starts++
	in.Seq, in.Until = r.seq, until
	id, about := fmt.Sprintf("%s/%s/%s", spec.WorkflowID(in.Cluster), in.Owner.Key(), s.spec.Name), s.spec.Name
	if s.starts > 1 {
		id, about = fmt.Sprint(id, ".", s.starts), fmt.Sprintf("%s (part %d)", about, s.starts)
	}
	s.result.Roll.Failed, s.result.Roll.Yielded, s.result.Ask = nil, false, nil
	s.status.WorkflowID, r.open = id, s.status

	child := kindOf(s.spec).start(asChild(ctx, id, about), in, s.result)
	s.askToYield(ctx, child)
	unaccounted := s.result
	unaccounted.Changes = append(slices.Clone(s.result.Changes), wording.NoAccount)
	s.result, end = awaitChild(ctx, child, unaccounted)

	s.status.Active, s.status.ExpectedEnd, r.open = nil, time.Time{}, nil
	r.changed = r.changed || s.result.Changed || end.severity == failed
	r.outputRevision = cmp.Or(s.result.Revision, r.outputRevision)
	s.publish()
	return end
}

// askToYield waits until the step ends, or has to yield. A pause interrupts only a roll.
func (s *stepRun) askToYield(ctx workflow.Context, child workflow.ChildWorkflowFuture) {
	r := s.run
	err := workflow.Await(ctx, func() bool { return child.IsReady() || r.unattended || (r.status.Paused && s.spec.Nodes != nil) })
	if err == nil && !child.IsReady() {
		child.SignalChildWorkflow(ctx, contract.SignalYield, nil)
	}
}

func (s *stepRun) input() contract.StepInput {
	r := s.run
	u := r.in.Upgrade
	in := contract.StepInput{
		Run: r.in.Run, Spec: s.spec, Dir: r.in.Dir, Version: u.Target(s.spec), NodesSkipped: r.nodesSkipped, Checks: u.Validate.Checks,
		Charts: contract.ChartsOf(s.spec, r.charts), Revision: r.revision(), RevisionOutput: u.Revision.TerraformOutput,
	}
	in.Uses, in.InHop, in.Fleet = r.uses(s.index()), r.isInHop(s.spec), r.in.Fleet
	if s.spec.Nodes != nil {
		in.Baseline = r.baseline
	}
	return in
}

// revision is the one that the steps so far have settled on.
func (r *run) revision() string { return cmp.Or(r.in.Upgrade.Revision.Text, r.outputRevision) }

// lacksRevision keeps a roll from taking an output that is missing for one that hasn't changed.
// An earlier hop goes by its version alone, since its Terraform step may have been skipped.
func (r *run) lacksRevision(step spec.Step) error {
	u := r.in.Upgrade
	if step.Nodes == nil || u.Revision.TerraformOutput == "" || r.outputRevision != "" || u.Target(step) != u.Version {
		return nil
	}
	return ending{failed, fmt.Sprintf("step %s needs the revision, but no Terraform step before it has an output %s. Correct the name, or add the output to the root module",
		step.Name, u.Revision.TerraformOutput)}
}
