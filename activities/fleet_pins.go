package activities

import (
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
			if i >= 0 && charts.IsRemote(r) && plan.Charts[i].Chart.Version != r.Version {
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
