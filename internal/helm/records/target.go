package records

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/spec"
)

// maxChoices is as many revisions as Helm keeps by default.
const maxChoices = 10

// RollbackTo is how Helm describes a copy of the revision with that number.
func RollbackTo(number int) string { return fmt.Sprint("Rollback to ", number) }

// Target returns the revision that a release goes back to, or else why it can't, in words that follow "revision N".
// If that revision has been pruned, the copy that an earlier rollback made of it serves as well.
func (h History) Target(number int) (target Revision, whyNot string) {
	target, stored := h.Last(func(r Revision) bool { return r.Version == number })
	switch {
	case !stored:
	case target.worked():
		return target, ""
	case target.Info.Status == release.StatusUninstalled || target.Info.Description == replacedByInstall:
		return Revision{}, "was uninstalled, so Helm no longer says whether it worked"
	default:
		return Revision{}, "was never deployed successfully"
	}
	if copied, ok := h.Last(func(r Revision) bool { return r.worked() && r.Info.Description == RollbackTo(number) }); ok {
		return copied, ""
	}
	if len(h) == 0 || number > h.Newest().Version {
		return Revision{}, "doesn't exist"
	}
	return Revision{}, "is gone from Helm's history"
}

// worked is true for a revision that is deployed, or once was.
func (r Revision) worked() bool {
	if r.Info.Status == release.StatusSuperseded {
		return r.Info.Description != replacedByInstall && !neverWorked.MatchString(r.Info.Description)
	}
	return r.Info.Status == release.StatusDeployed
}

// Targets lists the revisions that the release can go back to, the newest first.
func (h History) Targets() string {
	var choices []string
	for _, r := range slices.Backward(h) {
		if !r.worked() {
			continue
		}
		about := []string{text.Printable(text.Clip(charts.Name(r.Chart), 80))}
		if r.Info.Status == release.StatusDeployed {
			about = append(about, "deployed")
		}
		choices = append(choices, fmt.Sprintf("%d (%s)", r.Version, strings.Join(about, ", ")))
	}
	return strings.Join(text.Cap(choices, maxChoices), ", ")
}

// Holds reports whether the revision has the chart, the values, the manifest and the hooks of another.
func (r Revision) Holds(other *release.Release) bool {
	sameHook := func(a, b *release.Hook) bool { return a.Manifest == b.Manifest }
	return r.HasValues(other.Config) && charts.Name(r.Chart) == charts.Name(other.Chart) && r.Chart.AppVersion() == other.Chart.AppVersion() &&
		r.Manifest == other.Manifest && slices.EqualFunc(r.Hooks, other.Hooks, sameHook)
}

// Applied returns the manifests that the live objects may come from: the last good
// revision's, and then those of the revisions that have failed since. Each comes once.
func (h History) Applied() (manifests []string) {
	good, ok := h.LastGood()
	if !ok {
		return nil
	}
	for _, r := range h.After(good.Version - 1) {
		if !slices.Contains(manifests, r.Manifest) {
			manifests = append(manifests, r.Manifest)
		}
	}
	return manifests
}

// AppliedObjects has the objects of Applied. The last word on each is the good revision's.
func (h History) AppliedObjects() (objects []manifest.Object) {
	for _, applied := range slices.Backward(h.Applied()) {
		objects = append(objects, manifest.Objects(applied)...)
	}
	return objects
}

// WentBack reports whether the release is again as it was before a change, by a rollback or by any other means.
func (h History) WentBack(change spec.ReleaseChange) bool {
	if change.Unfinished { // Helm keeps the old revision as the deployed one
		return false
	}
	if change.From.Revision == 0 {
		return len(h) == 0 || h.Newest().Info.Status == release.StatusUninstalled
	}
	now, deployed := h.Deployed()
	if !deployed {
		return false
	}
	if change.From.Version != change.To.Version && change.From.Version != "" {
		return now.ChartVersion().Version == change.From.Version
	}
	holds := func(number int) bool {
		target, whyNot := h.Target(number)
		return whyNot == "" && now.Holds(target.Release)
	}
	return holds(change.From.Revision) && !holds(change.To.Revision)
}
