// Package workflows is the runbook of an upgrade. It is deterministic and does no I/O. Each workflow
// ends by settling its own marks, and those of its children. docs/architecture.md has their tree.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// Registry is a replayer, or refit's own worker.
type Registry interface {
	RegisterWorkflowWithOptions(w any, options workflow.RegisterOptions)
}

// Register adds all of refit's workflows to r, as for a replay of your own histories.
// To run upgrades use package worker: a worker that lacks their activities can't even replay a roll.
func Register(r Registry) {
	r.RegisterWorkflowWithOptions(upgrade, workflow.RegisterOptions{Name: spec.WorkflowUpgrade})
	r.RegisterWorkflowWithOptions(terraformStep, workflow.RegisterOptions{Name: wire.WorkflowTerraformStep})
	r.RegisterWorkflowWithOptions(nodesStep, workflow.RegisterOptions{Name: wire.WorkflowNodesStep})
	r.RegisterWorkflowWithOptions(node, workflow.RegisterOptions{Name: wire.WorkflowNode})
	r.RegisterWorkflowWithOptions(helmStep, workflow.RegisterOptions{Name: wire.WorkflowHelmStep})
	r.RegisterWorkflowWithOptions(runStep, workflow.RegisterOptions{Name: wire.WorkflowRunStep})
	r.RegisterWorkflowWithOptions(notification, workflow.RegisterOptions{Name: wire.WorkflowNotify})
	r.RegisterWorkflowWithOptions(repair, workflow.RegisterOptions{Name: spec.WorkflowRepair})
}
