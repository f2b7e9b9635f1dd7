package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// Each detail costs a request, so a wide roll shows only its first nodes'.
const maxDetails = 10

// Status returns where the run stands. That of a closed run needs no worker.
func (r Run) Status(ctx context.Context) (spec.Status, error) {
	s, err := r.status(ctx, spec.Status{Phase: spec.PhasePreflight})
	if s.Phase == spec.PhaseTerminated {
		s.Message += r.repairHint()
	}
	return s, err
}

// status falls back on known for what only a worker could tell.
func (r Run) status(ctx context.Context, known spec.Status) (spec.Status, error) {
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return known, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	var s spec.Status
	if isOpen(d.GetWorkflowExecutionInfo()) {
		s = r.openStatus(ctx, d, known)
	} else if s, err = r.closedStatus(ctx, d, known); err != nil {
		return known, err
	}
	s.Cluster, s.WorkflowID, s.RunID = r.Cluster, r.WorkflowID, r.RunID
	s.StartedAt = d.GetWorkflowExecutionInfo().GetStartTime().AsTime()
	r.nameSenders(ctx, s.Decisions, known.Decisions)
	return s, nil
}

func (r Run) openStatus(ctx context.Context, d *workflowservice.DescribeWorkflowExecutionResponse, known spec.Status) spec.Status {
	s, err := query[spec.Status](ctx, r, r.WorkflowID, r.RunID)
	if err != nil {
		known = r.orRecalled(ctx, known)
		known.Waiting = r.noWorker()
		return known
	}
	if s.Phase.Final() {
		// It may still be sending its last notification, and until it closes the next run is refused.
		closing, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		_ = r.client.GetWorkflow(closing, r.WorkflowID, r.RunID).Get(closing, nil) // s has the outcome
		return s
	}
	s.Waiting = cmp.Or(s.Waiting, pending(d).Waiting)
	if d.GetWorkflowExtendedInfo().GetCancelRequested() {
		s.Phase, s.Question, s.Waiting = spec.PhaseCleaningUp, nil, pending(d).Waiting
	}
	for i := range s.Steps {
		if s.Steps[i].State == spec.StepRunning && hasChild(d, s.Steps[i].WorkflowID) {
			r.addDetail(ctx, &s.Steps[i])
		}
	}
	return s
}

// orRecalled returns known, unless nothing is known yet.
func (r Run) orRecalled(ctx context.Context, known spec.Status) spec.Status {
	if len(known.Steps) == 0 {
		if recalled, err := r.recall(ctx); err == nil {
			return recalled
		}
	}
	known.Steps = slices.Clone(known.Steps) // the caller's copy stays as it is
	return known
}

// hasChild is false for a step at rest.
func hasChild(d *workflowservice.DescribeWorkflowExecutionResponse, workflowID string) bool {
	return slices.ContainsFunc(d.GetPendingChildren(), func(child *workflowpb.PendingChildExecutionInfo) bool {
		return child.GetWorkflowId() == workflowID
	})
}

// addDetail asks the step what it works on, and reads from each activity's last
// heartbeat what holds it up. A step that has just started or ended has no answer.
func (r Run) addDetail(ctx context.Context, step *spec.StepStatus) {
	detail, err := query[spec.StepStatus](ctx, r, step.WorkflowID, "")
	if err != nil {
		return
	}
	step.Summary, step.ExpectedEnd = cmp.Or(detail.Summary, step.Summary), detail.ExpectedEnd
	var group sync.WaitGroup
	for i := range min(len(detail.Active), maxDetails+1) {
		group.Go(func() {
			work := &detail.Active[i]
			if d, err := r.client.DescribeWorkflowExecution(ctx, work.WorkflowID, ""); err == nil {
				now := pending(d)
				work.Doing, work.Waiting, work.Deadline = now.Doing, now.Waiting, now.Deadline
			}
		})
	}
	group.Wait()
	// This replaces the run's own account, which lags.
	step.Active = slices.DeleteFunc(detail.Active, func(work spec.Work) bool { return work.Object+work.Doing+work.Waiting == "" })
}

func pending(d *workflowservice.DescribeWorkflowExecutionResponse) (work spec.Work) {
	for _, activity := range d.GetPendingActivities() {
		progress, _ := decode[contract.Heartbeat](activity.GetHeartbeatDetails()) // none before the first heartbeat
		work = spec.Work{Doing: contract.Doing(activity.GetActivityType().GetName()), Waiting: progress.Waiting, Deadline: progress.Deadline}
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
	if s, err = query[spec.Status](ctx, r, r.WorkflowID, r.RunID); err != nil {
		s = r.orRecalled(ctx, known)
	}
	s.Phase, s.EndedAt, s.Waiting, s.Question = spec.PhaseTerminated, info.GetCloseTime().AsTime(), "", nil
	s.Message = "the workflow was terminated or reset"
	if info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		s.Message = fmt.Sprintf("the workflow closed without cleaning up (%v)", closed)
	}
	for i := range s.Steps {
		if step := &s.Steps[i]; step.State == spec.StepRunning {
			step.State, step.EndedAt, step.Active = spec.StepCancelled, s.EndedAt, nil
			r.addOrphan(ctx, &s, i)
		}
	}
	return s, nil
}

// result waits for a run to close, and returns its result, which a failure
// carries too. Closed is how it closed, unless it completed; err is Temporal's own.
func result[R spec.Status | spec.FleetStatus | spec.Repaired | stepResult](ctx context.Context, c client.Client, workflowID, runID string) (out R, closed, err error) {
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
