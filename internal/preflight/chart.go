package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/spec"
)

// chart pins a release's chart in the plan. It returns the release with a local
// archive as its Chart, and the chart's name and version, or "" if it is unusable.
func (c *checker) chart(ctx context.Context, step spec.Step, r spec.Release) (local spec.Release, name string) {
	object := releaseObject(r.Namespace, r.Name)
	local, pin, err := c.Charts.Pin(ctx, c.Dir, r)
	if err == nil {
		name, err = charts.Check(c.Dir, local)
	}
	if ctx.Err() != nil {
		c.outage = ctx.Err()
		return r, ""
	}
	if err != nil {
		what, remedy := r.Chart, "Mend the chart, or its path. "+c.pathHint()
		if charts.IsRemote(r) {
			what, remedy = strings.TrimSpace(r.Chart+" "+r.Version), "Check chart, repo and version, and that helm pull gets it on the same machine."
		}
		if r.Repo != "" {
			what += " from " + r.Repo
		}
		c.report(spec.FindingChartUnusable, object, remedy, "The chart %s can't be loaded: %v", what, err)
		return r, ""
	}
	c.plan.Charts = append(c.plan.Charts, spec.ReleaseChart{Step: step.Name, Namespace: r.Namespace, Release: r.Name, Chart: pin, Recheck: c.inRun()})
	c.pinned[releaseInStep{step.Name, r.Namespace, r.Name}] = local
	return local, name
}

// chartChange reports what needs consent in going from one chart to another.
func (c *checker) chartChange(_ context.Context, t target) {
	object, from, to := t.releaseObject(), t.trial.From, t.trial.To
	old, oldErr := semver.NewVersion(from.Version)
	next, nextErr := semver.NewVersion(to.Version)
	switch {
	case from.Chart == "" || to.Chart == "":
	case t.release.GoesBack(): // the release has had that very chart
	case from.Chart != to.Chart:
		c.report(spec.FindingChartRenamed, object, "Check the release's name and its chart. If that is meant, add: "+waiverLine(spec.FindingChartRenamed, object),
			"It has the chart %s, and would get the chart %s, which may replace all its objects.", from.Chart, to.Chart)
	case oldErr != nil || nextErr != nil:
	case next.LessThan(old):
		c.report(spec.FindingChartDowngrade, object, "Check the chart's version. If that is meant, add: "+waiverLine(spec.FindingChartDowngrade, object),
			"It has %s %s, and would go back to %s.", from.Chart, from.Version, to.Version)
	case next.Major() > old.Major() && takesNewest(c.asWritten(t.release)):
		c.report(spec.FindingChartNewMajor, object, fmt.Sprintf("To take it, write version: %s. To stay with the present major, write version: %d.x.", to.Version, old.Major()),
			"It has %s %s and names no version, so it would get the new major %s.", from.Chart, from.Version, to.Version)
	}
}

// takesNewest is true if a release leaves its chart's version to whoever publishes it.
func takesNewest(r spec.Release) bool {
	return charts.IsRemote(r) && !strings.ContainsAny(r.Version+charts.Tag(r), "0123456789")
}

// asWritten returns a release as it was before a fleet settled its version.
func (c *checker) asWritten(r spec.Release) spec.Release {
	if i := slices.IndexFunc(c.Written, func(w spec.Release) bool { return w.Namespace == r.Namespace && w.Name == r.Name }); i >= 0 {
		return c.Written[i]
	}
	return r
}
