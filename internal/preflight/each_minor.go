package preflight

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/kube/home"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight/hops"
	"github.com/refit-project/refit/spec"
)

// LayOutHops puts the hops that the cluster needs in place of the upgrade's eachMinor step.
func LayOutHops(ctx context.Context, in *kube.Cluster, u spec.Upgrade) (_ hops.Layout, err error) {
	var found hops.Cluster
	if found.Nodes, err = in.Fresh().Nodes(ctx, ""); err != nil {
		return hops.Layout{}, err
	}
	if found.Servers, err = Servers(ctx, in, found.Nodes); err != nil {
		return hops.Layout{}, err
	}
	if found.Record, err = hops.ReadRecord(ctx, in); err != nil {
		return hops.Layout{}, err
	}
	return hops.LayOut(u, found), nil
}

// layOutHops comes before every rule, so that none needs to know of eachMinor. A run has its hops already.
func (c *checker) layOutHops(ctx context.Context) {
	written := c.Upgrade
	if written.EachMinorAt() < 0 {
		return
	}
	c.Upgrade = written.WithWrittenHops()
	c.read(ctx, "step "+written.Steps[written.EachMinorAt()].Name, func() error {
		layout, err := LayOutHops(ctx, c.Cluster, written)
		if err == nil {
			c.Upgrade, c.Hops = layout.Upgrade, layout.Hops
			c.add(layout.Blockers...)
		}
		return err
	})
	c.plan.Hops = contract.PublicHops(c.Hops)
}

func (c *checker) hopRights(ctx context.Context, _ target) {
	if len(c.Hops) == 0 {
		return
	}
	if namespace := c.lockHome(ctx); namespace != "" {
		c.needs(ctx, home.Right("", namespace, hops.Lease), "Grant that for the Lease "+hops.Lease+", as refit's chart does.", "get", "update")
	}
}

// BeforeHop looks again at what keeps the control plane from the next minor, just before a step that may take it there.
// Preflight may be days ago, and could not know of a node that has been skipped or has joined since.
func BeforeHop(ctx context.Context, s Subject, step spec.Step) ([]spec.Finding, error) {
	server, err := s.Cluster.VersionInfo(ctx)
	if err != nil || minorNumber(removedapi.ServedBy(server)) >= minorNumber(step.Version) {
		return nil, err
	}
	c := &checker{Subject: s, midRun: true, served: removedapi.ServedBy(server)}
	c.plan.From = server.GitVersion
	c.Upgrade.Steps = hopFrom(s.Upgrade.Steps, c.stepIndex(step.Name))
	c.skew(ctx, target{})
	c.removedAPICalls(ctx, step.Version)
	return c.unwaivedBlockers(func() (spec.Waivers, error) { return s.Upgrade.Waive, nil })
}

// hopFrom returns the ith step and the rest of its hop. It keeps the earlier
// steps that preflight may have taken for the mover, since a waiver names that one.
func hopFrom(steps []spec.Step, i int) (hop []spec.Step) {
	for j, step := range steps {
		if step.Version == steps[i].Version && (j >= i || step.Changes().Unforeseeable()) {
			hop = append(hop, step)
		}
	}
	return hop
}

func (c *checker) isInHop(step string) bool {
	return slices.ContainsFunc(c.Hops, func(hop contract.Hop) bool { return slices.Contains(hop.Steps, step) })
}

// helmBeforeRecheck names the last Helm step before a mover, if BeforeHop will look again between the two.
func (c *checker) helmBeforeRecheck(mover string) string {
	at := c.stepIndex(mover)
	if !c.isInHop(mover) || c.Upgrade.Steps[at].Approval != nil {
		return ""
	}
	for _, step := range slices.Backward(c.Upgrade.Steps[:at]) {
		if step.Helm != nil && !Past(step, c.plan.From) {
			return step.Name
		}
	}
	return ""
}

// AwaitHop returns once every API server has reached the hop's version.
func AwaitHop(ctx context.Context, c *kube.Cluster, in contract.AwaitHopInput) error {
	wait := await.Wait{Failure: "the control plane did not reach " + in.Version, Timeout: in.Timeout, Recheck: 5 * time.Second, Wake: await.Always}
	return await.Until(ctx, wait, func() (string, error) {
		nodes, err := c.Cached().Nodes(ctx)
		if err != nil {
			return "", err
		}
		servers, err := Servers(ctx, c, nodes)
		return describeBehind(hops.ServersBehind(servers, in.Version, in.RollsNodes), in.Version), err
	})
}

func describeBehind(servers []roll.Server, hop string) string {
	if len(servers) == 0 {
		return ""
	}
	var versions []string
	for _, server := range servers {
		versions = append(versions, server.String())
	}
	return "the control plane reports " + strings.Join(text.Cap(versions, 5), " and ") + ", and the steps of eachMinor must take it to " + hop
}
