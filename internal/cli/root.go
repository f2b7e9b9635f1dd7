// Package cli is the refit command, with one file for each verb.
package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Run carries out the command line, and returns the exit code.
func Run() int {
	// A closed pipe, as after `| head`, must not kill a worker in mid-upgrade.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	neverCrashWithTwo()
	return int(execute(rootCommand()))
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
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Upgrade:", changesNothing(initCommand()), changesNothing(planCommand()), runCommand(), changesNothing(revertCommand()))
	group("Watch and recover:", changesNothing(statusCommand()), changesNothing(reportCommand()), changesNothing(uiCommand()), cancelCommand(), repairCommand())
	group("Look back:", changesNothing(historyCommand()), changesNothing(logsCommand()))
	group("Steer:", steerCommands()...)
	group("Serve:", workerCommand(), webhookCommand(), wardenCommand())
	root.AddCommand(changesNothing(guardCommand()), changesNothing(inputCommand()), changesNothing(schemaCommand()), changesNothing(versionCommand()))
	addVersionFlag(root)
	addCompletion(root)
	return root
}
