package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/logging"
	"github.com/refit-project/refit/internal/session"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// output is the --output flag.
type output string

func addOutput(cmd *cobra.Command) *output {
	o := output("text")
	cmd.Flags().VarP(&o, "output", "o", "text or json")
	return &o
}

func (o *output) String() string { return string(*o) }
func (o *output) Type() string   { return "format" }
func (o *output) isJSON() bool   { return *o == "json" }

func (o *output) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("use text or json")
	}
	*o = output(value)
	return nil
}

func printJSON[T spec.Status | spec.Plan | spec.Repaired | buildInfo](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// oneArgument is cobra.ExactArgs(1) with a message that names the argument.
func oneArgument(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one argument, and got %d. Usage: %s", cmd.Name(), len(args), cmd.UseLine())
	}
	return nil
}

func addKubeconfig(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "kubeconfig", "", "kubeconfig file (default: where kubectl looks)")
}

func addStateDir(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "state-dir", session.DefaultStateDir(), "folder that must last through a restart")
}

func addSettings(cmd *cobra.Command) *session.Settings {
	var s session.Settings
	cmd.Flags().BoolVar(&s.Local, "local", false, "use refit's own Temporal and worker, even in CI")
	addKubeconfig(cmd, &s.Kubeconfig)
	addStateDir(cmd, &s.StateDir)
	return &s
}

func connect(ctx context.Context, settings session.Settings, local bool) (*session.Session, error) {
	if local {
		return session.Local(ctx, settings, os.Stderr)
	}
	return session.Remote(ctx, logging.New(os.Stderr, zap.ErrorLevel), false)
}

// findRun connects and finds the cluster's run. The caller closes the session.
func findRun(ctx context.Context, settings session.Settings, cluster string) (*session.Session, starter.Run, error) {
	local, err := settings.IsLocal()
	if err != nil {
		return nil, starter.Run{}, err
	}
	if local && !settings.HasLocalRuns() {
		return nil, starter.Run{}, fmt.Errorf("%w in the state folder %s. Pass the run's --state-dir, or set TEMPORAL_ADDRESS", starter.ErrNoRun, settings.StateDir)
	}
	s, err := connect(ctx, settings, local)
	if err != nil {
		return nil, starter.Run{}, err
	}
	run, err := starter.Find(ctx, s.Client, cluster)
	if err != nil {
		s.Close()
		return nil, run, err
	}
	return s, run, nil
}
