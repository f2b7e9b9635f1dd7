package workflows

import (
	"cmp"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

const maxActive = 20

// newRun starts answering the status query, and listening to people and to the steps.
func newRun(ctx workflow.Context) (*run, error) {
	info := workflow.GetInfo(ctx)
	r := &run{status: spec.Status{
		// Until the input is resolved, only the queue tells the cluster.
		Cluster:    strings.TrimPrefix(info.TaskQueueName, spec.TaskQueue("")),
		WorkflowID: info.WorkflowExecution.ID, RunID: info.WorkflowExecution.RunID,
		Phase: spec.PhasePreflight, StartedAt: info.WorkflowStartTime.UTC(),
	}}
	listen(ctx, func(_ workflow.Context, p contract.Progress) {
		if r.open != nil && p.Seq == r.seq {
			r.open.Summary, r.open.ExpectedEnd = p.Summary, p.ExpectedEnd
		}
	})
	listen(ctx, func(ctx workflow.Context, a contract.ActivityReport) {
		if r.open != nil && a.Seq == r.seq {
			r.open.Active = withWork(r.open.Active, a.Work)
			if a.Stuck {
				r.notifyStuck(ctx, r.open.Name, a.Work)
			}
		}
	})
	listen(ctx, r.noteAttendance)
	showDetails(ctx, func() string { return runDetails(r.status) })
	if err := takeSteering(ctx, r); err != nil {
		return nil, err
	}
	return r, workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.Status, error) { return r.status, nil })
}

func listen[M contract.Signal](ctx workflow.Context, take func(workflow.Context, M)) {
	var none M
	workflow.Go(ctx, func(ctx workflow.Context) {
		signals := workflow.GetSignalChannel(ctx, none.SignalName())
		for {
			var message M
			signals.Receive(ctx, &message)
			take(ctx, message)
		}
	})
}

// withWork puts w in place of what its workflow last told.
func withWork(active []spec.Work, w spec.Work) []spec.Work {
	active = slices.DeleteFunc(active, func(other spec.Work) bool { return other.WorkflowID == w.WorkflowID })
	if w.Doing+w.Waiting != "" && len(active) < maxActive {
		active = append(active, w)
	}
	slices.SortFunc(active, func(a, b spec.Work) int { return cmp.Compare(a.WorkflowID, b.WorkflowID) })
	return active
}

// publish shows what a step has done so far.
func (s *stepRun) publish() {
	s.status.Summary = cmp.Or(s.result.Summary, s.status.Summary)
	s.status.Time, s.status.Slowest, s.status.Changes = s.result.Time, s.result.Slowest, wording.Changes(s.result.Roll.Upgraded, s.result.Roll.Downgrade, s.result.Changes)
	s.status.Snapshot = s.result.Snapshot
	s.run.record(s.result.Versions)
	addNotes(&s.run.status.Undone, s.result.Undone)
	addNotes(&s.run.status.Notes, s.result.Notes)
}

func (s *stepRun) ended(ctx workflow.Context, end ending) {
	s.publish()
	s.status.EndedAt = workflow.Now(ctx).UTC()
	switch {
	case end.ok() && s.result.Skipped:
		s.status.State = spec.StepSkipped
	case end.ok():
		s.status.State = spec.StepDone
	case end.severity == cancelled:
		s.status.State = spec.StepCancelled
	default:
		s.status.State = spec.StepFailed
	}
}

func (r *run) close(ctx workflow.Context, end ending) (spec.Status, error) {
	r.status.Phase = end.phase()
	r.status.Message, r.status.EndedAt, r.status.Paused = end.message, workflow.Now(ctx).UTC(), false
	workflow.SetCurrentDetails(ctx, runDetails(r.status))
	r.notify(ctx, spec.EventEnd)
	return closeWith(end, r.status)
}
