// Package workflows is the runbook of an upgrade. It is deterministic and does no I/O. Each workflow
// ends by settling its own marks, and those of its children. docs/architecture.md has their tree.
//
// Start with upgrade.go, step.go and node.go. Each kind of step has a row in step_kinds.go.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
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
	for _, kind := range stepKinds {
		if kind.workflow != "" {
			r.RegisterWorkflowWithOptions(kind.execute, workflow.RegisterOptions{Name: kind.workflow})
		}
	}
	r.RegisterWorkflowWithOptions(node, workflow.RegisterOptions{Name: contract.WorkflowNode})
	r.RegisterWorkflowWithOptions(fleet, workflow.RegisterOptions{Name: spec.WorkflowFleet})
	r.RegisterWorkflowWithOptions(waveSoak, workflow.RegisterOptions{Name: contract.WorkflowWaveSoak})
	r.RegisterWorkflowWithOptions(notification, workflow.RegisterOptions{Name: contract.WorkflowNotify})
	r.RegisterWorkflowWithOptions(repair, workflow.RegisterOptions{Name: spec.WorkflowRepair})
}
