package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// RegisterFleet adds the one activity of the fleets' task queue, which needs no cluster.
func RegisterFleet(r worker.ActivityRegistry, c client.Client) {
	r.RegisterActivityWithOptions(func(ctx context.Context, input json.RawMessage) (contract.FleetResolved, error) {
		resolved, err := resolveFleet(ctx, c, input)
		if fault.KindOf(err) == fault.Refused {
			err = temporal.NewNonRetryableApplicationError(text.Clip(err.Error(), maxMessageSize), spec.ErrorRefused, nil)
		}
		return resolved, err
	}, activity.RegisterOptions{Name: contract.ResolveFleet.Name})
}

func resolveFleet(ctx context.Context, c client.Client, input json.RawMessage) (resolved contract.FleetResolved, err error) {
	if resolved.Fleet, err = specfile.DecodeFleet(input, nil); err != nil {
		return resolved, fault.Refusef("the fleet is not valid: %w", err)
	}
	me := activity.GetInfo(ctx).WorkflowExecution
	// The ID keeps a fleet from running twice at once, and is how commands find it.
	if want := spec.FleetWorkflowID(resolved.Fleet.Name); me.ID != want {
		return resolved, fault.Refusef("fleet %s was started with the workflow ID %s. Start it as %s", resolved.Fleet.Name, me.ID, want)
	}
	d, err := c.DescribeWorkflow(ctx, me.ID, me.RunID)
	if err != nil {
		return resolved, err
	}
	if err := fromMemo(d, spec.MemoFleetSource, &resolved.Demands); err != nil {
		return resolved, err
	}
	resolved.Campaign, err = campaignOf(ctx, c, me.ID, me.RunID)
	return resolved, err
}

// campaignOf goes on with that of the fleet's last run, unless that has left nothing to do.
func campaignOf(ctx context.Context, c client.Client, workflowID, runID string) (campaign contract.Campaign, _ error) {
	campaign.ID = runID
	d, err := lastWithCampaign(ctx, c, workflowID, runID)
	if err != nil || d == nil {
		return campaign, err
	}
	if d.Status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return campaign, errors.New("waiting for Temporal to list the fleet's last run")
	}
	if err := fromMemo(d, contract.MemoCampaign, &campaign); err != nil || d.Status != enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		return campaign, err
	}
	var ended spec.FleetStatus
	if err = c.GetWorkflow(ctx, workflowID, d.WorkflowExecution.RunID).Get(ctx, &ended); len(ended.AsRun().Skipped) == 0 {
		campaign.ID = runID
	}
	return campaign, err
}

// lastWithCampaign passes over runs that ended before they had read their file. It returns nil if there is no other.
func lastWithCampaign(ctx context.Context, c client.Client, workflowID, runID string) (*client.WorkflowExecutionDescription, error) {
	page, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: 100, Query: fmt.Sprintf("WorkflowId = %q AND RunId != %q", workflowID, runID),
	})
	if err != nil {
		return nil, err
	}
	runs := page.GetExecutions()
	slices.SortFunc(runs, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		return b.GetStartTime().AsTime().Compare(a.GetStartTime().AsTime())
	})
	for _, run := range runs {
		d, err := c.DescribeWorkflow(ctx, workflowID, run.GetExecution().GetRunId())
		if _, forgotten := errors.AsType[*serviceerror.NotFound](err); forgotten {
			break
		}
		if err != nil || d.Memo.GetFields()[contract.MemoCampaign] != nil {
			return d, err
		}
	}
	return nil, nil
}
