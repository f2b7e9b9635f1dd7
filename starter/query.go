package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	queryTimeout = 5 * time.Second
	// A query that has had no answer for this long is given up if nobody polls the queue.
	queryGrace = 500 * time.Millisecond
	// A worker polls anew every minute, but Temporal lists a dead one for five.
	stalePoller = 2 * time.Minute
)

// query asks a worker about the run or one of its steps.
func query[S spec.Status | spec.StepStatus | spec.FleetStatus](ctx context.Context, r Run, workflowID, runID string) (s S, err error) {
	// Of a deadline, the SDK would give the request only half.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(cmp.Or(r.patience, queryTimeout), cancel).Stop()
	defer time.AfterFunc(queryGrace, func() {
		if r.unpolled(ctx) {
			cancel()
		}
	}).Stop()
	answer, err := r.client.QueryWorkflow(ctx, workflowID, runID, spec.QueryStatus)
	if _, failed := errors.AsType[*serviceerror.QueryFailed](err); failed {
		// A worker that replays the run for a query fails if the run moves on meanwhile.
		answer, err = r.client.QueryWorkflow(ctx, workflowID, runID, spec.QueryStatus)
	}
	if err == nil {
		err = answer.Get(&s)
	}
	return s, err
}

// unpolled reports whether the cluster's queue is known to have no worker.
func (r Run) unpolled(ctx context.Context) bool {
	d, err := r.client.DescribeTaskQueue(ctx, r.taskQueue(), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	return err == nil && !slices.ContainsFunc(d.GetPollers(), func(p *taskqueuepb.PollerInfo) bool {
		return time.Since(p.GetLastAccessTime().AsTime()) < stalePoller
	})
}

func (r Run) noWorker() string {
	remedy := "Start one with: refit worker --cluster " + text.Shell(r.Cluster)
	if r.isFleet {
		remedy = "Any refit worker serves it"
	}
	if r.Local {
		remedy = "To carry on, repeat the refit run command"
	}
	return fmt.Sprintf("waiting for a worker on task queue %s.\n%s", r.taskQueue(), remedy)
}

// Idle reports whether the run has no activity or step open, as when it
// waits for a person. It needs no worker.
func (r Run) Idle(ctx context.Context) (bool, error) {
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return false, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	atWork := slices.ContainsFunc(d.GetPendingChildren(), func(child *workflowpb.PendingChildExecutionInfo) bool {
		return r.isStep(child.GetWorkflowId())
	})
	return !atWork && len(d.GetPendingActivities()) == 0, nil
}

// isStep is false for a child that sends a notification.
func (r Run) isStep(workflowID string) bool {
	return strings.HasPrefix(workflowID, spec.WorkflowID(r.Cluster)+"/")
}

// MayHold reports whether a node or a release may be held by the run: it is at work, or it ended
// with its cleanup in doubt, and no repair has settled it since. It needs no worker.
func (r Run) MayHold(ctx context.Context) (bool, error) {
	if r.Open {
		idle, err := r.Idle(ctx)
		return !idle, err
	}
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return true, err
	}
	s, _, err := result[spec.Status](ctx, r.client, r.WorkflowID, r.RunID)
	if err != nil || (s.Phase != "" && s.Phase != spec.PhaseNeedsPerson) {
		return err != nil, err
	}
	repairs, err := r.repairsAfter(ctx, d.GetWorkflowExecutionInfo().GetCloseTime().AsTime())
	for _, repair := range slices.Backward(repairs) {
		if repair.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
			return false, nil
		}
	}
	return true, err
}
