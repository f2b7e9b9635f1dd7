package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/addons"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/spec"
)

// addons needs c.movers, c.releases and c.rehearsed. It reads nothing more unless the minor changes.
func (c *checker) addons(ctx context.Context, _ target) {
	table, usable := c.addonTable()
	if !usable || minorNumber(c.served) == 0 {
		return
	}
	course := c.addonCourse(ctx, table, minorMoves(c.Upgrade, c.served, c.movers))
	for _, r := range c.rehearsed {
		if !Past(r.step, c.plan.From) {
			course.upgrades = append(course.upgrades, c.addonUpgrade(table, r))
		}
	}
	c.add(course.findings()...)
}

// addonTable is not usable if a file isn't: that may have overridden any row.
func (c *checker) addonTable() (table addons.Table, usable bool) {
	table, usable = addons.BuiltIn(), true
	for _, name := range c.Upgrade.Addons {
		var err error
		if table, err = table.WithFile(c.Dir.Path(name), name); err != nil {
			usable = false
			c.report(spec.FindingAddonsFileUnusable, "file "+name, "Mend the file, or its path. "+c.pathHint(), "Its add-ons can't be read: %v", err)
		}
	}
	return table, usable
}

// addonCourse has what is installed today, and no upgrades yet.
func (c *checker) addonCourse(ctx context.Context, table addons.Table, moves []minorMove) addonCourse {
	course := addonCourse{upgrade: c.Upgrade, served: c.served, moves: moves}
	course.atMost, _ = controlPlaneAt(c.Upgrade, c.served, c.movers)
	texts := map[int]string{}
	course.names = func(i int, addon string) bool {
		if step := c.Upgrade.Steps[i]; texts[i] == "" && step.Changes().Unforeseeable() && !Past(step, c.plan.From) {
			texts[i] = inputs.Text(step, c.Dir)
		}
		return mentions(texts[i], addon)
	}
	var releases []records.Stored
	for _, r := range c.releases {
		releases = append(releases, r.stored)
	}
	if len(moves) > 0 {
		releases = append(releases, c.otherReleases(ctx, true)...)
	}
	course.installed = chartsOf(releases)
	if len(moves) > 0 {
		course.installed = append(course.installed, liveAddons(table, c.addonWorkloads(ctx), releases)...)
		return course
	}
	// All that counts is whether a step changes an add-on's version, and the records show that.
	for _, r := range releases {
		course.installed = append(course.installed, renderedAddons(table, r.Namespace, r.Name, deployed(r).Objects)...)
	}
	return course
}

func (c *checker) addonWorkloads(ctx context.Context) (workloads []kube.Workload) {
	c.read(ctx, "workloads", func() (err error) {
		workloads, err = c.Cluster.Fresh().Workloads(ctx, nil)
		if !apierrors.IsForbidden(err) {
			return err
		}
		c.report(spec.FindingAddonsNotChecked, "add-ons", "Grant list on those, as refit's chart does.",
			"No add-on was checked by its image: these credentials may not list Deployments, StatefulSets and DaemonSets in all namespaces.")
		return nil
	})
	return workloads
}

func (c *checker) addonUpgrade(table addons.Table, r *rehearsed) addonUpgrade {
	namespace, name := r.local.Namespace, r.local.Name
	u := addonUpgrade{step: c.stepIndex(r.step.Name), release: releaseObject(namespace, name)}
	if r.started == nil {
		return u
	}
	trial := r.started.Outline
	u.loaded, u.rendered = trial.To.Chart != "", trial.Rendered
	u.brings = slices.Concat(chartComponent(namespace, name, trial.To), renderedAddons(table, namespace, name, trial.Objects))
	u.workloads = workloadsOf(namespace, trial.Objects)
	return u
}

// deployed is the revision that runs, as far as the records tell.
func deployed(r records.Stored) records.StoredRevision {
	if len(r.Revisions) == 0 {
		return records.StoredRevision{}
	}
	return r.Revisions[len(r.Revisions)-1]
}

func chartsOf(releases []records.Stored) (found []component) {
	for _, r := range releases {
		if revision := deployed(r); !addons.IsBundled(r.Namespace, r.Name) {
			found = append(found, chartComponent(r.Namespace, r.Name, spec.ChartVersion{Chart: revision.Chart, Version: revision.ChartVersion, KubeVersion: revision.KubeVersion})...)
		}
	}
	return found
}

func chartComponent(namespace, name string, chart spec.ChartVersion) []component {
	if chart.KubeVersion == "" {
		return nil
	}
	return []component{{bounded: addons.Chart(chart), object: releaseObject(namespace, name), release: releaseObject(namespace, name)}}
}

func liveAddons(table addons.Table, workloads []kube.Workload, releases []records.Stored) (found []component) {
	owners := map[string]records.Stored{}
	for _, r := range releases {
		for _, workload := range workloadsOf(r.Namespace, deployed(r).Objects) {
			owners[workload] = r
		}
	}
	for _, w := range workloads {
		owner, inRelease := owners[workloadTitle(w.Kind, w.Namespace, w.Name)]
		if addons.OfProvider(w.Labels) || addons.IsBundled(owner.Namespace, owner.Name) {
			continue
		}
		for _, addon := range addonsIn(table, w.Kind, w.Namespace, w.Name, w.Images) {
			addon.idle, addon.operated = w.Wanted == 0, len(w.OwnerReferences) > 0
			if inRelease {
				addon.release = releaseObject(owner.Namespace, owner.Name)
			}
			found = append(found, addon)
		}
	}
	return found
}

func renderedAddons(table addons.Table, namespace, release string, objects []manifest.Object) (found []component) {
	for _, o := range objects {
		if !isWorkload(o) {
			continue
		}
		for _, addon := range addonsIn(table, o.Kind, cmp.Or(o.Namespace, namespace), o.Name, o.Images) {
			addon.release, addon.idle = releaseObject(namespace, release), o.Shape.Replicas != nil && *o.Shape.Replicas == 0
			found = append(found, addon)
		}
	}
	return found
}

func addonsIn(table addons.Table, kind, namespace, name string, images []string) (found []component) {
	for _, image := range images {
		if addon, ok := table.Find(name, image); ok {
			found = append(found, component{bounded: addon, object: "add-on " + namespace + "/" + addon.Name(), workload: workloadTitle(kind, namespace, name)})
		}
	}
	return found
}

func workloadsOf(namespace string, objects []manifest.Object) (titles []string) {
	for _, o := range objects {
		if isWorkload(o) {
			titles = append(titles, workloadTitle(o.Kind, cmp.Or(o.Namespace, namespace), o.Name))
		}
	}
	return titles
}

func isWorkload(o manifest.Object) bool {
	return o.Hook == "" && o.GroupKind().Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, o.Kind)
}

func workloadTitle(kind, namespace, name string) string {
	return fmt.Sprintf("%s %s/%s", kind, namespace, name)
}

var unjoined = strings.NewReplacer("-", "", "_", "")

// mentions finds argo-cd in argocd, and cert-manager in CERT_MANAGER_VERSION.
func mentions(text, addon string) bool {
	return strings.Contains(unjoined.Replace(strings.ToLower(text)), unjoined.Replace(strings.ToLower(addon)))
}
