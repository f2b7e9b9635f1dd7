// Package workflows is the runbook of an upgrade. It is deterministic and does no I/O.
//
//	Upgrade           resolve the input, lock, preflight, steps with their waits and questions, audit, unlock
//	├─ TerraformStep  plan, guard, apply, validate
//	├─ NodesStep      order, budget, canary
//	│  └─ Node        claim, hold, drain, upgrade, validate, release, await the workloads
//	├─ HelmStep       mark the good revisions, upgrade each, commit
//	├─ RunStep        mark the undo, run the command
//	└─ Notify         send one notification; it may outlive the run
//	Repair            settle what closed runs left behind
//
// Each one ends by settling its own marks, and those of its children.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// Registry is a worker or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(w any, options workflow.RegisterOptions)
}

// Register adds all of refit's workflows to r, as for a replay of your own histories.
// To run upgrades use package worker, which also has their activities.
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
