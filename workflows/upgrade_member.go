package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// Each report is in the fleet's history, which can't be cut short while a run is open. So only this many tell of pauses and windows.
const maxRestsReported = 20

// reportToFleet keeps a fleet told of when its cluster's run rests, and of its questions.
func (r *run) reportToFleet(ctx workflow.Context) {
	parent := workflow.GetInfo(ctx).ParentWorkflowExecution
	if r.in.Fleet == "" || parent == nil {
		return
	}
	rests := 0
	current := func() contract.MemberReport {
		report := contract.MemberReport{Cluster: r.in.Cluster, RunID: r.status.RunID, Failing: r.status.Phase == spec.PhaseCleaningUp}
		if r.status.Phase == spec.PhaseWaiting && (r.status.Question != nil || r.unattended || rests < maxRestsReported) {
			report.Resting, report.Waiting, report.Question = true, r.status.Waiting, r.status.Question
			report.InDoubt = isAboutAFailure(report.Question)
		}
		return report
	}
	workflow.Go(uncancellable(ctx), func(ctx workflow.Context) {
		for told := current(); ; {
			_ = workflow.Await(ctx, func() bool { return current() != told })
			if told.Resting {
				rests++
			}
			told = current()
			_ = workflow.SignalExternalWorkflow(ctx, parent.ID, "", told.SignalName(), told).Get(ctx, nil) // it may have been terminated
		}
	})
}

func isAboutAFailure(q *spec.Question) bool {
	return q != nil && slices.ContainsFunc(q.Choices, func(c spec.Choice) bool { return c.Verb == spec.VerbRetry })
}

// warnFleet comes before the step's rollback, during which no other cluster may start. The run learns of the failure only after that.
func (s *step) warnFleet(ctx workflow.Context, end ending) {
	if s.Fleet != "" && !end.ok() {
		asks := s.Spec.OnFailure == spec.OnFailureAsk
		report := contract.MemberReport{Cluster: s.Cluster, RunID: s.Owner.RunID, Failing: !asks, InDoubt: asks}
		workflow.SignalExternalWorkflow(uncancellable(ctx), spec.FleetWorkflowID(s.Fleet), "", report.SignalName(), report)
	}
}

// leaveBaseline records, for its wave's soak, what was broken before the run and which workloads the run has added.
func (r *run) leaveBaseline(ctx workflow.Context) error {
	if r.in.Fleet == "" {
		return nil
	}
	in := contract.WorkloadsInput{Run: r.in.Run, Baseline: r.baseline, Validate: spec.Validate{Timeout: r.in.Upgrade.Validate.Timeout}}
	now, err := call(ctx, contract.TakeBaseline, "", in)
	if err != nil {
		return err
	}
	now.Crashing = r.baseline.Crashing
	return workflow.UpsertMemo(ctx, map[string]any{contract.MemoAccepted: contract.Accepted{At: r.baselineAt, Baseline: forSoak(now)}})
}
