package revert

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/kube/addons"
	"github.com/refit-project/refit/spec"
)

// releases takes back those that the step was the first to change.
func (w *Way) releases(step spec.Step) {
	back := &spec.Helm{Rollback: step.Helm.Rollback, OnDestroy: step.Helm.OnDestroy}
	changes := w.run.Report.Versions.Releases
	for _, r := range slices.Backward(step.Helm.Releases) {
		i := slices.IndexFunc(changes, func(c spec.ReleaseChange) bool {
			return c.Step == step.Name && c.Namespace == r.Namespace && c.Name == r.Name
		})
		if i < 0 {
			continue
		}
		change := changes[i]
		if change.From.Revision == 0 {
			w.stays("The run installed release %s. To remove it, run: helm uninstall -n %s %s", change.ID(), text.Shell(r.Namespace), text.Shell(r.Name))
			continue
		}
		if why := w.whyOutgrown(change.From); why != "" {
			w.stays("Release %s: %s. It can go back to revision %d only after the control plane has.", change.ID(), why, change.From.Revision)
			continue
		}
		back.Releases = append(back.Releases, spec.Release{Name: r.Name, Namespace: r.Namespace, Revision: change.From.Revision, Test: r.Test, Timeout: r.Timeout})
		w.back("Release %s, to revision %d%s.", change.ID(), change.From.Revision, chartOf(change.From))
	}
	if len(back.Releases) == 0 {
		return
	}
	w.add(spec.Step{Helm: back}, step)
	w.Upgrade.Addons = w.run.Upgrade.Addons // they judge the earlier versions too
	w.stays("What a chart's hooks did stays, such as a migration. So does the data that a newer version wrote.")
	for _, check := range step.Validate.Checks {
		w.review("Check %s is left out, since it was there to judge the upgrade of step %s.", check.Name, step.Name)
	}
}

// whyOutgrown keeps one release that refit plan would refuse from blocking the whole file.
func (w *Way) whyOutgrown(r spec.ReleaseRevision) string {
	server, err := version.Parse(w.server())
	if err != nil || r.KubeVersion == "" {
		return ""
	}
	if verdict := addons.Chart(r.ChartVersion).On(server); verdict.Support == addons.PastMax {
		return fmt.Sprintf("its earlier chart%s %s, and the control plane is at %s", chartOf(r), verdict.Why, w.server())
	}
	return ""
}

func chartOf(r spec.ReleaseRevision) string {
	if r.Chart == "" {
		return ""
	}
	return fmt.Sprintf(" (%s %s)", r.Chart, r.Version)
}
