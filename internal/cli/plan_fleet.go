package cli

import (
	"context"
	"errors"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

var errFleetContext = errors.New("--context is for one cluster, and this is a fleet's file. Leave it out: each cluster is reached by the context of its own name")

func planFleet(ctx context.Context, out *output, path string, set []string, kubeconfig string, diff bool) error {
	f, err := readFleet(path, set)
	if err != nil {
		if out.format != "text" { // a pipeline's log gets the error too
			_ = showFleetPlan(out, invalidFleet(err))
		}
		return err
	}
	folder, err := folderOf(path)
	if err != nil {
		return err
	}
	ctx, stop := interruption(ctx)
	defer stop()
	plan, err := preflight.PlanFleet(ctx, preflight.FleetSubject{Fleet: f, Folder: contract.Dir(folder), Kubeconfig: kubeconfig, Diff: diff})
	if err != nil {
		return err
	}
	return showFleetPlan(out, plan)
}

func invalidFleet(err error) spec.FleetPlan {
	plan := spec.FleetPlan{Waves: []spec.PlannedWave{}}
	for _, f := range specfile.FileFindings(err) {
		plan.Findings = append(plan.Findings, spec.FleetFinding{Finding: f, Clusters: []string{}})
	}
	return plan
}

func showFleetPlan(out *output, plan spec.FleetPlan) error {
	page := view.FleetPlan
	if out.format == "markdown" {
		page = view.FleetPlanMarkdown
	}
	err := show(out, plan, page(plan))
	if err == nil && len(plan.Findings) > 0 && plan.Findings[0].Severity == spec.SeverityBlocker { // those come first
		return exitRefused
	}
	return err
}
