package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// failIfTakenBack keeps a cluster that is well on its old versions from vouching for the new ones.
func (s *set) failIfTakenBack(ctx context.Context, runID string) error {
	back, err := s.takenBack(ctx, runID)
	if err != nil || len(back) == 0 {
		return err
	}
	return fault.Failf("its upgrade was taken back:\n%s", text.Indent(text.Lines(back, 5)))
}

// takenBack has a line for each thing that a fleet has changed up to that run, and that is again as the fleet found it.
func (s *set) takenBack(ctx context.Context, runID string) ([]string, error) {
	upgraded, err := s.upgradedUpTo(ctx, runID)
	switch {
	case errors.Is(err, starter.ErrNoRun): // its retention has ended
		return nil, nil
	case err != nil:
		return nil, fault.Transientf("waiting for Temporal: %w", err)
	case !upgraded.Changed():
		return nil, nil
	}
	controlPlane, err := s.Cluster.Version(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := s.Cluster.Fresh().Nodes(ctx, "")
	if err != nil {
		return nil, err
	}
	back := upgraded.TakenBack(controlPlane, nodes)
	for _, release := range upgraded.Releases {
		switch wentBack, err := helm.WentBack(ctx, s.Cluster, release); {
		case err != nil:
			return nil, err
		case wentBack && release.From.Revision == 0:
			back = append(back, fmt.Sprintf("release %s is no longer installed", release.ID()))
		case wentBack:
			back = append(back, fmt.Sprintf("release %s is back at what revision %d had", release.ID(), release.From.Revision))
		}
	}
	return back, nil
}

// upgradedUpTo adds up a run and the fleet's earlier attempts, since each goes on where the last one stopped.
func (s *set) upgradedUpTo(ctx context.Context, runID string) (all roll.Upgraded, _ error) {
	last, err := starter.Lookup(ctx, s.temporal.Client, spec.WorkflowID(s.Cluster.Name), runID)
	if err != nil {
		return all, err
	}
	attempts, err := last.Attempts(ctx)
	if err != nil {
		return all, err
	}
	for _, run := range attempts {
		status, err := run.Status(ctx)
		if err != nil {
			return all, err
		}
		if status.Versions == nil {
			continue
		}
		upgrade, _, err := run.Resolved(ctx)
		if err != nil {
			return all, err
		}
		all = roll.Upgraded{Versions: all.Then(*status.Versions), Steps: append(all.Steps, upgrade.Steps...), EndedAt: status.EndedAt}
	}
	return all, nil
}
