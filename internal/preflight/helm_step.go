package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/refit-project/refit/internal/base/each"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/spec"
)

func (c *checker) helmStep(ctx context.Context, step spec.Step) string {
	var moves []string
	inspections := c.inspect(ctx, step.Helm.Releases)
	for i, r := range step.Helm.Releases {
		object, state := releaseObject(r.Namespace, r.Name), inspections[i].state
		inspected := c.read(ctx, object, func() error { return inspections[i].err })
		r.Install = r.Install || !r.GoesBack() && slices.Contains(c.installed, object)
		installs := inspected && r.Install && state.Newest == 0
		if installs {
			c.installed = append(c.installed, object)
		}
		local, chart := r, targetChart(r, state.Target)
		if !r.GoesBack() {
			local, chart = c.chart(ctx, step, r)
		}
		usable := c.valuesFiles(r) && chart != ""
		t := target{step: step, release: r}
		if inspected {
			t.state = &state
			c.rehearsed = append(c.rehearsed, &rehearsed{step: step, written: r, local: local, usable: usable})
		}
		c.apply(ctx, onRelease, t)
		if installs {
			state.Chart = "not installed"
		}
		moves = append(moves, fmt.Sprintf("%s (%s → %s)", r.Name, cmp.Or(state.Chart, "?"), cmp.Or(chart, "?")))
	}
	return strings.Join(text.Cap(moves, 5), ", ")
}

// targetChart names the revision that a release goes back to, or nothing if there is no such.
func targetChart(r spec.Release, target helm.Target) string {
	if target.Chart.Chart == "" {
		return ""
	}
	return fmt.Sprintf("%s-%s of revision %d", target.Chart.Chart, target.Chart.Version, r.Revision)
}

type inspection struct {
	state helm.State
	err   error
}

// inspect reads the releases side by side. After an outage it reads none.
func (c *checker) inspect(ctx context.Context, releases []spec.Release) []inspection {
	inspections, _ := each.Of(releases, func(r spec.Release) (found inspection, _ error) { // each has its own error
		if c.outage == nil {
			found.state, found.err = helm.InspectFor(ctx, c.Cluster, r)
		}
		return found, nil
	})
	return inspections
}

// valuesFiles reports whether all of a release's can be read.
func (c *checker) valuesFiles(r spec.Release) bool {
	readable := true
	for _, file := range r.ValuesFiles {
		if _, err := charts.ReadValues(c.Dir.Path(file)); err != nil {
			readable = false
			c.report(spec.FindingValuesUnusable, releaseObject(r.Namespace, r.Name), "Mend the file, or its path. "+c.pathHint(), "The values file %s can't be read: %v", file, err)
		}
	}
	return readable
}

func (c *checker) releaseState(_ context.Context, t target) {
	if t.state == nil {
		return
	}
	if f, blocked := Release(c.Cluster.Name, t.release, *t.state); blocked {
		c.add(f)
	}
}

// Release returns what keeps a release in that state from being upgraded.
func Release(clusterName string, r spec.Release, state helm.State) (f spec.Finding, blocked bool) {
	found := func(id spec.FindingID, message, remedy string) (spec.Finding, bool) {
		return id.About(releaseObject(r.Namespace, r.Name), message, remedy), true
	}
	history := fmt.Sprintf("helm history -n %s %s", r.Namespace, r.Name)
	switch {
	case state.Storage.Driver != "":
		return found(spec.FindingReleaseStorageUnclear, fmt.Sprintf("It has no records in Secrets or ConfigMaps, and refit can't use the storage that HELM_DRIVER names: %.40q.", state.Storage.Driver),
			"Upgrade it with helm, in a run step. If it is to be installed in Secrets, unset HELM_DRIVER.")
	case state.Storage.Split:
		return found(spec.FindingReleaseStorageUnclear, "It has one history in Secrets and another in ConfigMaps.",
			"Find the right one with helm history. Then delete the other's records, or set HELM_DRIVER to secret or configmap where refit runs.")
	case state.Newest == 0 && r.Install:
	case state.Newest == 0 && r.GoesBack():
		return found(spec.FindingReleaseMissing, "It is not installed, so it can't go back to a revision.",
			"Check the name and namespace with helm list -A. To install it, write chart and install: true in place of revision.")
	case state.Newest == 0:
		return found(spec.FindingReleaseMissing, "It is not installed.", "Check the name and namespace with helm list -A, or set install: true.")
	case state.Stuck:
		return found(spec.FindingReleasePending,
			fmt.Sprintf("Revision %d has been %s for %s, since %s, and is not this run's.",
				state.Newest, state.Status, duration.HumanDuration(time.Since(state.Since)), state.Since.UTC().Format(time.RFC3339)),
			fmt.Sprintf("If no one is working on it, run: refit repair %s --release %s/%s", text.Shell(clusterName), r.Namespace, r.Name))
	case state.Good == 0:
		return found(spec.FindingReleaseNeverDeployed, "It has no deployed revision, so a failed upgrade would have nothing to go back to.",
			"Upgrade or roll it back with helm first, or uninstall it if it never worked. See: "+history)
	case state.Target.WhyNot != "":
		return found(spec.FindingReleaseRevisionUnusable, fmt.Sprintf("Revision %d %s. It can go to these revisions: %s.", r.Revision, state.Target.WhyNot, state.Target.Choices),
			"Name one of those, or write a chart and values in place of revision. See: "+history)
	}
	return spec.Finding{}, false
}

// releaseObject is a release's name in findings, and so in waivers.
func releaseObject(namespace, name string) string { return "release " + namespace + "/" + name }
