package starter

import (
	"context"
	"fmt"
	"slices"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// AndEarlier returns the cluster's latest run, which r must be, and then those that Temporal has from before it, newest first.
// With a run ID, the list starts at that run, or the error is ErrNoRun.
func (r Run) AndEarlier(ctx context.Context, runID string) ([]Run, error) {
	found, err := list(ctx, r.client, upgradesOf(r.Cluster))
	if err != nil {
		return nil, fmt.Errorf("listing the upgrades of %s: %w", r.Cluster, err)
	}
	slices.SortFunc(found, func(a, b *workflowpb.WorkflowExecutionInfo) int { return byStart(b, a) })
	runs := []Run{r} // the list lags behind
	for _, info := range found {
		if run := runOf(r.client, r.Cluster, info); run.RunID != r.RunID {
			run.Local = r.Local
			runs = append(runs, run)
		}
	}
	start := slices.IndexFunc(runs, func(run Run) bool { return runID == "" || run.RunID == runID })
	if start < 0 {
		return nil, noRunWithID(r.Cluster, runID)
	}
	return runs[start:], nil
}

// Attempts returns the runs in which a fleet has given the cluster the same upgrade in one campaign, oldest first. The last is r.
func (r Run) Attempts(ctx context.Context) (runs []Run, _ error) {
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return nil, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	found, err := list(ctx, r.client, upgradesOf(r.Cluster))
	if err != nil {
		return nil, fmt.Errorf("listing the upgrades of %s: %w", r.Cluster, err)
	}
	slices.SortFunc(found, byStart)
	last := d.GetWorkflowExecutionInfo()
	for _, info := range found {
		run := runOf(r.client, r.Cluster, info)
		if run.RunID != r.RunID && byStart(info, last) < 0 && memberOf(info) == memberOf(last) {
			runs = append(runs, run)
		}
	}
	return append(runs, r), nil
}

// memberOf is zero for a run that no fleet has started.
func memberOf(info *workflowpb.WorkflowExecutionInfo) contract.Member {
	member, _ := decodePayload[contract.Member](info.GetMemo().GetFields()[contract.MemoMember])
	return member
}

// Resolved returns the upgrade as the run has worked it out, and the UID of the kube-system namespace that it is pinned to.
// That is "" if the run hasn't reached its cluster, or Temporal no longer has it. It needs no worker.
func (r Run) Resolved(ctx context.Context) (_ spec.Upgrade, clusterUID string, _ error) {
	for event, err := range r.history(ctx) {
		if notFound(err) {
			break
		} else if err != nil {
			return spec.Upgrade{}, "", err
		}
		if first := event.GetActivityTaskCompletedEventAttributes(); first != nil {
			resolved, err := decode[struct {
				Upgrade  spec.Upgrade
				Identity string
			}](first.GetResult())
			return resolved.Upgrade, resolved.Identity, err
		}
	}
	return spec.Upgrade{}, "", nil
}
