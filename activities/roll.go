package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/wire"
)

func (s *set) listDueNodes(ctx context.Context, in wire.Nodes) (wire.Due, error) {
	nodes, err := s.Cluster.Nodes(ctx, in.Selection.Selector)
	if err != nil {
		return wire.Due{}, err
	}
	selected, err := in.Selection.Select(nodes)
	if err != nil {
		return wire.Due{}, err
	}
	if len(selected) == 0 {
		return wire.Due{}, fault.Failf("the selector %q no longer matches any node. Compare with: kubectl get nodes --show-labels", in.Selection.Selector)
	}
	rolled := map[types.UID]bool{}
	for _, uid := range in.Rolled {
		rolled[uid] = true
	}
	due := in.Selection.Order(selected)
	if i := slices.IndexFunc(due, func(n roll.Node) bool { return rolled[n.UID] }); i >= 0 && in.Selection.Version != "" {
		return wire.Due{}, fault.Failf("node %s was at %s and no longer is. Find out what put it back, then run again", due[i].Name, in.Selection.Version)
	}
	due = slices.DeleteFunc(due, func(n roll.Node) bool { return rolled[n.UID] })
	return wire.Due{Nodes: due[:min(len(due), in.Limit)], Due: len(due), Selected: len(selected)}, nil
}

func (s *set) listDownNodes(ctx context.Context, in wire.Nodes) ([]roll.Node, error) {
	nodes, err := s.Cluster.CachedNodes(ctx)
	if err != nil {
		return nil, err
	}
	return in.Selection.Down(nodes)
}

// awaitBudget waits, holding nothing, until some node may start.
func (s *set) awaitBudget(ctx context.Context, in wire.Nodes) error {
	wait := await.Wait{Failure: "no node could be taken down", Timeout: time.Duration(in.Timeout), Wake: s.Cluster.Changes(ctx, cluster.AnyNode)}
	return await.Until(ctx, wait, func() (string, error) {
		down, err := s.listDownNodes(ctx, in)
		_, blockers := in.Budget.Next(down)
		if err != nil || len(blockers) == 0 {
			return "", err
		}
		names := text.List(roll.Names(blockers), 5)
		if blockers[0].ControlPlane {
			return fmt.Sprintf("not Ready: %s. A control-plane node goes down only while the others are Ready. Mend or remove them", names), nil
		}
		return fmt.Sprintf("not Ready: %s. That spends all of maxUnavailable (%d). Mend them, name them in skip, or raise it", names, in.Budget.Limit), nil
	})
}
