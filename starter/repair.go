package starter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/spec"
)

// Repair has a worker settle what closed runs left in the cluster, and waits for
// it. What could not be settled is in the result's Problems, not in the error.
func Repair(ctx context.Context, c client.Client, cluster string) (spec.Repaired, error) {
	return repairSince(ctx, c, cluster, time.Now())
}

// repairSince also reports the latest repair if that was still going at the given
// time, as a sweeper's may be. It may have looked too early, so another follows it.
func repairSince(ctx context.Context, c client.Client, cluster string, since time.Time) (spec.Repaired, error) {
	id, all := spec.RepairWorkflowID(cluster), spec.Repaired{Cluster: cluster}
	latest, err := c.DescribeWorkflow(ctx, id, "")
	if err != nil && !notFound(err) {
		return all, fmt.Errorf("looking for a repair of %s: %w", cluster, err)
	}
	if err == nil && (latest.WorkflowCloseTime == nil || latest.WorkflowCloseTime.After(since)) {
		if _, err := awaitRepair(ctx, c, latest.WorkflowExecution.RunID, &all); err != nil {
			return all, err
		}
	}
	for {
		runID, _, err := startOrJoin(ctx, c, id, spec.TaskQueue(cluster), spec.WorkflowRepair, "Settle what closed runs left behind", nil, spec.Repair{Cluster: cluster})
		if err != nil {
			return all, fmt.Errorf("starting the repair of %s: %w", cluster, err)
		}
		if finished, err := awaitRepair(ctx, c, runID, &all); finished || err != nil {
			return all, err
		}
	}
}

// awaitRepair waits for one repair and adds its result. One that was stopped hasn't finished.
func awaitRepair(ctx context.Context, c client.Client, runID string, all *spec.Repaired) (finished bool, err error) {
	repaired, closed, err := result[spec.Repaired](ctx, c, spec.RepairWorkflowID(all.Cluster), runID)
	if err != nil {
		return false, fmt.Errorf("waiting for the repair of %s: %w", all.Cluster, err)
	}
	finished = !temporal.IsTerminatedError(closed) && !temporal.IsCanceledError(closed)
	if finished && closed != nil && len(repaired.Problems) == 0 {
		repaired.Problems, repaired.Held = []string{closed.Error()}, []string{closed.Error()}
	}
	all.Held = repaired.Held
	all.Left, all.Settled, all.Problems = repaired.Left, union(all.Settled, repaired.Settled), union(all.Problems, repaired.Problems)
	return finished, nil
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
