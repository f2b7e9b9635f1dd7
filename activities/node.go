package activities

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/doing"
	"github.com/refit-project/refit/internal/drain"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/surge"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/version"
	"github.com/refit-project/refit/internal/wire"
)

func (s *set) hold(in wire.Node) hold.Hold {
	return hold.Hold{Cluster: s.Cluster, Node: in.Node.Name, Fence: in.Fence}
}

// claimNode returns no fence for a node that has gone, left the selection or reached the target by now.
func (s *set) claimNode(ctx context.Context, in wire.Node) (string, error) {
	wanted := func(node *corev1.Node) bool {
		selected, _ := in.Target.Select([]corev1.Node{*node}) // decoding has checked the selector
		return node.UID == in.Node.UID && len(selected) > 0 && in.Target.Due(node)
	}
	node, err := s.Cluster.Node(ctx, in.Node.Name)
	checked := err == nil && node != nil && wanted(node)
	if checked {
		err = s.mayTakeDown(ctx, in, node)
	}
	if err != nil {
		return "", err
	}
	claim := mark.Node{Owner: in.Owner, Seq: in.Seq, Holder: activity.GetInfo(ctx).WorkflowExecution.ID}
	// The checks may have waited, so the claim reads the node again.
	return hold.Claim(ctx, s.Cluster, in.Node.Name, claim, func(node *corev1.Node) bool { return checked && wanted(node) })
}

// mayTakeDown checks again what preflight did, which may be hours ago.
func (s *set) mayTakeDown(ctx context.Context, in wire.Node, node *corev1.Node) error {
	if *in.Spec.Drain.Enabled {
		if err := s.mayEvictSelf(ctx, node.Name); err != nil {
			return err
		}
	}
	if err := s.withinSkew(ctx, in); err != nil {
		return err
	}
	if err := s.awaitRivals(ctx, "node "+node.Name+" could not have its turn", in.Validate.Timeout); err != nil {
		return err
	}
	if in.Spec.Upgrade.SystemUpgrade != nil { // its template is among the run's files
		if _, err := s.checkOut(ctx, in.Owner); err != nil {
			return err
		}
	}
	blockers, err := s.blockersOf(ctx, in, node)
	if err != nil || len(blockers) == 0 {
		return err
	}
	return fault.Failf("node %s was not cordoned:\n%s", node.Name, text.Indent(text.Lines(doing.Findings(blockers), 5)))
}

// afterSurge repeats the claim's checks, since a new node may have taken many minutes to join.
func (s *set) afterSurge(ctx context.Context, in wire.Node) error {
	if in.Spec.Surge == nil {
		return nil
	}
	node, err := s.Cluster.Node(ctx, in.Node.Name)
	if err != nil || node == nil {
		return err
	}
	if m, err := mark.Read[mark.Node]("node "+node.Name, node.Annotations); err != nil || m == nil || m.Held {
		return err
	}
	return s.mayTakeDown(ctx, in, node)
}

// withinSkew keeps a kubelet from getting ahead of the API server, as it would after
// a skipped step or control-plane node. Kubernetes forbids that, and it can't be undone.
func (s *set) withinSkew(ctx context.Context, in wire.Node) error {
	target, unset := version.Parse(in.Target.Version)
	if unset != nil || in.Node.ControlPlane {
		return nil //nolint:nilerr // a roll with no version changes none
	}
	found, err := s.Cluster.Version(ctx)
	if relation, unread := version.Compare(found, target.Minor()); err != nil || unread != nil || relation != version.Behind {
		return err
	}
	return fault.Failf("node %s may not go to %s while the control plane is at %s: a kubelet must not be newer. Upgrade the control plane first",
		in.Node.Name, in.Target.Version, found)
}

// holdNode also records what runs on the node. It must be recorded before the
// first eviction, which a retried drain could no longer do.
func (s *set) holdNode(ctx context.Context, in wire.Node) (held wire.Held, err error) {
	if err := s.afterSurge(ctx, in); err != nil {
		return held, err
	}
	node, err := s.hold(in).Cordon(ctx)
	if err != nil {
		return held, err
	}
	reading := s.Cluster.Reading()
	pods, err := reading.PodsOn(ctx, in.Node.Name)
	if err != nil {
		return held, err
	}
	policy := drain.NewPolicy(in.Spec.Drain)
	leaving := policy.Leaving(pods)
	for i := range leaving {
		held.Pods = append(held.Pods, leaving[i].UID)
	}
	held.Before, held.Listed = health.Describe(node, pods), reading.PodsVersion
	if held.Volumes, err = drain.Volumes(ctx, s.Cluster, policy, pods); err != nil {
		return held, err
	}
	// Pods that stay through the upgrade must be back afterwards as well.
	held.Workloads, err = health.Survey(ctx, reading, slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return health.BelongsToNode(&pod) }))
	return held, err
}

func (s *set) drainNode(ctx context.Context, in wire.Drain) (drain.Drained, error) {
	return drain.Drain{
		Hold: s.hold(in.Node), Policy: drain.NewPolicy(in.Spec.Drain), Surger: surge.Surger{Lock: s.Lock(in.Run), Seq: in.Seq, Fence: in.Fence},
		Turns: &s.turns, Present: in.Pods, Listed: in.Listed, Volumes: in.Volumes, Force: in.Force,
	}.Run(ctx)
}

func (s *set) nodeGone(ctx context.Context, in wire.Node) (bool, error) {
	node, err := s.Cluster.Node(ctx, in.Node.Name)
	return node == nil || node.UID != in.Node.UID, err
}

func (s *set) stampNode(ctx context.Context, in wire.Stamp) error {
	return hold.Stamp(ctx, s.Cluster, in.Node, in.UID, in.Revision)
}
