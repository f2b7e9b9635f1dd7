package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/cli/logs"
	"github.com/refit-project/refit/internal/cli/session"
)

func logsCommand() *cobra.Command {
	var request logs.Request
	cmd := &cobra.Command{
		Use:   "logs CLUSTER",
		Short: "Show what an upgrade's commands, hooks and Terraform printed",
		Long: `Show what the commands, hooks, undos and Terraform of a cluster's latest upgrade printed, with secrets hidden.
The output stays in the worker's state folder, and comes through Temporal without being stored there.

Exits 0 however the run is going, and 2 if a worker that has some of the output is away.`,
		Example: "  refit logs prod-eu --follow\n  refit logs prod-eu --step nodes --node worker-3\n  refit logs prod-eu --run ID",
		Args:    noFleet(oneArgument),
	}
	settings, runID := addSettings(cmd), addRun(cmd)
	cmd.Flags().StringVar(&request.Step, "step", "", "only the step of this `name`")
	cmd.Flags().StringVar(&request.Node, "node", "", "only the node of this `name`")
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the run has ended")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		s, run, err := session.ChosenRun(ctx, *settings, args[0], *runID)
		if err != nil {
			return err
		}
		defer s.Close()
		request.Run, request.Here = run, runner.ExistingFolder(settings.StateDir)
		if err := checkStep(ctx, request); err != nil {
			return err
		}
		if request.Follow && run.Open && s.Unattended(run.Cluster) {
			printError("Nothing is working on this run. To carry on, repeat its refit run command.")
		}
		err = logs.Print(ctx, s.Client, request, os.Stdout, os.Stderr)
		if errors.Is(err, syscall.EPIPE) || (request.Follow && ctx.Err() != nil) { // the reader has seen enough
			return nil
		}
		return err
	}
	return cmd
}

// checkStep passes any name while the run has not worked out its steps.
func checkStep(ctx context.Context, request logs.Request) error {
	if request.Step == "" {
		return nil
	}
	u, _, err := request.Run.Resolved(ctx)
	var names []string
	for _, step := range u.Steps {
		names = append(names, step.Name)
	}
	if len(names) == 0 || slices.Contains(names, request.Step) {
		return err
	}
	return fmt.Errorf("--step %s: the run has no such step. Use one of: %s", request.Step, strings.Join(names, ", "))
}
