package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show where an upgrade stands, or list the running ones",
		Long: `Show where a cluster's upgrade stands and what it waits for, or how its last one ended. With no cluster,
list the running upgrades. Exits 0 however the run is going.` + orFleet,
		Example: "  refit status prod-eu\n  refit status prod-eu --output json\n  refit status fleet/autumn\n  refit status",
		Args:    arguments(0, "one cluster or none"),
	}
	out, settings, runID := addOutput(cmd), addSettings(cmd), addRun(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		if len(args) == 1 {
			return showStatus(ctx, *settings, args[0], *runID, out)
		}
		if *runID != "" {
			return errors.New("--run needs the run's cluster. Use: refit status CLUSTER --run ID")
		}
		all, fleets, err := session.Running(ctx, *settings)
		if err != nil {
			return err
		}
		page := view.List(all, time.Now())
		for _, command := range fleets {
			page += "A fleet is open: " + command + "\n"
		}
		return show(out, append([]spec.Status{}, all...), page)
	}
	return cmd
}

func showStatus(ctx context.Context, settings session.Settings, cluster, runID string, out *output) error {
	if name, isFleet := fleetNamed(cluster); isFleet {
		return showFleetStatus(ctx, settings, name, runID, out)
	}
	s, run, err := session.ChosenRun(ctx, settings, cluster, runID)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.AnswerFor(ctx, run); err != nil {
		return err
	}
	status, err := run.Status(ctx)
	if err != nil {
		return err
	}
	collectForPerson(ctx, run, status.Phase.Final())
	status = s.Tailor(status)
	return show(out, status, view.Status(status, time.Now()))
}
