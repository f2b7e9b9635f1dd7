package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/spec"
)

func pinOfSource(s spec.Source) string {
	return contract.DigestFiles(contract.Files{"git": s.Git, "ref": s.Ref})
}

func pinOfChart(r spec.Release) string {
	return contract.DigestFiles(contract.Files{"repo": r.Repo, "chart": r.Chart, "version": r.Version})
}

// pinsFound returns the commit and the charts that a plan has found for what the upgrade names.
func pinsFound(written spec.Upgrade, plan spec.Plan) (pins []contract.Pin) {
	if written.Source.Git != "" {
		pins = append(pins, contract.Pin{Of: pinOfSource(written.Source), Value: plan.Source.Commit})
	}
	for _, step := range written.Steps {
		if step.Helm == nil {
			continue
		}
		for _, r := range step.Helm.Releases {
			i := slices.IndexFunc(plan.Charts, func(c spec.ReleaseChart) bool {
				return c.Step == step.Name && c.Namespace == r.Namespace && c.Release == r.Name
			})
			if i >= 0 && charts.IsRemote(r) && charts.Tag(r) == "" && plan.Charts[i].Chart.Version != r.Version {
				pins = append(pins, contract.Pin{Of: pinOfChart(r), Value: plan.Charts[i].Chart.Version})
			}
		}
	}
	return pins
}

// withPins puts commits in the place of branches, and versions in the place of ranges. It changes the releases of u.
func withPins(u spec.Upgrade, pins []contract.Pin) spec.Upgrade {
	pin := func(of string, field *string) {
		if i := slices.IndexFunc(pins, func(p contract.Pin) bool { return p.Of == of }); i >= 0 {
			*field = pins[i].Value
		}
	}
	pin(pinOfSource(u.Source), &u.Source.Ref)
	for _, step := range u.Steps {
		if step.Helm == nil {
			continue
		}
		for i := range step.Helm.Releases {
			pin(pinOfChart(step.Helm.Releases[i]), &step.Helm.Releases[i].Version)
		}
	}
	return u
}

// releasesOf leaves out those inside eachMinor.
func releasesOf(u spec.Upgrade) (releases []spec.Release) {
	for _, step := range u.Steps {
		if step.Helm != nil {
			releases = append(releases, step.Helm.Releases...)
		}
	}
	return releases
}

// fetchedCharts has the content of what the releases take from elsewhere, which no version settles: a tag can move,
// a version can be published again, and a local chart's dependency may be a range. It lacks those that the error names.
func fetchedCharts(ctx context.Context, store *charts.Store, dir contract.Dir, releases []spec.Release) (_ contract.Files, unusable error) {
	digests := contract.Files{}
	for i, r := range releases {
		if r.GoesBack() {
			continue
		}
		_, pin, err := store.Pin(ctx, dir, r)
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("the chart of release %s/%s can't be loaded: %w", r.Namespace, r.Name, err))
			continue
		}
		if charts.IsRemote(r) {
			digests[fmt.Sprint(i)] = pin.Digest
		}
		for j, dependency := range pin.Dependencies {
			digests[fmt.Sprint(i, "/", j)] = dependency.Digest
		}
	}
	return digests, unusable
}
