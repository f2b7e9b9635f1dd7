package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// fileRelease is a release that the file upgrades.
type fileRelease struct {
	stored helm.Stored
	// upgrades are in the file's order.
	upgrades []releaseUpgrade
}

type releaseUpgrade struct {
	step string
	// objects are what the step's chart renders to today, unless that is unknown.
	objects []helm.Object
	unknown bool
}

// storedRelease checks a release's records against its chart, which must be local by now.
func (c *checker) storedRelease(ctx context.Context, step spec.Step, object string, r spec.Release) {
	if c.releases[object] == nil {
		var found []helm.Stored
		if !c.read(ctx, object, func() (err error) {
			found, err = helm.Survey(ctx, c.Cluster, r.Namespace, r.Name)
			return err
		}) {
			return
		}
		if c.releases == nil {
			c.releases = map[string]*fileRelease{}
		}
		c.releases[object] = &fileRelease{}
		if len(found) > 0 {
			c.releases[object].stored = found[0]
			c.otherOwners(ctx, object, found[0])
		}
	}
	release := c.releases[object]
	if len(release.stored.Revisions) == 0 && !r.Install {
		return
	}
	// A chart may need what an earlier step brings, so failing to render now stops nothing.
	objects, err := helm.Preview(ctx, c.Cluster, c.Dir, r)
	release.upgrades = append(release.upgrades, releaseUpgrade{step.Name, objects, err != nil})
	if len(release.stored.Revisions) == 0 {
		return
	}
	before := release.stored.Revisions[len(release.stored.Revisions)-1].Objects
	if err != nil {
		objects = before
	}
	if crds := exposedCRDs(before, objects); len(crds) > 0 {
		c.report(templatedCRD, object, "Back up their objects first. To have Helm never delete a CRD, annotate it with helm.sh/resource-policy: keep.",
			"Its templates hold CRDs, which a rollback puts back as they were, even if objects have come to need the new schema. "+
				"It deletes a new one unless that holds objects: %s.", text.List(crds, 5))
	}
	if crds := droppedCRDs(before, objects); len(crds) > 0 {
		c.report(droppedCRD, object, "Check the chart's values. To keep them, annotate the live CRDs with helm.sh/resource-policy: keep.",
			"The chart no longer has these CRDs, so the upgrade deletes them with all their objects, which no rollback brings back: %s.", text.List(crds, 5))
	}
}

func exposedCRDs(before, after []helm.Object) (names []string) {
	for _, o := range after {
		switch {
		case !o.IsCRD():
		case hasCRD(before, o.Name):
			names = append(names, o.Name)
		case !o.Kept:
			names = append(names, o.Name+" (new)")
		}
	}
	return names
}

func droppedCRDs(before, after []helm.Object) (names []string) {
	for _, o := range before {
		if o.IsCRD() && !o.Kept && !hasCRD(after, o.Name) {
			names = append(names, o.Name)
		}
	}
	return names
}

func hasCRD(objects []helm.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o helm.Object) bool { return o.IsCRD() && o.Name == name })
}

func (c *checker) otherOwners(ctx context.Context, object string, stored helm.Stored) {
	switch newest := stored.Revisions[0]; newest.ApplyMethod {
	case "":
	case "ssa":
		c.report(helm4Release, object, "Pass --server-side=true to its next upgrade with Helm 4.",
			"Helm 4 wrote revision %d with server-side apply. refit applies client-side, as Helm 3 does, and Helm 4 then keeps to that.", newest.Number)
	default:
		c.report(helm4Release, object, "Check that the chart needs nothing that only Helm 4 has.",
			"Helm 4 wrote revision %d, with client-side apply. refit upgrades it as Helm 3 does.", newest.Number)
	}
	if c.managers == nil {
		c.managers = helm.NewManagerFinder(c.Cluster)
	}
	var managers []helm.Manager
	c.read(ctx, object, func() (err error) {
		managers, err = c.managers.Find(ctx, stored)
		return err
	})
	for _, m := range managers {
		owner, remedy := "Application "+m.Name, "turn off that Application's automated sync until Git has the same change."
		if m.Tool == helm.Flux {
			owner = fmt.Sprintf("HelmRelease %s/%s", m.Namespace, m.Name)
			remedy = fmt.Sprintf("until Git has the same change, run: flux suspend helmrelease -n %s %s", text.Shell(m.Namespace), text.Shell(m.Name))
		}
		c.report(managedRelease, object, "Upgrade it through "+m.Tool+" instead. Or, "+remedy,
			"%s manages it, as %s, and may undo the upgrade.", m.Tool, owner)
	}
}
