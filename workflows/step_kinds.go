package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// stepKinds has a row for each of spec.StepKinds but eachMinor, which is gone before a run starts.
var stepKinds = map[string]stepKind{
	"terraform": {workflow: contract.WorkflowTerraformStep, work: applyTerraform},
	"nodes":     {workflow: contract.WorkflowNodesStep, work: rollNodes},
	"snapshot":  {workflow: contract.WorkflowSnapshotStep, work: takeSnapshot},
	"helm":      {workflow: contract.WorkflowHelmStep, work: upgradeReleases, commits: true},
	"run":       {workflow: contract.WorkflowRunStep, work: runCommand},
	"approval":  {inRun: awaitApproval},
	"soak":      {inRun: soak},
}

// stepKind is how one kind of step is run.
type stepKind struct {
	// workflow names the step's child workflow. Histories store that name.
	workflow string
	// work is all that the child does between marking the step, and checking and settling it.
	work func(workflow.Context, *step, contract.Opened) error
	// commits is true for work that a settle rolls back until it is committed. It runs the step's checks itself, before that.
	commits bool
	// inRun takes the place of the others, for a step that only waits. It runs in the Upgrade workflow.
	inRun func(workflow.Context, *stepRun) error
}

func kindOf(step spec.Step) stepKind { return stepKinds[step.Kind()] }
