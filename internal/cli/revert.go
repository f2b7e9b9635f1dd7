package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/revert"
	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

func revertCommand() *cobra.Command {
	var runID string
	cmd := &cobra.Command{
		Use:   "revert CLUSTER",
		Short: "Print the upgrade file that takes back what the last run changed",
		Long: `Print an upgrade file that takes Helm releases and kubelets back to where the cluster's last run found them.
Its comments say what can't be taken back. Runs that changed nothing are passed over.

This changes nothing: read the file, then plan and run it. With nothing to take back, it prints no file and exits 2.`,
		Example: "  refit revert prod-eu >back.yaml\n  refit plan back.yaml\n  refit run back.yaml",
		Args:    noFleet(oneArgument),
	}
	settings := addSettings(cmd)
	cmd.Flags().StringVar(&runID, "run", "", "the run ID of an earlier upgrade")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		s, latest, err := session.FindRun(ctx, *settings, args[0])
		if err != nil {
			return err
		}
		defer s.Close()
		way, err := wayBack(ctx, s, latest, runID)
		if err != nil {
			return err
		}
		if len(way.Upgrade.Steps) == 0 {
			return fmt.Errorf("there is nothing that refit can take back on %s, so it prints no file.\n%s", latest.Cluster, way.Account())
		}
		file, err := way.File()
		if err == nil {
			_, err = os.Stdout.Write(file)
		}
		return err
	}
	return cmd
}

// wayBack is from the run with that ID, or else from the last one that changed something.
func wayBack(ctx context.Context, s *session.Session, latest starter.Run, runID string) (revert.Way, error) {
	if latest.Open {
		return revert.Way{}, fmt.Errorf("an upgrade of %s is still open, so its changes are not all known. Wait for its end, or run: %s",
			latest.Cluster, s.Command("cancel", latest.Cluster))
	}
	runs, err := latest.AndEarlier(ctx, runID)
	if err != nil {
		return revert.Way{}, err
	}
	run, at, err := firstThatMatters(ctx, runs)
	switch {
	case err != nil:
		return revert.Way{}, err
	case at < 0 || (runID != "" && at > 0):
		return revert.Way{}, fmt.Errorf("there is nothing to take back on %s: %s changed a version or a release", latest.Cluster, noSuchRun(runID))
	case run.Report.Versions == nil:
		return revert.Way{}, fmt.Errorf("run %s has no record of the versions before it, since an older refit started it.\n"+
			"Write the file yourself, with revision and downgrade. This names the releases' revisions: %s --run %[1]s", run.Report.RunID, s.Command("report", run.Report.Cluster))
	}
	way := revert.From(run)
	if at > 0 {
		way.Review = append(way.Review, "Later runs are passed over, since they changed no version and no release.")
	}
	if runID != "" && runID != latest.RunID {
		way.Review = append(way.Review, "There are later runs. If one changed the same release or node, this file takes that change back too.")
	}
	// An upgrade that failed and was run again is spread over several runs. One that went the other way is no part of it.
	earlier, found, err := firstThatMatters(ctx, runs[at+1:])
	isPart := earlier.Report.Phase != spec.PhaseSucceeded && earlier.WentBack() == run.WentBack()
	if found >= 0 && (isPart || len(way.Upgrade.Steps) == 0) {
		way.Review = append(way.Review, fmt.Sprintf("An earlier run (%s) made changes too. For those, run: %s --run %s",
			earlier.Report.Phase, s.Command("revert", latest.Cluster), earlier.Report.RunID))
	}
	return way, err
}

func noSuchRun(runID string) string {
	if runID != "" {
		return "no step of run " + runID
	}
	return "none of the runs that Temporal still has"
}

// firstThatMatters returns -1 for its index if there is none. It stops at a run on another cluster of the same name.
func firstThatMatters(ctx context.Context, runs []starter.Run) (revert.Run, int, error) {
	cluster := ""
	for i, run := range runs {
		u, uid, err := run.Resolved(ctx)
		if err != nil || (cluster != "" && uid != "" && uid != cluster) {
			return revert.Run{}, -1, err
		}
		if uid == "" { // it never reached the cluster
			continue
		}
		cluster = uid
		report, err := run.Report(ctx)
		if err != nil {
			return revert.Run{}, -1, err
		}
		if ended := (revert.Run{Upgrade: u, Report: report}); ended.Matters() {
			return ended, i, nil
		}
	}
	return revert.Run{}, -1, nil
}
