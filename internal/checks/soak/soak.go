// Package soak watches a cluster for one stretch of a soak.
package soak

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/checks"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/kube/health"
)

const linesShown = 5

// Watch returns once the stretch is over and all is well. It fails for a pod that keeps crashing, for a
// check that stays bad for validate.stableFor, and for a workload or node that does for validate.timeout.
func Watch(ctx context.Context, site checks.Site, in contract.SoakInput) (contract.Soaked, error) {
	set, err := site.Prepare(in.Validate.Checks)
	if err != nil {
		return contract.Soaked{}, fault.Failf("%w", err)
	}
	eyes := &eyes{cluster: site.Cluster, checks: set, in: in}
	s := newStretch(in, await.Began(ctx))
	for {
		seen, err := eyes.look(ctx)
		if err != nil {
			return contract.Soaked{}, err
		}
		now := time.Now()
		over, failure := s.judge(seen, now)
		if failure != "" {
			return contract.Soaked{}, fault.Failf("%s", failure)
		}
		if over {
			return contract.Soaked{Watched: now.Sub(s.began), Lapses: text.Cap(s.lapses, linesShown)}, nil
		}
		await.Report(ctx, s.progress(now))
		if err := await.Sleep(ctx, s.pause(now)); err != nil {
			return contract.Soaked{}, err
		}
	}
}

// sight is what one look has found unwell. Each text is empty if nothing is.
type sight struct {
	checks, crashes, relapses string
	// relapsesSince is when the look was made that picked the workloads and nodes to follow.
	relapsesSince time.Time
}

type eyes struct {
	cluster *kube.Cluster
	checks  checks.Set
	in      contract.SoakInput
	// relapses is nil unless the last look left some to follow.
	relapses      *health.Relapses
	relapsesSince time.Time
}

func (e *eyes) look(ctx context.Context) (seen sight, _ error) {
	if e.relapses == nil {
		e.relapses, e.relapsesSince = health.NewRelapses(e.in.Baseline, e.in.Since), time.Now()
	}
	relapses, err := e.relapses.Look(ctx, e.cluster)
	if err != nil {
		return seen, err
	}
	if len(relapses) == 0 {
		e.relapses = nil
	}
	crashes, err := health.CrashLoops(ctx, e.cluster, e.in.Baseline, e.in.Began)
	if err != nil {
		return seen, err
	}
	seen = sight{e.checks.Look(ctx), text.Lines(crashes, linesShown), text.Lines(relapses, linesShown), e.relapsesSince}
	// With the API server away, a check's failure shows nothing, and neither does the cache's silence.
	if ctx.Err() == nil && !e.cluster.Ready(ctx) {
		return seen, e.cluster.Outage(errors.New("it is not ready, so the soak's clock stands still"))
	}
	return seen, ctx.Err()
}

func describe(what string, since, now time.Time, lines string) string {
	return fmt.Sprintf("%s for %s:\n%s", what, text.Duration(now.Sub(since).Round(time.Second)), text.Indent(lines))
}
