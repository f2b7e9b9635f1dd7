package starter

import (
	"context"
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
)

// Attend tells a local run that it has a command, and may go on.
func (r Run) Attend(ctx context.Context) error { return r.tell(ctx, contract.Attendance{}) }

// WindDown tells a local run to finish the work in hand and rest. The step is told too,
// or it could start another node before the run has passed that on.
func (r Run) WindDown(ctx context.Context) error {
	if err := r.tell(ctx, contract.Attendance{Absent: true}); err != nil {
		return err
	}
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	for _, child := range d.GetPendingChildren() {
		if id := child.GetWorkflowId(); r.isStep(id) {
			if err := unlessClosed("signalling", id, r.client.SignalWorkflow(ctx, id, "", contract.SignalYield, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Run) tell(ctx context.Context, a contract.Attendance) error {
	return unlessClosed("signalling", r.WorkflowID, r.client.SignalWorkflow(ctx, r.WorkflowID, r.target(), a.SignalName(), a))
}

// AwaitNotifications returns once the run is sending none, or ctx ends.
func (r Run) AwaitNotifications(ctx context.Context) {
	_ = await.Quietly(ctx, followPause(0), func() (bool, error) {
		d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.target())
		return err == nil && !slices.ContainsFunc(d.GetPendingChildren(), func(child *workflowpb.PendingChildExecutionInfo) bool {
			return child.GetWorkflowTypeName() == contract.WorkflowNotify
		}), nil
	})
}

// RejoinUnattended is Rejoin for local mode. It finds a run of the same upgrade that failed while it had no command.
// An old success is not shown, since the cluster and the files may have changed since.
func RejoinUnattended(ctx context.Context, c client.Client, u spec.Upgrade) (run Run, found bool, err error) {
	id := spec.WorkflowID(u.Cluster)
	latest, err := c.DescribeWorkflow(ctx, id, "")
	if notFound(err) || err == nil && latest.Status != enumspb.WORKFLOW_EXECUTION_STATUS_FAILED {
		return Run{}, false, nil
	}
	if err != nil {
		return Run{}, false, fmt.Errorf("looking for an upgrade of %s: %w", u.Cluster, err)
	}
	run = Run{Cluster: u.Cluster, WorkflowID: id, RunID: latest.WorkflowExecution.RunID, Attached: true, client: c}
	if same, err := run.Is(ctx, u); err != nil || !same {
		return Run{}, false, err
	}
	found, err = run.CollectUnattended(ctx)
	return run, found, err
}

// CollectUnattended records that someone knows how a local run ended. It reports whether nobody did before.
func (r Run) CollectUnattended(ctx context.Context) (news bool, _ error) {
	var last contract.Attendance
	for event, err := range r.history(ctx) {
		if err != nil {
			return false, err
		}
		// Whoever cancels a run knows that it has ended.
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED {
			return false, nil
		}
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() == last.SignalName() {
			last, _ = decode[contract.Attendance](signal.GetInput()) // or refit didn't send it
		}
	}
	if !last.Absent {
		return false, nil
	}
	return r.writeReceipt(ctx, "")
}
