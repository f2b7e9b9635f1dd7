package rehearsal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/spec"
)

// trial is the rehearsal of one release.
type trial struct {
	Trial
	*session.Session
	dir                  contract.Dir
	spec                 spec.Release
	quote, details, diff bool
	ahead                outlook
	// stored is the release's history today, and history that just before the step.
	stored, history records.History
	// previous is the last good revision in history. Without one, upgrades is false and the step installs.
	previous records.Revision
	upgrades bool
	// next is the revision that the step would add, if any.
	next records.Revision
	// given is for its stamp.
	given []string
	// crdWrites are the CRDs that are written before the release is rendered.
	crdWrites []crdWrite
	parsed    manifests
	// lookedUp are the Secrets that the templates have read.
	lookedUp []*unstructured.Unstructured
}

// outline finds out what the step would write, with no dry run unless the release may be up to date.
func (t *trial) outline(ctx context.Context) error {
	deployed, _ := t.stored.Deployed()
	t.Deployed, t.From = deployed.ChartVersion(), t.previous.ChartVersion()
	if t.spec.GoesBack() {
		t.outlineWayBack(deployed)
		return nil
	}
	loaded, values, err := t.prepare()
	if err != nil {
		t.Refused = append(t.Refused, "the values don't fit the chart: "+t.Censor.Hide(err.Error()))
		return nil
	}
	t.judgeCRDs(ctx, loaded)
	if !t.upgrades && !t.spec.Install {
		return nil
	}
	t.planCRDs()
	next, kubernetes, err := t.renderAtStep(loaded, values)
	if err != nil {
		return err
	}
	if next == nil { // a later step must still be judged by this one's chart and values
		t.next = records.Revision{Release: t.nextRelease(loaded, values), Stamp: &contract.RevisionMark{Given: t.given}}
		t.next.Manifest = t.previous.ManifestOrNone()
		return nil
	}
	t.Rendered, t.Objects = true, manifest.ObjectsAndHooks(next.Manifest, next.Hooks)
	t.parsed = t.parse(deployed, next)
	if t.diff {
		t.parsed.again = t.renderAgain(loaded, values, kubernetes)
	}
	inputs := charts.Digest(loaded, values, kubernetes)
	if t.upgrades && session.Unchanged(t.history.Newest(), next, inputs) && t.intact(next) {
		t.UpToDate = true
		return nil
	}
	t.next = records.Revision{Release: next, Stamp: &contract.RevisionMark{Inputs: inputs, Given: t.given}}
	t.planObjects()
	return nil
}

// finish sends what the step would write to the API server, as dry runs.
func (t *trial) finish() error {
	writes := t.Rendered && !t.UpToDate
	if writes {
		t.tryRecord()
	}
	mapper := t.NewMapper()
	if err := t.tryCRDs(mapper); err != nil {
		return err
	}
	var absent []planned
	if writes && !t.parsed.broken {
		var err error
		if absent, err = t.tryObjects(mapper); err != nil {
			return err
		}
		t.BreakingCRDs = t.breakingCRDs()
	}
	if t.Rendered && t.details {
		return t.review(absent)
	}
	return nil
}

// intact is false if the step would upgrade only to put live objects back. An earlier step would have done so already.
func (t *trial) intact(next *release.Release) bool {
	if len(t.history) > len(t.stored) {
		return true
	}
	if slices.ContainsFunc(t.parsed.stored, func(o planned) bool { return t.isDeprecated(o.Unstructured) }) {
		return t.othersIntact() // at the deprecated ones, the step looks for itself
	}
	// What keeps it from finding out, the dry run meets too.
	intact, _ := t.Intact(t.dir, t.spec, t.stored.Newest(), next)
	return intact
}

// othersIntact reads only the objects whose API is not deprecated.
func (t *trial) othersIntact() bool {
	var others strings.Builder
	for _, o := range t.parsed.stored {
		if !t.isDeprecated(o.Unstructured) {
			_ = json.NewEncoder(&others).Encode(o.Object) // it was decoded from JSON
		}
	}
	missing, changed, err := t.Drift(others.String())
	return err == nil && len(missing)+len(changed) == 0
}

// prepare returns the chart without the subcharts that are off, and the values that the next revision stores.
func (t *trial) prepare() (*chart.Chart, chartutil.Values, error) {
	loaded, file, err := t.Load(t.dir, t.spec)
	t.To = charts.VersionOf(loaded)
	if err != nil {
		return nil, nil, err
	}
	values, err := records.NextValues(t.dir, t.spec, file, t.history)
	if err != nil {
		return nil, nil, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, values); err != nil {
		return nil, nil, err
	}
	t.given = records.GivenPaths(values, file, t.previous)
	if t.upgrades && t.spec.ValuesMode != spec.ValuesReplace {
		defaults, err := chartutil.CoalesceValues(loaded, nil)
		if err != nil {
			return nil, nil, err
		}
		t.LeftOver = records.LeftOver(t.spec, t.previous, file, defaults)
	}
	return loaded, values, nil
}

// renderAtStep renders for the likeliest version that works, and returns that too.
// If none does, it notes why and returns no release.
func (t *trial) renderAtStep(loaded *chart.Chart, values chartutil.Values) (*release.Release, string, error) {
	var first *chartError
	sure := true
	for _, kubernetes := range t.ahead.Versions {
		next, err := t.render(loaded, values, kubernetes)
		failure, isChart := errors.AsType[*chartError](err)
		if !isChart {
			if first != nil {
				t.Unsure = append(t.Unsure, first.text)
			}
			return next, kubernetes, err
		}
		first = cmp.Or(first, failure)
		sure = sure && !failure.mayPass
	}
	if sure {
		t.Refused = append(t.Refused, first.text)
	} else {
		t.Unsure = append(t.Unsure, first.text)
	}
	return nil, "", nil
}

// nextRelease has no manifest yet.
func (t *trial) nextRelease(loaded *chart.Chart, values chartutil.Values) *release.Release {
	next := &release.Release{
		Name: t.spec.Name, Namespace: t.spec.Namespace, Version: 1, Chart: loaded, Config: values,
		Info: &release.Info{Status: release.StatusDeployed},
	}
	if t.upgrades {
		next.Version = t.history.Newest().Version + 1
	}
	return next
}
