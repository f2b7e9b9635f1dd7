package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/spec"
)

// JudgesAddonsAgain reports whether a step aims at a version, after steps that were trusted to upgrade add-ons.
func JudgesAddonsAgain(u spec.Upgrade, step string) bool {
	i := slices.IndexFunc(u.Steps, func(s spec.Step) bool { return s.Name == step })
	return i > 0 && mayChangeVersion(u.Steps[i]) && versionAimedAt(u, u.Steps[i]) != "" &&
		slices.ContainsFunc(u.Steps[:i], func(s spec.Step) bool { return s.Changes().Unforeseeable() || s.Helm != nil })
}

// AddonsBeforeHop returns the add-ons, as they now are, that keep a step from taking the control plane to its next minor.
func AddonsBeforeHop(ctx context.Context, s Subject, step string) ([]spec.Finding, error) {
	c := &checker{Subject: s, midRun: true}
	c.Upgrade.Steps = s.Upgrade.Steps[c.stepIndex(step):]
	server, err := s.Cluster.VersionInfo(ctx)
	if err != nil {
		return nil, err
	}
	c.plan.From, c.served = server.GitVersion, removedapi.ServedBy(server)
	if from := minorNumber(c.served); from == 0 || from >= minorNumber(versionAimedAt(c.Upgrade, c.Upgrade.Steps[0])) {
		return nil, nil
	}
	c.skew(ctx, target{}) // for the movers
	moves := slices.DeleteFunc(minorMoves(c.Upgrade, c.served, c.movers), func(m minorMove) bool {
		return m.first > 0 || slices.ContainsFunc(c.Upgrade.Steps[:m.last], func(s spec.Step) bool { return s.Helm != nil })
	})
	if table, usable := c.addonTable(); usable && len(moves) > 0 {
		c.add(c.addonCourse(ctx, table, moves).findings()...)
	}
	if c.outage != nil {
		return nil, c.outage
	}
	var blockers []spec.Finding
	for _, f := range c.sorted().Blockers() {
		if f.ID == spec.FindingCheckFailed { // another try may work
			return nil, fmt.Errorf("%s: %s", f.Object, f.Message)
		}
		if f.ID == spec.FindingAddonUnsupported || f.ID == spec.FindingAddonsFileUnusable {
			blockers = append(blockers, f)
		}
	}
	return blockers, nil
}
