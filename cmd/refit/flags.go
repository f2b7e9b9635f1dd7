package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/schema"
	"github.com/refit-project/refit/internal/session"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// output is the --output flag.
type output struct {
	format  string
	choices []string
}

func addOutput(cmd *cobra.Command, more ...string) *output {
	o := &output{format: "text", choices: slices.Concat([]string{"text"}, more, []string{"json"})}
	cmd.Flags().VarP(o, "output", "o", o.usage())
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }
func (o *output) isJSON() bool   { return o.format == "json" }
func (o *output) usage() string  { return strings.Join(o.choices[:len(o.choices)-1], ", ") + " or json" }

func (o *output) Set(value string) error {
	if !slices.Contains(o.choices, value) {
		return errors.New("use " + o.usage())
	}
	o.format = value
	return nil
}

// addProfile adds --profile, which takes effect as it is parsed.
func addProfile(cmd *cobra.Command, name *string) {
	cmd.Flags().Func("profile", "`name` of a profile in the temporal CLI's config file (default: $TEMPORAL_PROFILE)", func(value string) error {
		*name = value
		return session.UseProfile(value)
	})
}

func printJSON[T spec.Status | []spec.Status | spec.Plan | spec.Repaired | spec.ReleaseRepair | spec.Report | spec.GuardResult | steered | drafted | buildInfo | *schema.Schema](value T) error {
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
	cmd.Flags().StringVar(path, "kubeconfig", "", "kubeconfig `file` (default: where kubectl looks)")
}

func addStateDir(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "state-dir", session.DefaultStateDir(), "`folder` that must last through a restart")
}

func addSettings(cmd *cobra.Command) *session.Settings {
	var s session.Settings
	cmd.Flags().BoolVar(&s.Local, "local", false, "use refit's own Temporal and worker, even in CI")
	addKubeconfig(cmd, &s.Kubeconfig)
	addStateDir(cmd, &s.StateDir)
	addProfile(cmd, &s.Profile)
	return &s
}

func connect(ctx context.Context, settings session.Settings, local bool) (*session.Session, error) {
	return session.Open(ctx, settings, local, os.Stderr)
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
	run.Local = local
	return s, run, nil
}

func notRunning(s *session.Session, cluster string) error {
	return fmt.Errorf("no upgrade is running on %s. See how the last one ended with: %s", cluster, s.Command("status", cluster))
}
