package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/starter"
)

func cancelCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "cancel CLUSTER",
		Short: "Cancel a cluster's upgrade, and wait until it has cleaned up",
		Long: `Cancel a cluster's upgrade, and wait until it has cleaned up. A node command that is running may
finish, and Terraform gets one interrupt and time to save its state. Exits 0 once nothing is held.

--force terminates the run's workflows instead, and has what they held repaired. It is for a run that
can't clean up, as when its cluster has been replaced.` + orFleet,
		Example: "  refit cancel prod-eu",
		Args:    oneArgument,
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "terminate the run instead of asking it to stop")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		interrupted, stop := interruption(cmd.Context())
		defer stop()
		if name, isFleet := fleetNamed(args[0]); isFleet {
			return cancelFleet(cmd.Context(), interrupted, *settings, name, force, out)
		}
		s, run, err := session.FindRun(interrupted, *settings, args[0])
		if errors.Is(err, starter.ErrNoRun) {
			return refused(err)
		} else if err != nil {
			return err
		}
		defer s.Close()
		if !run.Open {
			if holds, err := run.MayHold(interrupted); holds || err != nil {
				return fmt.Errorf("the last upgrade of %s has ended, and may still hold something. To be sure, run: %s", run.Cluster, s.Command("repair", run.Cluster))
			}
			return refused(s.NotRunning(run.Cluster))
		}
		end := run.Cancel
		if force {
			end = run.Terminate
		}
		if err := end(interrupted); err != nil {
			return err
		}
		collectForPerson(interrupted, run, true)
		if err := s.ServeIfAlone(interrupted, run.Cluster); err != nil {
			return fmt.Errorf("the run is cancelled, but can't be cleaned up from here: %w", err)
		}
		return exitOfCancel(follow(cmd.Context(), interrupted, s, run, out, false)).asError()
	}
	return cmd
}
