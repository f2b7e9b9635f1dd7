package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/session"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

const startTimeout = time.Minute

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Start an upgrade, or attach to the same one, and follow it",
		Long: `Start an upgrade and follow it. If the same one is running, attach to it; a different one is refused.

In local mode Ctrl-C cancels the upgrade and cleans up. Otherwise it only detaches.`,
		Example: "  refit run upgrade.yaml\n  TEMPORAL_ADDRESS=temporal:7233 refit run upgrade.yaml --output json",
		Args:    oneArgument,
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := runUpgrade(cmd.Context(), args[0], *settings, out)
		if err != nil && out.isJSON() {
			s.Phase, s.Message = spec.PhaseRefused, err.Error()
			_ = printJSON(s) // the error below says the same
		}
		if err != nil {
			return err
		}
		return exitFor(s.Phase)
	}
	return cmd
}

func runUpgrade(ctx context.Context, path string, settings session.Settings, out *output) (spec.Status, error) {
	u, dir, err := readUpgrade(path)
	notStarted := spec.Status{Cluster: u.Cluster}
	if err != nil {
		return notStarted, err
	}
	local, err := settings.IsLocal()
	if err != nil {
		return notStarted, err
	}
	var target *cluster.Cluster
	if local {
		u.Source.Dir = string(dir)
		// A wrong context is refused before any server is fetched or started.
		if target, err = cluster.Open(u.Cluster, settings.Kubeconfig, u.Cluster); err != nil {
			return notStarted, err
		}
	}
	interrupted, stop := interruption(ctx)
	defer stop()
	s, err := connect(interrupted, settings, local)
	if err != nil {
		return notStarted, err
	}
	defer s.Close()
	if interrupted.Err() != nil {
		return notStarted, errors.New("interrupted before the upgrade started")
	}
	// An interrupt must not leave it unknown whether the run has started.
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	run, err := starter.Start(starting, s.Client, u)
	if err != nil {
		return notStarted, err
	}
	if local && run.Attached {
		if err := sameCluster(starting, run, target); err != nil {
			return notStarted, err
		}
	}
	// The worker comes second, so that a refused command never works on another's run.
	if err := s.Serve(starting, u.Cluster); err != nil {
		if !run.Attached { // or the next worker would start what was refused here
			err = errors.Join(err, run.Terminate(starting))
		}
		return notStarted, err
	}
	return follow(ctx, interrupted, s, run, out), nil
}

// sameCluster tells apart clusters whose contexts have one name, as all of k3s's
// do. One that doesn't answer may be the right one in mid-upgrade, so it passes.
func sameCluster(ctx context.Context, run starter.Run, target *cluster.Cluster) error {
	pinned, err := run.ClusterUID(ctx)
	if err != nil || pinned == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if found, err := target.Identity(ctx); err == nil && string(found) != pinned {
		return fmt.Errorf("this upgrade is running on another cluster that is also called %s. Give this one a --state-dir of its own.\n"+
			"If that cluster is gone for good, run: refit cancel %[1]s --force", run.Cluster)
	}
	return nil
}
