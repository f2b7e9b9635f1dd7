package preflight

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/kube/home"
	"github.com/refit-project/refit/internal/kube/lock"
	"github.com/refit-project/refit/internal/node/drain"
	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/spec"
)

func (c *checker) controlPlaneVersion(context.Context, target) {
	if version.IsPast(c.plan.From, c.Upgrade.Version) && !isOnlyForDowngrades(c.Upgrade) {
		c.report(spec.FindingVersionDowngrade, "version", "Correct the version. A control plane can't be downgraded. To take only kubelets back, set version and nodes.downgrade on their step.",
			"The control plane is at %s, which is past %s.", c.plan.From, c.Upgrade.Version)
	}
	if !slices.ContainsFunc(c.Upgrade.Steps, mayChangeVersion) && version.IsBehind(c.plan.From, c.Upgrade.Version) {
		c.report(spec.FindingVersionUnreached, "version", "Add the step that upgrades the control plane, or take version out.",
			"The control plane is at %s, and no step could take it to %s.", c.plan.From, c.Upgrade.Version)
	}
}

func (c *checker) clusterLock(ctx context.Context, _ target) {
	c.read(ctx, lock.Object, func() error {
		holders, err := lock.Holders(ctx, c.Cluster)
		// Beside a run's own Lease, another is about to withdraw, or the lock itself will stop this run.
		if i := slices.IndexFunc(holders, func(h lock.Holder) bool { return h.Owner == c.Self }); i >= 0 {
			c.home = new(holders[i].Namespace())
			return err
		}
		for _, h := range holders {
			c.report(spec.FindingClusterLocked, h.Object(), lock.Remedy(c.Cluster.Name), "The cluster is %s.", lock.Describe(h.LockMark))
		}
		return err
	})
}

// lockHome returns the namespace of the run's lock, or of the one that these credentials would take. It is "" if they could take none.
func (c *checker) lockHome(ctx context.Context) string {
	if c.home == nil {
		c.home = new(home.First)
		c.read(ctx, credentials, func() error {
			namespace, err := home.Find(ctx, c.Cluster, lock.Name)
			if err == nil {
				c.home = &namespace
			}
			return err
		})
	}
	return *c.home
}

func (c *checker) heldNodes(ctx context.Context, _ target) {
	c.read(ctx, "nodes", func() error {
		nodes, err := hold.All(ctx, c.Cluster)
		for _, n := range nodes.Unreadable {
			c.report(spec.FindingNodeHeld, "node "+n.Name, "See whether it should stay cordoned.", "It may be held: %v.", n.Cause)
		}
		for _, n := range nodes.Marked {
			if n.Mark.Held && n.Mark.Owner != c.Self {
				c.report(spec.FindingNodeHeld, "node "+n.Name, lock.Remedy(c.Cluster.Name), "It is held by another upgrade, %s.", n.Mark.Owner)
			}
		}
		return err
	})
}

// readNodes fills c.nodes, once.
func (c *checker) readNodes(ctx context.Context) bool {
	return c.nodes != nil || c.read(ctx, "nodes", func() (err error) {
		c.nodes, err = c.Cluster.Fresh().Nodes(ctx, "")
		return err
	})
}

// listPods fills c.pods, once. Only one page at a time has its field owners.
func (c *checker) listPods(ctx context.Context) error {
	pods := []corev1.Pod{}
	for page := (metav1.ListOptions{Limit: 500}); c.pods == nil; {
		list, err := c.Cluster.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, page)
		if err != nil {
			return fmt.Errorf("listing pods: %w", err)
		}
		for i := range list.Items {
			drain.DropFieldOwners(&list.Items[i])
		}
		pods = slices.Grow(pods, len(list.Items)+int(ptr.Deref(list.RemainingItemCount, 0)))
		pods, page.Continue = append(pods, list.Items...), list.Continue
		if page.Continue == "" {
			c.pods = pods
		}
	}
	return nil
}

func (c *checker) podsThat(match func(*corev1.Pod) bool) (pods []corev1.Pod) {
	for i := range c.pods {
		if match(&c.pods[i]) {
			pods = append(pods, c.pods[i])
		}
	}
	return pods
}
