package starter

import (
	"cmp"
	"context"

	historypb "go.temporal.io/api/history/v1"

	"github.com/refit-project/refit/spec"
)

// withPeople adds who started and who stopped the run, which only its history knows.
func (r Run) withPeople(ctx context.Context, report spec.Report) (spec.Report, error) {
	for event, err := range r.history(ctx) {
		if err != nil {
			return spec.Report{}, err
		}
		notePerson(&report, event)
	}
	return report, nil
}

func notePerson(report *spec.Report, event *historypb.HistoryEvent) {
	at := event.GetEventTime().AsTime()
	if e := event.GetWorkflowExecutionStartedEventAttributes(); e != nil && e.GetContinuedExecutionRunId() == "" {
		report.StartedBy = cmp.Or(asWorkflow(e.GetParentWorkflowExecution().GetWorkflowId()), e.GetIdentity())
	}
	if e := event.GetWorkflowExecutionCancelRequestedEventAttributes(); e != nil {
		report.Cancelled = &spec.Stop{At: at, By: cmp.Or(asWorkflow(e.GetExternalWorkflowExecution().GetWorkflowId()), e.GetIdentity()), Reason: e.GetCause()}
	}
	if e := event.GetWorkflowExecutionTerminatedEventAttributes(); e != nil {
		report.Terminated = &spec.Stop{At: at, By: e.GetIdentity(), Reason: e.GetReason()}
	}
}

func asWorkflow(id string) string {
	if id == "" {
		return ""
	}
	return "workflow " + id
}
