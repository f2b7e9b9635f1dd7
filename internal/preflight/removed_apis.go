package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/spec"
)

const (
	upgradeFirst = "Before the control plane moves, upgrade it to a chart that uses the newer API, as in an earlier helm step."
	rewriteFirst = "Helm can't mend this itself. Rewrite the stored manifest, as the helm-mapkubeapis plugin does."
)

// removedAPIs needs c.movers and c.releases.
func (c *checker) removedAPIs(ctx context.Context, _ target) {
	atStep, end := controlPlaneAt(c.Upgrade, c.served, c.movers)
	c.removedAPICalls(ctx, end)
	for object, release := range c.releases {
		c.releaseAPIs(object, *release, atStep, end)
	}
	if c.Upgrade.Version == "" {
		return
	}
	for _, stored := range c.otherReleases(ctx, minor(end) != minor(c.served)) {
		if object := releaseObject(stored.Namespace, stored.Name); c.releases[object] == nil {
			c.releaseAPIs(object, fileRelease{stored: stored}, atStep, end)
		}
	}
}

// releaseAPIs follows a release's manifest through the steps that replace it.
func (c *checker) releaseAPIs(object string, release fileRelease, atStep map[string]string, end string) {
	var uses []apiUse
	for _, r := range release.stored.Revisions {
		if r.Unreadable {
			c.report(spec.FindingReleasesNotChecked, object, "See what helm history says of it.", "Revision %d can't be decoded, so it was not checked for removed APIs.", r.Number)
		}
		uses = append(uses, apiUses(fmt.Sprint("revision ", r.Number), true, r.Objects)...)
	}
	for _, u := range release.upgrades {
		blocking := slices.DeleteFunc(goneBy(uses, atStep[u.step]), func(use apiUse) bool { return !use.NeededToMove() })
		if len(blocking) > 0 {
			c.report(spec.FindingReleaseBlockedByRemovedAPI, object, c.apiRemedy(blocking), "Helm could neither upgrade it nor roll it back in step %s: %s.", u.step, describeUses(blocking))
			return
		}
		if u.unknown && u.revision == 0 && minor(end) != minor(c.served) {
			c.report(spec.FindingReleasesNotChecked, object, "See what helm template says of it.", "The chart of step %s doesn't render yet, so it was not checked for removed APIs.", u.step)
		}
		if !u.unknown {
			// For an API that goes before the step, today's rendering tells nothing: charts choose by version.
			uses = slices.DeleteFunc(apiUses(u.source(), false, u.objects), func(use apiUse) bool {
				return use.By(atStep[u.step]) && !use.By(c.served)
			})
		}
	}
	if left := goneBy(uses, end); len(left) > 0 {
		report := c.report
		// This upgrade does no harm to what is broken already, or to a hook that Helm can do without.
		if !slices.ContainsFunc(left, func(use apiUse) bool { return use.NeededToMove() && (!use.stored || !use.By(c.served)) }) {
			report = c.warn
		}
		report(spec.FindingReleaseUsesRemovedAPI, object, c.apiRemedy(left), "Its objects stay, but on %s Helm fails wherever it needs these: %s.", minor(end), describeUses(left))
	}
}

func (c *checker) apiRemedy(uses []apiUse) string {
	if slices.ContainsFunc(uses, func(use apiUse) bool { return use.stored && use.NeededToMove() && use.By(c.served) }) {
		return rewriteFirst
	}
	if slices.ContainsFunc(uses, func(use apiUse) bool { return use.stored && !use.By(c.served) }) {
		return upgradeFirst
	}
	return "Use a chart version, or values, without that API."
}

// controlPlaneAt returns the version that the control plane may have when each step
// starts, and at the end. Any Terraform step, node roll or mover may move it to its target.
func controlPlaneAt(u spec.Upgrade, from string, movers []string) (atStep map[string]string, end string) {
	atStep, end = map[string]string{}, from
	advance := func(to string) {
		if version.IsPast(minor(to)+".0", minor(end)) {
			end = to
		}
	}
	for i, step := range u.Steps {
		atStep[step.Name] = end
		if (step.Terraform != nil && !isBeforeHops(u, i)) || step.Nodes != nil || slices.Contains(movers, step.Name) {
			advance(versionAimedAt(u, step))
		}
	}
	advance(u.Version)
	return atStep, end
}

func minor(kubernetes string) string {
	v, err := version.Parse(kubernetes)
	if err != nil {
		return ""
	}
	return v.Minor()
}

// apiUse is an object whose API has an end.
type apiUse struct {
	manifest.Object
	removedapi.Removal
	where string
	// stored is false for what a chart would render.
	stored bool
}

func apiUses(where string, stored bool, objects []manifest.Object) (uses []apiUse) {
	for _, o := range objects {
		if removal, ok := removedapi.Find(o.APIVersion, o.Kind); ok {
			uses = append(uses, apiUse{o, removal, where, stored})
		}
	}
	return uses
}

func goneBy(uses []apiUse, kubernetes string) []apiUse {
	return slices.DeleteFunc(slices.Clone(uses), func(use apiUse) bool { return !use.By(kubernetes) })
}

func describeUses(uses []apiUse) string {
	var items []string
	for _, use := range uses {
		what, instead := use.Kind, ""
		if use.Hook != "" {
			what = "hook " + what
		}
		if use.Successor != "" {
			instead = "; use " + use.Successor
		}
		items = append(items, fmt.Sprintf("%s %s in %s (%s, removed in %s%s)", what, use.Name, use.where, use.APIVersion, use.In, instead))
	}
	return text.List(items, 5)
}
