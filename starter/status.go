package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

const (
	queryTimeout = 5 * time.Second
	// Each detail costs a request, so a wide roll shows only its first nodes'.
	maxDetails = 10
)

// Status returns where the run stands. That of a closed run needs no worker.
func (r Run) Status(ctx context.Context) (spec.Status, error) {
	s, err := r.status(ctx, spec.Status{Phase: spec.PhasePreflight})
	if s.Phase == spec.PhaseTerminated {
		s.Message += "\nWorkers repair what it held. To be sure that they have, run: refit repair " + r.Cluster
	}
	return s, err
}

// status falls back on known for what only a worker could tell.
func (r Run) status(ctx context.Context, known spec.Status) (spec.Status, error) {
	description, err := r.client.DescribeWorkflow(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return known, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	d := description.RawResponse
	var s spec.Status
	if isOpen(d.GetWorkflowExecutionInfo()) {
		s = r.openStatus(ctx, d, known)
	} else if s, err = r.closedStatus(ctx, d, known); err != nil {
		return known, err
	}
	s.Cluster, s.WorkflowID, s.RunID = r.Cluster, r.WorkflowID, r.RunID
	s.StartedAt = d.GetWorkflowExecutionInfo().GetStartTime().AsTime()
	return s, nil
}

func (r Run) openStatus(ctx context.Context, d *workflowservice.DescribeWorkflowExecutionResponse, known spec.Status) spec.Status {
	s, err := query[spec.Status](ctx, r.client, r.WorkflowID, r.RunID)
	if err != nil {
		known.Waiting = fmt.Sprintf("waiting for a worker on task queue %s. Start one with: refit worker --cluster %s (in local mode, repeat refit run)",
			spec.TaskQueue(r.Cluster), r.Cluster)
		if known.Phase == spec.PhasePreflight && len(d.GetPendingChildren()) > 0 {
			known.Phase = spec.PhaseRunning
		}
		return known
	}
	if s.Phase.Final() { // it has closed since it was described
		return s
	}
	s.Waiting = pending(d).Waiting
	if d.GetWorkflowExtendedInfo().GetCancelRequested() {
		s.Phase = spec.PhaseCleaningUp
	}
	for i := range s.Steps {
		if s.Steps[i].State == spec.StepRunning {
			r.addDetail(ctx, &s.Steps[i])
		}
	}
	return s
}

// addDetail asks the step what it works on, and reads from each activity's last
// heartbeat what holds it up. A step that has just started or ended has no answer.
func (r Run) addDetail(ctx context.Context, step *spec.StepStatus) {
	detail, err := query[spec.StepStatus](ctx, r.client, step.WorkflowID, "")
	if err != nil {
		return
	}
	step.Summary = cmp.Or(detail.Summary, step.Summary)
	for i, work := range detail.Active {
		if i <= maxDetails {
			if d, err := r.client.DescribeWorkflow(ctx, work.WorkflowID, ""); err == nil {
				now := pending(d.RawResponse)
				work.Doing, work.Waiting, work.Deadline = now.Doing, now.Waiting, now.Deadline
			}
		}
		if work.Object != "" || work.Doing != "" || work.Waiting != "" {
			step.Active = append(step.Active, work)
		}
	}
}

func pending(d *workflowservice.DescribeWorkflowExecutionResponse) (work spec.Work) {
	for _, activity := range d.GetPendingActivities() {
		var progress await.Progress
		_ = converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &progress) // none before the first heartbeat
		work = spec.Work{Doing: wire.Doing(activity.GetActivityType().GetName()), Waiting: progress.Waiting, Deadline: progress.Deadline}
		if work.Waiting != "" {
			break
		}
	}
	return work
}

func (r Run) closedStatus(ctx context.Context, d *workflowservice.DescribeWorkflowExecutionResponse, known spec.Status) (spec.Status, error) {
	info := d.GetWorkflowExecutionInfo()
	s, closed, err := result[spec.Status](ctx, r.client, r.WorkflowID, r.RunID)
	if err != nil || s.Phase != "" {
		return s, err
	}
	// No workflow code ran at this close, so the last word is the query's.
	if s, err = query[spec.Status](ctx, r.client, r.WorkflowID, r.RunID); err != nil {
		s = known
	}
	s.Phase, s.EndedAt, s.Waiting = spec.PhaseTerminated, info.GetCloseTime().AsTime(), ""
	s.Message = "the workflow was terminated or reset"
	if info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		s.Message = fmt.Sprintf("the workflow closed without cleaning up (%v)", closed)
	}
	for i := range s.Steps {
		if step := &s.Steps[i]; step.State == spec.StepRunning {
			step.State, step.EndedAt, step.Active = spec.StepCancelled, s.EndedAt, nil
		}
	}
	return s, nil
}

// result waits for a run to close, and returns its result, which a failure
// carries too. Closed is how it closed, unless it completed; err is Temporal's own.
func result[R spec.Status | spec.Repaired](ctx context.Context, c client.Client, workflowID, runID string) (out R, closed, err error) {
	err = c.GetWorkflow(ctx, workflowID, runID).GetWithOptions(ctx, &out, client.WorkflowRunGetOptions{DisableFollowingRuns: true})
	failure, ok := errors.AsType[*temporal.WorkflowExecutionError](err)
	if !ok {
		return out, nil, err
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = app.Details(&out) // there are none unless refit's own code ended the run
	} else if cancelled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		_ = cancelled.Details(&out)
	}
	return out, failure.Unwrap(), nil
}

func query[S spec.Status | spec.StepStatus](ctx context.Context, c client.Client, workflowID, runID string) (s S, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := c.QueryWorkflow(ctx, workflowID, runID, spec.QueryStatus)
	if err == nil {
		err = answer.Get(&s)
	}
	return s, err
}
