package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap/zapcore"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/cli/draft"
	"github.com/refit-project/refit/internal/cli/schema"
	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/spec"
)

// addProfile adds --profile, which takes effect as it is parsed.
func addProfile(cmd *cobra.Command, name *string) {
	cmd.Flags().Func("profile", "`name` of a profile in the temporal CLI's config file (default: $TEMPORAL_PROFILE)", func(value string) error {
		*name = value
		return session.UseProfile(value)
	})
}

var oneArgument = arguments(1, "one argument")

// arguments takes at most one, and has a message that shows the usage.
func arguments(least int, inWords string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > 1 {
			return fmt.Errorf("%s takes %s, and got %d. Usage: %s", cmd.Name(), inWords, len(args), cmd.UseLine())
		}
		return nil
	}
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

func addBy(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", session.User(), "who decides, for the report")
}

func addLogLevel(cmd *cobra.Command, level *string) {
	cmd.Flags().StringVar(level, "log-level", "info", "debug, info, warn or error")
}

func parseLogLevel(level string) (zapcore.Level, error) {
	threshold, err := zapcore.ParseLevel(level)
	if err != nil {
		return 0, fmt.Errorf("--log-level %s: use debug, info, warn or error", level)
	}
	return threshold, nil
}

// listen opens the address of --listen.
func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: %w. Give a free HOST:PORT", address, err)
	}
	return listener, nil
}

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

func (o *output) Type() string { return "format" }

func (o *output) isJSON() bool { return o.format == "json" }

func (o *output) usage() string { return strings.Join(o.choices[:len(o.choices)-1], ", ") + " or json" }

func (o *output) Set(value string) error {
	if !slices.Contains(o.choices, value) {
		return errors.New("use " + o.usage())
	}
	o.format = value
	return nil
}

// progress is where all but the result goes.
func (o *output) progress() *os.File {
	if o.isJSON() {
		return os.Stderr
	}
	return os.Stdout
}

// document is each type that a command prints as JSON.
type document interface {
	spec.Status | []spec.Status | spec.Plan | spec.FleetPlan | spec.Repaired | spec.ReleaseRepair | spec.Report | spec.GuardResult |
		spec.FleetStatus | spec.FleetReport | []spec.PastRun | steered | draft.Result | buildInfo | *schema.Schema
}

// show prints a command's result: the value if JSON was asked for, and otherwise the page.
func show[T document](out *output, value T, page string) error {
	if out.isJSON() {
		return printJSON(value)
	}
	_, err := fmt.Print(text.Inert(page))
	return err
}

// printError prints a line on standard error that may quote others, as any error may.
func printError(words ...any) { fmt.Fprint(os.Stderr, text.Inert(fmt.Sprintln(words...))) }

func printJSON[T document](value T) error {
	encoder := json.NewEncoder(text.InertJSON(os.Stdout))
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
