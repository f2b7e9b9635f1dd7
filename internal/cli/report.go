package cli

import (
	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/view"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report CLUSTER",
		Short: "Show what an upgrade changed, undid and left, who approved, and where the time went",
		Long: `Show what the cluster's latest upgrade changed, what was undone, what remains, who approved, and where
the time went. A run that has ended needs no worker. Exits 0 however the run ended.` + orFleet,
		Example: "  refit report prod-eu\n  refit report prod-eu --output markdown >>\"$GITHUB_STEP_SUMMARY\"",
		Args:    oneArgument,
	}
	out, settings, runID := addOutput(cmd, "markdown"), addSettings(cmd), addRun(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		if name, isFleet := fleetNamed(args[0]); isFleet {
			return showFleetReport(ctx, *settings, name, *runID, out)
		}
		s, run, err := session.ChosenRun(ctx, *settings, args[0], *runID)
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.AnswerFor(ctx, run); err != nil {
			return err
		}
		report, err := run.Report(ctx)
		collectForPerson(ctx, run, err == nil && !run.Open)
		switch {
		case err != nil:
			return err
		case out.format == "markdown":
			return show(out, report, view.ReportMarkdown(report))
		}
		return show(out, report, view.Report(report))
	}
	return cmd
}
