package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// run is the state of an Upgrade workflow.
type run struct {
	in      wire.Resolved
	status  spec.Status
	changed bool
}

// newRun starts answering the status query, and listening to the steps.
func newRun(ctx workflow.Context) (*run, error) {
	info := workflow.GetInfo(ctx)
	r := &run{status: spec.Status{
		WorkflowID: info.WorkflowExecution.ID, RunID: info.WorkflowExecution.RunID,
		Phase: spec.PhasePreflight, StartedAt: info.WorkflowStartTime.UTC(),
	}}
	workflow.Go(ctx, func(ctx workflow.Context) {
		signals := workflow.GetSignalChannel(ctx, wire.SignalProgress)
		for p := (wire.Progress{}); signals.Receive(ctx, &p); {
			if i := p.Seq - 1; i >= 0 && i < len(r.status.Steps) && r.status.Steps[i].State == spec.StepRunning {
				r.status.Steps[i].Summary = p.Summary
			}
		}
	})
	return r, workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.Status, error) { return r.status, nil })
}

func (r *run) resolved() {
	r.status.Cluster, r.status.To = r.in.Cluster, r.in.Upgrade.Version
	for _, step := range r.in.Upgrade.Steps {
		r.status.Steps = append(r.status.Steps, spec.StepStatus{Name: step.Name, Kind: step.Kind(), State: spec.StepPending})
	}
}

func (r *run) stepStarted(ctx workflow.Context, i int, workflowID string) {
	s := &r.status.Steps[i]
	s.State, s.WorkflowID, s.StartedAt = spec.StepRunning, workflowID, workflow.Now(ctx).UTC()
}

func (r *run) stepEnded(ctx workflow.Context, i int, result wire.Result, end ending) {
	s := &r.status.Steps[i]
	s.EndedAt, s.Summary = workflow.Now(ctx).UTC(), cmp.Or(result.Summary, s.Summary)
	switch {
	case end.ok() && result.Skipped:
		s.State = spec.StepSkipped
	case end.ok():
		s.State = spec.StepDone
	case end.severity == cancelled:
		s.State = spec.StepCancelled
	default:
		s.State = spec.StepFailed
	}
	addNotes(&r.status.Notes, result.Notes)
}

func (r *run) close(ctx workflow.Context, end ending) (spec.Status, error) {
	r.status.Phase = [...]spec.Phase{
		succeeded: spec.PhaseSucceeded, cancelled: spec.PhaseCancelled, refused: spec.PhaseRefused,
		failed: spec.PhaseFailed, needsPerson: spec.PhaseNeedsPerson,
	}[end.severity]
	r.status.Message, r.status.EndedAt = end.message, workflow.Now(ctx).UTC()
	return closeWith(end, r.status)
}
