package activities

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// blockersOf returns what keeps a node from being cordoned. The file's waivers are
// read from the run's history, and only when needed, so that no node's payload carries them.
func (s *set) blockersOf(ctx context.Context, in wire.Node, node *corev1.Node) ([]spec.Finding, error) {
	found, err := preflight.BeforeCordon(ctx, s.Cluster, in.Dir, &in.Spec, node)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	run, err := s.temporal.Resolved(ctx, in.Owner)
	found, _ = preflight.Waive(found, run.Upgrade.Waive)
	return spec.Plan{Findings: found}.Blockers(), err
}
