package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/spec"
)

// fileRelease is a release that the file upgrades.
type fileRelease struct {
	stored records.Stored
	// upgrades are in the file's order.
	upgrades []releaseUpgrade
}

type releaseUpgrade struct {
	step string
	// objects are what the step's chart renders to, unless that is unknown.
	objects []manifest.Object
	unknown bool
	// revision is the one that the step goes back to, if it does. Then nothing is rendered.
	revision int
}

// source says where the objects come from.
func (u releaseUpgrade) source() string {
	if u.revision > 0 {
		return fmt.Sprintf("revision %d, which step %s goes back to", u.revision, u.step)
	}
	return "the chart of step " + u.step
}

// releaseRecords checks a release's records against what its chart renders to. Trial is nil if it could not be tried.
func (c *checker) releaseRecords(ctx context.Context, step spec.Step, object string, r spec.Release, trial *rehearsal.Trial) {
	if c.releases[object] == nil {
		stored, ok := c.storedRelease(ctx, r)
		if !ok {
			return
		}
		c.releases[object] = &fileRelease{stored: stored}
	}
	release := c.releases[object]
	if len(release.stored.Revisions) == 0 && !r.Install {
		return
	}
	var objects []manifest.Object
	rendered := trial != nil && trial.Rendered
	if rendered {
		objects = trial.Objects
	}
	var losses []dataloss.Loss
	if move, known := release.moveTo(objects); known && rendered {
		move.CRDs, move.UpToDate = trial.CRDs, trial.UpToDate
		if r.GoesBack() {
			move.From, move.GoesBack = trial.Applied, true
		}
		losses = c.guardRelease(ctx, step, r, move)
	}
	release.upgrades = append(release.upgrades, releaseUpgrade{step.Name, objects, !rendered, r.Revision})
	if len(release.stored.Revisions) == 0 || !rendered {
		return
	}
	// One that has moved to a crds folder stays.
	before := slices.Clone(release.stored.Revisions[len(release.stored.Revisions)-1].Objects)
	before = slices.DeleteFunc(before, func(o manifest.Object) bool { return crds.Has(o, trial.CRDs) })
	if crds := droppedCRDs(before, objects, losses); len(crds) > 0 {
		c.report(spec.FindingCRDsDropped, object, "Check the chart's values. To keep them, annotate the live CRDs with helm.sh/resource-policy: keep.",
			"The chart no longer has these CRDs, so the upgrade deletes them. That needs consent if they get objects, which no rollback brings back: %s.", text.List(crds, 5))
	}
}

// storedRelease reads a release's records, if it has any, and reports its other owners. It returns false if they can't be read.
func (c *checker) storedRelease(ctx context.Context, r spec.Release) (records.Stored, bool) {
	object := releaseObject(r.Namespace, r.Name)
	var found []records.Stored
	ok := c.read(ctx, object, func() (err error) {
		found, err = records.ReadReleases(ctx, c.Cluster, r.Namespace, r.Name)
		return err
	})
	if !ok || len(found) == 0 {
		return records.Stored{}, ok
	}
	c.otherOwners(ctx, object, found[0])
	return found[0], true
}

// droppedCRDs leaves those with objects to the guard.
func droppedCRDs(before, after []manifest.Object, losses []dataloss.Loss) (names []string) {
	for _, o := range before {
		guarded := slices.ContainsFunc(losses, func(l dataloss.Loss) bool { return l.Kind == o.Kind && l.Name == o.Name })
		if o.IsCRD() && !o.Kept && !hasCRD(after, o.Name) && !guarded {
			names = append(names, o.Name)
		}
	}
	return names
}

func hasCRD(objects []manifest.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return o.IsCRD() && o.Name == name })
}

// moveTo starts from what the release's last step in the file leaves, or else from its deployed revision.
func (r *fileRelease) moveTo(objects []manifest.Object) (move dataloss.Move, known bool) {
	if n := len(r.upgrades); n > 0 {
		return dataloss.Move{From: r.upgrades[n-1].objects, To: objects, Ahead: true}, !r.upgrades[n-1].unknown
	}
	if n := len(r.stored.Revisions); n > 0 {
		return dataloss.Move{From: r.stored.Revisions[n-1].Objects, To: objects}, true
	}
	return dataloss.Move{To: objects, Installs: true}, true
}

// guardRelease reports the losses that have no consent, and returns them all.
func (c *checker) guardRelease(ctx context.Context, step spec.Step, r spec.Release, move dataloss.Move) (losses []dataloss.Loss) {
	object, policy := releaseObject(r.Namespace, r.Name), dataloss.PolicyOf(r, step.Helm.OnDestroy, nil)
	c.read(ctx, object, func() (err error) {
		losses, err = dataloss.Losses(ctx, c.Cluster, r, move)
		return err
	})
	switch cause, remedy := policy.Objection(losses); {
	case cause == "":
	case policy.Ask:
		c.warn(spec.FindingReleaseDestroys, object, remedy, "The run will stop and ask in step %s, since %s", step.Name, cause)
	default:
		c.report(spec.FindingReleaseDestroys, object, remedy, "In step %s, %s", step.Name, cause)
	}
	return losses
}
