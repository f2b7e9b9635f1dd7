package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/refit-project/refit/spec"
)

// Find returns the cluster's open run or else its latest, whatever its workflow
// ID. If there is none, the error is ErrNoRun.
func Find(ctx context.Context, c client.Client, cluster string) (Run, error) {
	// The list lags behind, so the conventional ID is asked for by name.
	var runs []*workflowpb.WorkflowExecutionInfo
	d, err := c.DescribeWorkflowExecution(ctx, spec.WorkflowID(cluster), "")
	if err != nil && !notFound(err) {
		return Run{}, fmt.Errorf("looking for an upgrade of %s: %w", cluster, err)
	} else if err == nil {
		runs = append(runs, d.GetWorkflowExecutionInfo())
	}
	if len(runs) == 0 || !isOpen(runs[0]) {
		others, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
			PageSize: 10,
			Query:    upgradesOf(cluster) + " AND WorkflowId != " + strconv.Quote(spec.WorkflowID(cluster)),
		})
		if err != nil {
			return Run{}, fmt.Errorf("listing the upgrades of %s: %w", cluster, err)
		}
		runs = append(runs, others.GetExecutions()...)
	}
	if len(runs) == 0 {
		return Run{}, fmt.Errorf("%w for cluster %s", ErrNoRun, cluster)
	}
	best := slices.MaxFunc(runs, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		switch {
		case isOpen(a) == isOpen(b):
			return byStart(a, b)
		case isOpen(a):
			return 1
		}
		return -1
	})
	return runOf(c, cluster, best), nil
}

// FindRun returns the cluster's run with that ID, or ErrNoRun.
func FindRun(ctx context.Context, c client.Client, cluster, runID string) (Run, error) {
	found, err := list(ctx, c, upgradesOf(cluster)+" AND RunId = "+strconv.Quote(runID))
	if err != nil {
		return Run{}, fmt.Errorf("listing the upgrades of %s: %w", cluster, err)
	}
	if len(found) == 0 {
		return Run{}, noRunWithID(cluster, runID)
	}
	return runOf(c, cluster, found[0]), nil
}

func noRunWithID(cluster, runID string) error {
	return fmt.Errorf("%w for cluster %s with the run ID %q. Temporal keeps a closed run for its namespace's retention period", ErrNoRun, cluster, runID)
}

// Lookup returns the run with these IDs. If Temporal has none, or it is not an
// upgrade, the error is ErrNoRun.
func Lookup(ctx context.Context, c client.Client, workflowID, runID string) (Run, error) {
	d, err := c.DescribeWorkflowExecution(ctx, workflowID, runID)
	if notFound(err) || err == nil && d.GetWorkflowExecutionInfo().GetType().GetName() != spec.WorkflowUpgrade {
		return Run{}, fmt.Errorf("%w in workflow %s, run %s", ErrNoRun, workflowID, runID)
	}
	if err != nil {
		return Run{}, fmt.Errorf("asking Temporal about %s: %w", workflowID, err)
	}
	info := d.GetWorkflowExecutionInfo()
	return runOf(c, strings.TrimPrefix(info.GetTaskQueue(), spec.TaskQueue("")), info), nil
}

// upgradesOf is the list filter for a cluster's runs.
func upgradesOf(cluster string) string {
	return fmt.Sprintf("WorkflowType = %q AND TaskQueue = %q", spec.WorkflowUpgrade, spec.TaskQueue(cluster))
}

func runOf(c client.Client, cluster string, info *workflowpb.WorkflowExecutionInfo) Run {
	return Run{Cluster: cluster, WorkflowID: info.GetExecution().GetWorkflowId(), RunID: info.GetExecution().GetRunId(), Open: isOpen(info), client: c}
}

func byStart(a, b *workflowpb.WorkflowExecutionInfo) int {
	return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
}

func isOpen(info *workflowpb.WorkflowExecutionInfo) bool {
	return info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING || info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_PAUSED
}

func notFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}

const (
	// A list waits less for a worker than a single status does.
	listPatience = 2 * time.Second
	listAtOnce   = 50
)

// Running returns the open runs of all clusters, by cluster. Temporal's list lags
// behind, so one that has just started may be missing.
func Running(ctx context.Context, c client.Client) ([]Run, error) {
	found, err := list(ctx, c, fmt.Sprintf("WorkflowType = %q AND ExecutionStatus = %q", spec.WorkflowUpgrade, "Running"))
	if err != nil {
		return nil, fmt.Errorf("listing the running upgrades: %w", err)
	}
	var runs []Run
	for _, info := range found {
		if cluster, ok := strings.CutPrefix(info.GetTaskQueue(), spec.TaskQueue("")); ok {
			runs = append(runs, runOf(c, cluster, info))
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.WorkflowID, b.WorkflowID))
	})
	return runs, nil
}

// Statuses asks about many runs at once, and leaves out those that have ended.
func Statuses(ctx context.Context, runs []Run) ([]spec.Status, error) {
	all := make([]spec.Status, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listAtOnce)
	for i, run := range runs {
		run.patience = listPatience
		group.Go(func() (err error) {
			all[i], err = run.Status(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(s spec.Status) bool { return s.Phase.Final() }), nil
}

func list(ctx context.Context, c client.Client, query string) (all []*workflowpb.WorkflowExecutionInfo, _ error) {
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		all = append(all, page.GetExecutions()...)
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return all, nil
		}
	}
}
