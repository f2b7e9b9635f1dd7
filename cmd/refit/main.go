// Command refit runs a whole Kubernetes upgrade as one Temporal workflow.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/worker"
)

// exitCode ends a command that has already said why.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitRefused     exitCode = 2
	exitNeedsPerson exitCode = 3
	exitSkipped     exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprint("exit ", int(c)) }

func exitFor(s spec.Status) error {
	switch s.Phase {
	case spec.PhaseSucceeded:
		if len(s.Skipped) > 0 {
			return exitSkipped
		}
		return nil
	case spec.PhaseRefused:
		return exitRefused
	case spec.PhaseFailed, spec.PhaseCancelled, spec.PhaseTerminated:
		return exitFailed
	default: // a run that hasn't ended has not been cleaned up either
		return exitNeedsPerson
	}
}

func main() {
	worker.ServeRunner()
	// A closed pipe, as after `| head`, must not kill a worker in mid-upgrade.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	err := rootCommand().Execute()
	if code, said := errors.AsType[exitCode](err); said {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "refit:", err)
		os.Exit(int(exitRefused))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "refit",
		Short: "Run a whole Kubernetes upgrade: Terraform, nodes and Helm releases",
		Long: `refit runs a whole Kubernetes upgrade as one Temporal workflow. However a run ends, nothing stays held.

Temporal's settings are those of the temporal CLI, such as TEMPORAL_ADDRESS. With none, refit is local:
it starts its own Temporal and worker, and after a crash the same command resumes.

Exit codes: 0 done; 1 failed or cancelled, and cleaned up; 2 refused before any change; 3 a person is needed;
4 done, with skipped work.`,
		Example: `  refit init                # writes upgrade.yaml
  refit plan upgrade.yaml   # changes nothing
  refit run upgrade.yaml
  refit status prod-eu      # from another terminal`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w. See: %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(initCommand(), planCommand(), runCommand(), statusCommand(), cancelCommand(), repairCommand(), guardCommand(), workerCommand(), webhookCommand(), versionCommand())
	root.AddCommand(append(steerCommands(), reportCommand(), schemaCommand())...)
	addVersionFlag(root)
	addCompletion(root)
	groupCommands(root)
	return root
}
