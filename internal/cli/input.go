package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

func inputCommand() *cobra.Command {
	var set []string
	cmd := &cobra.Command{
		Use:   "input FILE",
		Short: "Print an upgrade or a fleet as the JSON that temporal workflow start needs",
		Long: `Check an upgrade file or a fleet's file, and print it as one line of JSON: the input of its workflow.
The temporal command that starts it goes to standard error. Neither Temporal nor a cluster is contacted.`,
		Example: "  refit input upgrade.yaml >input.json\n  refit input fleet.yaml --set region=eu >input.json",
		Args:    oneArgument,
	}
	addSet(cmd, &set)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		start, err := workflowStartOf(args[0], set)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(text.InertJSON(os.Stdout), "%s\n", start.input); err != nil {
			return err
		}
		printError("Save that as input.json, and start it with:\n  " + start.command())
		return nil
	}
	return cmd
}

// workflowStart is what Temporal must be told to start a file.
type workflowStart struct {
	id, workflowType, taskQueue string
	input                       []byte
}

func workflowStartOf(path string, set []string) (workflowStart, error) {
	if isFleetFile(path) {
		f, err := readFleet(path, set)
		if err != nil {
			return workflowStart{}, err
		}
		input, err := specfile.EncodeFleet(f)
		return workflowStart{spec.FleetWorkflowID(f.Name), spec.WorkflowFleet, spec.FleetTaskQueue, input}, err
	}
	u, _, err := readUpgrade(path, set)
	if err != nil {
		return workflowStart{}, err
	}
	input, err := specfile.Encode(u)
	return workflowStart{spec.WorkflowID(u.Cluster), spec.WorkflowUpgrade, spec.TaskQueue(u.Cluster), input}, err
}

func (s workflowStart) command() string {
	return fmt.Sprintf("temporal workflow start --workflow-id %s --type %s --task-queue %s --input-file input.json", text.Shell(s.id), s.workflowType, text.Shell(s.taskQueue))
}
