// Package runlookup asks Temporal about the runs that marks name. No answer from
// Temporal is an error, and never taken to mean that a run has closed.
package runlookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"k8s.io/utils/lru"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
)

const keptInputs = 128

// Temporal is one namespace of one Temporal service.
type Temporal struct {
	Client    client.Client
	Namespace string
	// Address is the service's, if that is known.
	Address string
	// ID is what marks call the namespace.
	ID string
	// inputs has those of the latest runs, which never change.
	inputs *lru.Cache
}

// Identify looks up the namespace's ID.
func Identify(ctx context.Context, c client.Client, namespace string) (Temporal, error) {
	info, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	if err != nil {
		return Temporal{}, fmt.Errorf("reading Temporal namespace %s: %w", namespace, err)
	}
	return Temporal{Client: c, Namespace: namespace, ID: info.GetNamespaceInfo().GetId(), inputs: lru.New(keptInputs)}, nil
}

// IsOpen reports whether a run is open. With no run ID it follows continue-as-new.
func (t Temporal) IsOpen(ctx context.Context, workflowID, runID string) (bool, error) {
	d, err := t.Client.DescribeWorkflow(ctx, workflowID, runID)
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return false, nil
	}
	if err != nil {
		return false, fault.Transientf("waiting for Temporal: %w", err)
	}
	switch d.Status {
	case enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, enumspb.WORKFLOW_EXECUTION_STATUS_PAUSED:
		return true, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return runID == "", nil
	default:
		return false, nil
	}
}

// CheckAwaited fails for good once a workflow has stopped waiting for one of its activities.
func (t Temporal) CheckAwaited(ctx context.Context, workflowID, runID, activityID string) error {
	d, err := t.Client.DescribeWorkflowExecution(ctx, workflowID, runID)
	if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
		return fault.Transientf("waiting for Temporal: %w", err)
	}
	for _, pending := range d.GetPendingActivities() {
		if pending.GetActivityId() == activityID && d.GetWorkflowExecutionInfo().GetCloseTime() == nil {
			return nil
		}
	}
	return fault.Failf("%s no longer waits for this attempt", workflowID)
}

// Stop cancels a workflow, and waits until it has cleaned up and closed.
func (t Temporal) Stop(ctx context.Context, workflowID string) error {
	return await.Until(ctx, await.Wait{Recheck: 250 * time.Millisecond}, func() (string, error) {
		if open, err := t.IsOpen(ctx, workflowID, ""); err != nil || !open {
			return "", err
		}
		// Asked each time, since the workflow may have continued as new or been reset.
		err := t.Client.CancelWorkflow(ctx, workflowID, "")
		if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
			return "", fault.Transientf("waiting for Temporal: %w", err)
		}
		return "waiting for " + workflowID + " to clean up", nil
	})
}

// AwaitTurn waits until a node's workflow has closed.
func (t Temporal) AwaitTurn(ctx context.Context, workflowID string) (end contract.TurnEnd, _ error) {
	err := t.Client.GetWorkflow(ctx, workflowID, "").Get(ctx, &end.Result)
	_, closed := errors.AsType[*temporal.WorkflowExecutionError](err)
	_, forgotten := errors.AsType[*serviceerror.NotFound](err)
	if err != nil && !closed && !forgotten {
		return end, fault.Transientf("waiting for Temporal: %w", err)
	}
	// Its result rides on its error, unless it was terminated.
	if app, failed := errors.AsType[*temporal.ApplicationError](err); failed {
		end.ErrorType, end.Message = cmp.Or(app.Type(), spec.ErrorFailed), app.Message()
		_ = app.Details(&end.Result)
	} else if cancelled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		_ = cancelled.Details(&end.Result)
	}
	end.Stopped = err != nil && end.ErrorType == ""
	return end, nil
}

// Sort tells the runs that may be settled from those that must be left alone.
func (t Temporal) Sort(ctx context.Context, runs []contract.Run) (found contract.Abandoned, err error) {
	for _, run := range runs {
		if run.Owner.Temporal != t.ID {
			found.Left = append(found.Left, fmt.Sprintf("%s belongs to another Temporal (namespace %s). Repair it from there or, if that is gone, with --force",
				run.Owner, run.Owner.Namespace))
			continue
		}
		open, err := t.IsOpen(ctx, run.Owner.WorkflowID, run.Owner.RunID)
		if err != nil {
			return found, err
		}
		if open {
			found.Left = append(found.Left, fmt.Sprintf("%s is still open. To end it, run: refit cancel %s", run.Owner, run.Cluster))
		} else {
			found.Runs = append(found.Runs, run)
		}
	}
	return found, nil
}

// Resolved returns a run's input as its first activity decoded it. Callers share it, and must not change it.
func (t Temporal) Resolved(ctx context.Context, owner contract.Owner) (contract.Resolved, error) {
	if known, ok := t.inputs.Get(owner); ok {
		return known.(contract.Resolved), nil
	}
	in, err := t.readResolved(ctx, owner)
	if err == nil {
		t.inputs.Add(owner, in)
	}
	return in, err
}

func (t Temporal) readResolved(ctx context.Context, owner contract.Owner) (in contract.Resolved, err error) {
	for events := t.Client.GetWorkflowHistory(ctx, owner.WorkflowID, owner.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
			break
		}
		if err != nil {
			return in, fault.Transientf("waiting for Temporal: %w", err)
		}
		if first := event.GetActivityTaskCompletedEventAttributes(); first != nil {
			err := converter.GetDefaultDataConverter().FromPayloads(first.GetResult(), &in)
			return in, err
		}
	}
	return in, fault.Failf("Temporal no longer has the history of %s", owner)
}

// HistoryLength returns how many events a run has so far.
func (t Temporal) HistoryLength(ctx context.Context, owner contract.Owner) (int64, error) {
	d, err := t.Client.DescribeWorkflowExecution(ctx, owner.WorkflowID, owner.RunID)
	return d.GetWorkflowExecutionInfo().GetHistoryLength(), err
}
