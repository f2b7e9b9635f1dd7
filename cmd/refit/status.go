package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/render"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status CLUSTER",
		Short:   "Show where a cluster's upgrade stands, or how its last one ended",
		Example: "  refit status prod-eu",
		Args:    oneArgument,
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		s, run, err := findRun(ctx, *settings, args[0])
		if err != nil {
			return err
		}
		defer s.Close()
		status, err := run.Status(ctx)
		if err != nil {
			return err
		}
		if out.isJSON() {
			return printJSON(status)
		}
		return render.Status(os.Stdout, status, time.Now())
	}
	return cmd
}
