package preflight

import (
	"context"

	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/lock"
)

// readCluster reads what several checks need, and checks the cluster as a whole.
func (c *checker) readCluster(ctx context.Context) {
	c.read(ctx, "the control plane", func() (err error) {
		c.plan.From, err = c.Cluster.Version(ctx)
		return err
	})
	if isPast(c.plan.From, c.Upgrade.Version) {
		c.report(downgrade, "version", "Correct the version. Kubernetes can't be downgraded.",
			"The control plane is at %s, which is past %s.", c.plan.From, c.Upgrade.Version)
	}
	remedy := lock.Remedy(c.Cluster.Name)
	c.read(ctx, lock.Object, func() error {
		m, err := lock.Read(ctx, c.Cluster)
		if m != nil && m.Owner != c.Self {
			c.report(locked, lock.Object, remedy, "The cluster is %s.", lock.Describe(*m))
		}
		return err
	})
	c.read(ctx, "nodes", func() error {
		marked, err := hold.All(ctx, c.Cluster)
		for _, n := range marked {
			if n.Mark.Held && n.Mark.Owner != c.Self {
				c.report(nodeHeld, "node "+n.Name, remedy, "It is held by another upgrade, %s.", n.Mark.Owner)
			}
		}
		return err
	})
}
