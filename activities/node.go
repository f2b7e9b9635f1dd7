package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/drain"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/runner"
	"github.com/refit-project/refit/internal/version"
	"github.com/refit-project/refit/internal/wire"
)

func (s *set) hold(in wire.Node) hold.Hold {
	return hold.Hold{Cluster: s.Cluster, Node: in.Node.Name, Fence: in.Fence}
}

// claimNode returns no fence for a node that has gone or is at the target by now.
func (s *set) claimNode(ctx context.Context, in wire.Node) (string, error) {
	if err := s.mayEvictSelf(ctx, in.Node.Name); err != nil {
		return "", err
	}
	if err := s.withinSkew(ctx, in); err != nil {
		return "", err
	}
	claim := mark.Node{Owner: in.Owner, Seq: in.Seq, Holder: activity.GetInfo(ctx).WorkflowExecution.ID}
	return hold.Claim(ctx, s.Cluster, in.Node.Name, claim, func(node *corev1.Node) bool {
		return node.UID == in.Node.UID && roll.Selection{Version: in.Version}.Due(node)
	})
}

// withinSkew keeps a kubelet from getting ahead of the API server, as it would after
// a skipped step or control-plane node. Kubernetes forbids that, and it can't be undone.
func (s *set) withinSkew(ctx context.Context, in wire.Node) error {
	target, unset := version.Parse(in.Version)
	if unset != nil || in.Node.ControlPlane {
		return nil //nolint:nilerr // a roll with no version changes none
	}
	found, err := s.Cluster.Version(ctx)
	if relation, unread := version.Compare(found, target.Minor()); err != nil || unread != nil || relation != version.Behind {
		return err
	}
	return fault.Failf("node %s may not go to %s while the control plane is at %s: a kubelet must not be newer. Upgrade the control plane first",
		in.Node.Name, in.Version, found)
}

// holdNode also records what runs on the node. It must be recorded before the
// first eviction, which a retried drain could no longer do.
func (s *set) holdNode(ctx context.Context, in wire.Node) (held wire.Held, err error) {
	if err := s.hold(in).Cordon(ctx); err != nil {
		return held, err
	}
	pods, err := drain.Pods(ctx, s.Cluster, in.Node.Name)
	if err != nil {
		return held, err
	}
	for i := range pods {
		held.Pods = append(held.Pods, pods[i].UID)
	}
	held.Workloads, err = health.Survey(ctx, s.Cluster, pods)
	return held, err
}

func (s *set) drainNode(ctx context.Context, in wire.HeldNode) ([]string, error) {
	return drain.Drain(ctx, s.hold(in.Node), in.Held.Pods, time.Duration(in.Drain.Timeout))
}

func (s *set) upgradeNode(ctx context.Context, in wire.Node) (wire.Outcome, error) {
	out, _, err := s.runOnce(ctx, launch{
		Work: wire.Work{Run: in.Run, Work: in.Work(), Node: in.Node.Name, Fence: in.Fence},
		assign: func(w mark.Work) (mark.Work, error) {
			return s.hold(in).Assign(ctx, w, func() error { return drain.CheckEmpty(ctx, s.Cluster, in.Node.Name) })
		},
		job: func() (runner.Job, error) { return s.nodeJob(ctx, in) },
	})
	return out, err
}

func (s *set) nodeJob(ctx context.Context, in wire.Node) (runner.Job, error) {
	node, err := s.Cluster.Client.CoreV1().Nodes().Get(ctx, in.Node.Name, metav1.GetOptions{})
	if err != nil {
		return runner.Job{}, fmt.Errorf("reading node %s: %w", in.Node.Name, err)
	}
	first := in.First && in.Node.ControlPlane
	if first { // an earlier run may have done the first one
		nodes, err := s.Cluster.Nodes(ctx, "")
		if err != nil {
			return runner.Job{}, err
		}
		first = !slices.ContainsFunc(nodes, func(other corev1.Node) bool {
			return other.UID != node.UID && roll.IsControlPlane(&other) && !roll.Selection{Version: in.Version}.Due(&other)
		})
	}
	return s.commandJob(in.Upgrade, in.Dir, in.Version, action.NodeEnv(node, first))
}

func (s *set) validateNode(ctx context.Context, in wire.Node) error {
	name := in.Node.Name
	wait := validation("node "+name+" did not pass validation", in.Validate, s.Cluster.Changes(ctx, cluster.Node(name)))
	return await.Until(ctx, wait, func() (string, error) { return health.Node(ctx, s.Cluster, name, in.Version) })
}

func (s *set) awaitWorkloads(ctx context.Context, in wire.HeldNode) error {
	var topics []cluster.Topic
	for _, w := range in.Held.Workloads {
		topics = append(topics, cluster.Pods(w.Namespace))
	}
	wait := validation("the workloads from node "+in.Node.Node.Name+" were not back", in.Validate, s.Cluster.Changes(ctx, topics...))
	return await.Until(ctx, wait, func() (string, error) { return health.Workloads(ctx, s.Cluster, in.Held.Workloads) })
}
