package workflows

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// step is what the workflows of all steps share.
type step struct {
	wire.Step
	result wire.Result
	// active is what the step is working on, for its status query.
	active []spec.Work
}

// run marks the step, does its work, and settles it however that ends.
func (s *step) run(ctx workflow.Context, work func(wire.Opened) error) (wire.Result, error) {
	err := workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.StepStatus, error) {
		return spec.StepStatus{Name: s.Spec.Name, Kind: s.Spec.Kind(), State: spec.StepRunning, Summary: s.result.Summary, Active: s.active}, nil
	})
	if err != nil {
		return s.result, err
	}
	s.workOn(ctx, "")
	opened, err := call[wire.Opened](ctx, wire.OpenStep, s.Spec.Name, s.Step)
	if err == nil && opened.Past {
		return wire.Result{Skipped: true, Summary: "the cluster is past " + s.Spec.Version}, nil
	}
	if err == nil {
		err = work(opened)
	}
	if workflow.IsContinueAsNewError(err) {
		return s.result, err
	}
	end := judge(ctx, err)

	s.workOn(ctx, "")
	summary := s.result.Summary
	if cause, _, _ := strings.Cut(end.message, "\n"); cause != "" { // the cleanup may take long
		s.result.Summary = "stopping: " + strings.TrimSuffix(cause, ":")
	}
	end = end.settled(settle.Run(cleanup(ctx), s.Run), &s.result.Notes)
	s.result.Summary = summary
	return closeWith(end, s.result)
}

// workOn shows the step's own activities under the name of object.
func (s *step) workOn(ctx workflow.Context, object string) {
	s.active = []spec.Work{{Object: object, WorkflowID: workflow.GetInfo(ctx).WorkflowExecution.ID}}
}

// report tells the run the step's summary. It doesn't matter if that is lost.
func (s *step) report(ctx workflow.Context) {
	workflow.SignalExternalWorkflow(ctx, s.Owner.WorkflowID, s.Owner.RunID, wire.SignalProgress, wire.Progress{Seq: s.Seq, Summary: s.result.Summary})
}
