package starter

import (
	"context"
	"fmt"
	"slices"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/spec"
)

// Repair has a worker settle what closed runs left in the cluster, and waits for
// it. What could not be settled is in the result's Problems, not in the error.
func Repair(ctx context.Context, c client.Client, cluster string) (spec.Repaired, error) {
	id, all := spec.RepairWorkflowID(cluster), spec.Repaired{Cluster: cluster}
	// A repair that was already going may have looked too early, so one more follows it.
	for looked := false; ; {
		runID, joined, err := startOrJoin(ctx, c, id, cluster, spec.WorkflowRepair, spec.Repair{Cluster: cluster})
		if err != nil {
			return all, fmt.Errorf("starting the repair of %s: %w", cluster, err)
		}
		repaired, closed, err := result[spec.Repaired](ctx, c, id, runID)
		if err != nil {
			return all, fmt.Errorf("waiting for the repair of %s: %w", cluster, err)
		}
		if temporal.IsTerminatedError(closed) || temporal.IsCanceledError(closed) {
			continue
		}
		if closed != nil && len(repaired.Problems) == 0 {
			repaired.Problems = []string{closed.Error()}
		}
		all.Left, all.Settled, all.Problems = repaired.Left, union(all.Settled, repaired.Settled), union(all.Problems, repaired.Problems)
		if !joined || looked {
			break
		}
		looked = true
	}
	return all, nil
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
