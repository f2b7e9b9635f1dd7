package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

func planCommand() *cobra.Command {
	var kubeconfig, kubeContext string
	var set []string
	cmd := &cobra.Command{
		Use:     "plan FILE",
		Short:   "Show what an upgrade or a fleet would do and what would block it, changing nothing",
		Example: "  refit plan upgrade.yaml\n  refit plan upgrade.yaml --diff --output markdown >comment.md   # for a pull request\n  refit plan fleet.yaml   # checks every cluster",
		Args:    oneArgument,
	}
	out := addOutput(cmd, "markdown")
	addSet(cmd, &set)
	addKubeconfig(cmd, &kubeconfig)
	cmd.Flags().StringVar(&kubeContext, "context", "", "kubeconfig context (default: the file's cluster)")
	diff := cmd.Flags().Bool("diff", false, "also show each changed field of each Helm object, with secrets hidden")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		logging.New(os.Stderr, zap.ErrorLevel)
		if isFleetFile(args[0]) {
			if kubeContext != "" {
				return errFleetContext
			}
			return planFleet(cmd.Context(), out, args[0], set, kubeconfig, *diff)
		}
		u, dir, err := readUpgrade(args[0], set)
		if unfinished, ok := errors.AsType[preflight.Unfinished](err); ok {
			return showPlan(out, preflight.PlanUnfinished(cmd.Context(), unfinished, kubeconfig, kubeContext))
		}
		if err != nil {
			if out.format != "text" { // a pipeline's log gets the error too
				_ = showPlan(out, spec.Plan{Findings: specfile.FileFindings(err), Steps: []spec.PlannedStep{}})
			}
			return err
		}
		ctx, stop := interruption(cmd.Context())
		defer stop()
		makePlan := preflight.Plan
		if *diff {
			makePlan = preflight.PlanWithDiff
		}
		plan, err := makePlan(ctx, u, dir, kubeconfig, kubeContext)
		if err != nil {
			return err
		}
		return showPlan(out, plan)
	}
	return cmd
}

func showPlan(out *output, plan spec.Plan) error {
	page := view.Plan
	if out.format == "markdown" {
		page = view.PlanMarkdown
	}
	err := show(out, plan, page(plan))
	if err == nil && len(plan.Blockers()) > 0 {
		return exitRefused
	}
	return err
}
