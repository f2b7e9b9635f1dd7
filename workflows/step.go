package workflows

import (
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/spec"
)

// step is the state that the workflows of all steps share.
type step struct {
	contract.StepInput
	result contract.Result
	// active is what the step is working on, for its status query.
	active []spec.Work
	// expectedEnd is zero unless the step can tell.
	expectedEnd time.Time
	// upgraded has the releases that this start of the step has changed, and that its settle may yet roll back.
	upgraded []spec.ReleaseChange
}

// start starts execute as a child.
func (k stepKind) start(ctx workflow.Context, in contract.StepInput, earlier contract.Result) workflow.ChildWorkflowFuture {
	return workflow.ExecuteChildWorkflow(ctx, k.workflow, in, earlier)
}

// execute is the workflow of a step. It marks the step, does its work and checks that, and settles
// the step however it ends. It carries on from the result of the step's earlier starts.
func (k stepKind) execute(ctx workflow.Context, in contract.StepInput, earlier contract.Result) (contract.Result, error) {
	s := &step{StepInput: in, result: earlier}
	if err := s.serveStatus(ctx); err != nil {
		return s.result, err
	}
	ctx = withTimesheet(ctx, &s.result.Time)

	opened, err := call(ctx, contract.OpenStep, in.Spec.Name, in)
	if err == nil && opened.Past {
		return skippedAsPast(in.Spec, s.result), nil
	}
	// A roll yields by itself, since it may have turns to take over first.
	if err == nil && (in.Spec.Nodes != nil || !s.yields(ctx)) {
		err = k.work(ctx, s, opened)
	}
	if err == nil && !s.unfinished() && !k.commits {
		err = s.checks(ctx)
	}
	if workflow.IsContinueAsNewError(err) {
		return s.result, err
	}
	if isInterrupted(err) {
		s.result.Roll.Yielded, err = true, nil
	}

	end := s.cleanUp(ctx, judge(ctx, err), k.commits && s.unfinished())
	return closeWith(end, s.result)
}

// cleanUp settles the step. Uncommitted says that this may roll work back although nothing has failed.
func (s *step) cleanUp(ctx workflow.Context, end ending, uncommitted bool) ending {
	s.workOn(ctx, "")
	s.warnFleet(ctx, end)
	s.expectedEnd = time.Time{}
	summary := s.result.Summary
	if cause, _, _ := strings.Cut(end.message, "\n"); cause != "" { // the cleanup may take long
		s.result.Summary = "stopping: " + strings.TrimSuffix(cause, ":")
	}
	report := settle.Run(cleanup(ctx), s.Run)
	s.recordSettled(report)
	end = end.settled(report, &s.result.Undone, &s.result.Notes)
	if !end.ok() {
		s.accountFor(report)
	} else if uncommitted {
		addNotes(&s.result.Undone, report.Undone)
		addNotes(&s.result.Notes, report.Stays)
		s.accountFor(report)
	}
	s.result.Summary, s.active = summary, nil
	return end
}

// accountFor lists what a step that didn't finish leaves changed, as far as that is known.
func (s *step) accountFor(report settle.Report) {
	result, changes := &s.result, s.Spec.Changes()
	addNotes(&result.Changes, report.Stays)
	listed := len(result.Changes)+len(result.Roll.Upgraded) > 0
	switch {
	case listed:
	case len(report.Problems)+len(report.Held) > 0 || (changes == spec.ChangesAnything && result.Changed):
		result.Changes = []string{"it was stopped part-way, and what it had changed by then stays"}
	case changes == spec.ChangesNodes && result.Changed && len(result.Undone)+len(result.Notes) > 0:
		result.Changes = []string{"no node was finished, but evictions, hooks and commands up to then are not undone"}
	case changes == spec.ChangesReleases && len(report.Notes) > 0:
		result.Changes = []string{"its rollback did not undo everything: see the notes"}
	}
	result.Changed = result.Changed || len(result.Changes)+len(report.Undone) > 0
}

// yields reports whether the step has been asked to start nothing new. If so, the run starts it again later.
func (s *step) yields(ctx workflow.Context) bool {
	s.result.Roll.Yielded = workflow.GetSignalChannel(ctx, contract.SignalYield).ReceiveAsync(nil)
	return s.result.Roll.Yielded
}

// unfinished reports whether the step has returned early, to be started again.
func (s *step) unfinished() bool { return s.result.Roll.Yielded || s.result.Ask != nil }

func skippedAsPast(step spec.Step, result contract.Result) contract.Result {
	result.Skipped, result.Summary = true, "the cluster is past "+step.Version
	return result
}

// serveStatus answers the status query, and keeps the Web UI's details up to date.
func (s *step) serveStatus(ctx workflow.Context) error {
	s.workOn(ctx, "")
	showDetails(ctx, func() string { return stepDetails(s.status()) })
	return workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.StepStatus, error) { return s.status(), nil })
}

func (s *step) status() spec.StepStatus {
	return spec.StepStatus{Name: s.Spec.Name, Kind: s.Spec.Kind(), State: spec.StepRunning, Summary: s.result.Summary, ExpectedEnd: s.expectedEnd, Active: s.active}
}

// workOn shows the step's own activities under the name of object.
func (s *step) workOn(ctx workflow.Context, object string) {
	s.active = []spec.Work{{Object: object, WorkflowID: workflow.GetInfo(ctx).WorkflowExecution.ID}}
}

// report sets the step's summary, and tells the run. It doesn't matter if that is lost.
func (s *step) report(ctx workflow.Context, summary string) {
	s.result.Summary = summary
	progress := contract.Progress{Seq: s.Seq, Summary: summary, ExpectedEnd: s.expectedEnd}
	workflow.SignalExternalWorkflow(ctx, s.Owner.WorkflowID, s.Owner.RunID, progress.SignalName(), progress)
}
