package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/refit-project/refit/spec"
)

// Newest returns up to limit runs of a cluster, or with "" of all clusters, newest first. More is true if there are others.
func Newest(ctx context.Context, c client.Client, cluster string, limit int) (runs []Run, more bool, _ error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("WorkflowType = %q", spec.WorkflowUpgrade), PageSize: 200}
	var found []*workflowpb.WorkflowExecutionInfo
	if cluster != "" {
		request.Query = upgradesOf(cluster)
		// The list lags behind, so the conventional ID is asked for by name.
		if d, err := c.DescribeWorkflowExecution(ctx, spec.WorkflowID(cluster), ""); err == nil {
			found = append(found, d.GetWorkflowExecutionInfo())
		}
	}
	for {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return nil, false, fmt.Errorf("listing the upgrades: %w", err)
		}
		listed := page.GetExecutions()
		found = append(found, listed...)
		slices.SortStableFunc(found, func(a, b *workflowpb.WorkflowExecutionInfo) int { return byStart(b, a) })
		found = slices.CompactFunc(found, func(a, b *workflowpb.WorkflowExecutionInfo) bool {
			return a.GetExecution().GetRunId() == b.GetExecution().GetRunId()
		})
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 || (len(found) > limit && len(listed) > 0 && endedBefore(listed[len(listed)-1], found[limit])) {
			break
		}
	}
	for _, info := range found[:min(limit, len(found))] {
		runs = append(runs, runOf(c, strings.TrimPrefix(info.GetTaskQueue(), spec.TaskQueue("")), info))
	}
	return runs, len(found) > limit, nil
}

// endedBefore tells when to stop. Temporal lists runs by their ends, so all that follow a have started before b too.
func endedBefore(a, b *workflowpb.WorkflowExecutionInfo) bool {
	return !isOpen(a) && a.GetCloseTime().AsTime().Before(b.GetStartTime().AsTime())
}

// PastRuns asks about many runs at once. It leaves out those whose retention has just ended.
func PastRuns(ctx context.Context, runs []Run) ([]spec.PastRun, error) {
	rows := make([]spec.PastRun, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listAtOnce)
	for i, run := range runs {
		run.patience = listPatience
		group.Go(func() error {
			s, err := run.Status(ctx)
			if err == nil {
				rows[i] = s.PastRun()
			} else if !notFound(err) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row spec.PastRun) bool { return row.RunID == "" }), nil
}
