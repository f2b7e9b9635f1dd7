package undo

import (
	"context"
	"slices"

	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/lock"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/wire"
)

// Runs returns every run that has a mark in the cluster, open or not.
func (u Undoer) Runs(ctx context.Context) ([]wire.Run, error) {
	identity, err := u.Cluster.Identity(ctx)
	if err != nil {
		return nil, err
	}
	var runs []wire.Run
	add := func(owner mark.Owner) {
		if run := (wire.Run{Cluster: u.Cluster.Name, Identity: identity, Owner: owner}); !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	locked, err := lock.Read(ctx, u.Cluster)
	if err != nil {
		return nil, err
	}
	if locked != nil {
		add(locked.Owner)
	}
	nodes, err := hold.Glance(ctx, u.Cluster)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		add(n.Mark.Owner)
	}
	pending, err := helm.ListPending(ctx, u.Cluster)
	for _, p := range pending {
		add(p.Stamp.Owner)
	}
	return runs, err
}
