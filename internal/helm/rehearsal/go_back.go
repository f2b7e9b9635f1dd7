package rehearsal

import (
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
)

// outlineWayBack is outline for a release that goes back to a stored revision. Nothing is rendered.
func (t *trial) outlineWayBack(deployed records.Revision) {
	target, whyNot := t.stored.Target(t.spec.Revision)
	if whyNot != "" {
		t.Refused = append(t.Refused, fmt.Sprintf("revision %d %s", t.spec.Revision, whyNot))
		return
	}
	next := t.copyOf(target)
	t.To, t.Rendered, t.Objects = target.ChartVersion(), true, manifest.ObjectsAndHooks(next.Manifest, next.Hooks)
	t.Applied = t.history.AppliedObjects()
	t.CRDs, _ = crds.Parse(target.Chart.CRDObjects()) // they are never written, only kept from being deleted
	t.parsed = t.parse(deployed, next)
	t.addFailedRevisions()
	if t.UpToDate = t.isAt(target); t.UpToDate {
		return
	}
	t.checkKubeVersion(target)
	t.next = records.Revision{Release: next, Stamp: &contract.RevisionMark{}}
	if target.Stamp != nil {
		t.next.Stamp.Inputs, t.next.Stamp.Given = target.Stamp.Inputs, target.Stamp.Given
	}
	t.planObjects()
}

// wayBackToday is moveToday for such a release.
func (t *trial) wayBackToday() dataloss.Move {
	target, whyNot := t.stored.Target(t.spec.Revision)
	if whyNot != "" { // the step fails by itself
		return dataloss.Move{}
	}
	move := dataloss.MoveBack(t.history, target.Release)
	move.UpToDate = t.isAt(target)
	return move
}

func (t *trial) copyOf(target records.Revision) *release.Release {
	next := t.nextRelease(target.Chart, target.Config)
	next.Manifest, next.Hooks = target.Manifest, target.Hooks
	return next
}

// isAt doesn't look at the live objects if an earlier step will have written them.
func (t *trial) isAt(target records.Revision) bool {
	if len(t.history) > len(t.stored) {
		return t.history.Newest().Holds(target.Release)
	}
	there, _ := t.IsAt(t.stored.Newest(), target) // what keeps it from finding out, the dry run meets too
	return there
}

// addFailedRevisions counts what only they have among the release's objects, since going back removes that too.
func (t *trial) addFailedRevisions() {
	if len(t.history) > len(t.stored) {
		return
	}
	applied := t.stored.Applied()
	for _, failed := range applied[min(1, len(applied)):] {
		objects, _ := t.plannedIn(failed) // Helm has built them once
		for _, o := range objects {
			if !slices.ContainsFunc(t.parsed.stored, o.sameAs) {
				t.parsed.stored = append(t.parsed.stored, o)
			}
		}
	}
	t.parsed.old = t.parsed.stored
}

// checkKubeVersion does what helm rollback leaves out. The cluster may have moved on since that revision.
func (t *trial) checkKubeVersion(target records.Revision) {
	wanted := target.Chart.Metadata.KubeVersion
	fits := func(kubernetes string) bool {
		parsed, err := chartutil.ParseKubeVersion(asReported(kubernetes, t.ahead.today))
		return wanted == "" || err != nil || chartutil.IsCompatibleRange(wanted, parsed.String())
	}
	if fits(t.ahead.Versions[0]) {
		return
	}
	why := fmt.Sprintf("the kubeVersion of revision %d is %s, and the cluster has %s at that step", t.spec.Revision, wanted, t.ahead.Versions[0])
	if slices.ContainsFunc(t.ahead.Versions, fits) {
		t.Unsure = append(t.Unsure, why)
	} else {
		t.Refused = append(t.Refused, why)
	}
}
