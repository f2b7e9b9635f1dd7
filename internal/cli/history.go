package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

func historyCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "history [CLUSTER]",
		Short: "List past upgrades, newest first",
		Long: `List the runs that Temporal still has, newest first, for one cluster or for all. It needs no worker.
Pass a run's ID to status, report, logs or revert with --run.`,
		Example: "  refit history\n  refit history prod-eu --limit 100 --output json",
		Args:    noFleet(arguments(0, "one cluster or none")),
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	cmd.Flags().IntVar(&limit, "limit", 20, "the most runs to list")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if limit < 1 {
			return fmt.Errorf("--limit %d: give a number of 1 or more", limit)
		}
		ctx, stop := interruption(cmd.Context())
		defer stop()
		cluster := ""
		if len(args) == 1 {
			cluster = args[0]
		}
		rows, more, err := pastRuns(ctx, *settings, cluster, limit)
		if err != nil {
			return err
		}
		err = show(out, append([]spec.PastRun{}, rows...), view.History(rows, time.Now()))
		if more {
			printError("There are older runs. To list them, raise --limit.")
		}
		return err
	}
	return cmd
}

func pastRuns(ctx context.Context, settings session.Settings, cluster string, limit int) (_ []spec.PastRun, more bool, _ error) {
	s, err := session.OpenExisting(ctx, settings)
	if errors.Is(err, starter.ErrNoRun) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer s.Close()
	runs, more, err := starter.Newest(ctx, s.Client, cluster, limit)
	if err != nil {
		return nil, false, err
	}
	for i := range runs {
		runs[i].Local = s.IsLocal()
		if err := s.AnswerFor(ctx, runs[i]); err != nil {
			return nil, false, err
		}
	}
	rows, err := starter.PastRuns(ctx, runs)
	return rows, more, err
}

// addRun adds --run.
func addRun(cmd *cobra.Command) *string {
	return cmd.Flags().String("run", "", "the run `ID` of an earlier upgrade, as refit history lists it")
}
