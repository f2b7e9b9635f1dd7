package workflows

import (
	"errors"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// A fleet keeps the first few causes at length, and the start of the others. Each cluster's own run has the whole.
const longCauses, longCause, shortCause = 20, 4 << 10, 200

// takeTurn upgrades one cluster, unless an earlier run has.
func (f *fleetRun) takeTurn(ctx workflow.Context, m *member) {
	if m.Earlier {
		return
	}
	if err := f.startRun(ctx, m); err != nil || m.run == nil {
		f.notStarted(m, judge(ctx, err).beforeAnyChange())
		f.stopping = true
		return
	}
	f.passOnSteering(ctx, m)
	ended := awaitRun(uncancellable(ctx), m)
	ended.Message = f.cause(ended.Message)
	*m.ClusterStatus = ended
	f.stopping = f.stopping || m.State != spec.ClusterSucceeded
}

// startRun waits until the cluster may start. It starts nothing once the fleet is stopping.
func (f *fleetRun) startRun(ctx workflow.Context, m *member) error {
	mustWait := func() bool { return f.isHeld() || len(f.inDoubt()) > 0 }
	heldBack := func() bool { return f.stopping || mustWait() }
	for m.run == nil {
		if err := m.rest(ctx, func() bool { return f.stopping || !mustWait() }); err != nil || f.stopping {
			return err
		}
		var look contract.ClusterLook
		err := unless(ctx, heldBack, func(ctx workflow.Context) (err error) {
			look, err = lookWhenFree(ctx, m, contract.PrepareTurn, f.inputOf(m))
			return err
		})
		if err == nil && look.Input != nil && !heldBack() {
			err = f.startChild(ctx, m, look)
		}
		if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return err
		}
	}
	return nil
}

func (f *fleetRun) startChild(ctx workflow.Context, m *member, look contract.ClusterLook) error {
	memo := contract.UpgradeMemo(f.DemandsOf(m.Name))
	memo[contract.MemoMember] = contract.Member{Fleet: f.file.Name, Campaign: f.Campaign.ID, Digest: m.check.Digest}
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: spec.WorkflowID(m.Name), TaskQueue: spec.TaskQueue(m.Name), Memo: memo,
		StaticSummary:         markdown.UpgradeSummary(m.Name, m.To),
		WorkflowTaskTimeout:   memberTaskTimeout,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		// So it cleans up even if the fleet is terminated.
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL, WaitForCancellation: true,
	}), spec.WorkflowUpgrade, look.Input)
	var started workflow.Execution
	if err := child.GetChildWorkflowExecution().Get(uncancellable(ctx), &started); err != nil {
		return err
	}
	m.run, m.RunID, m.StartedAt, m.State, m.Message = child, started.RunID, workflow.Now(ctx).UTC(), spec.ClusterRunning, ""
	return nil
}

// awaitRun returns the cluster as its run has left it. One that was terminated is first seen through its repair.
func awaitRun(ctx workflow.Context, m *member) spec.ClusterStatus {
	if status := resultOf[spec.Status](ctx, m.run); status.Phase != "" {
		return m.Ended(status)
	}
	m.run, m.resting, m.question, m.State, m.Message = nil, false, nil, spec.ClusterRunning, "its run was terminated, and what that held is being repaired"
	ended, err := callWith(ctx, workflow.ActivityOptions{Summary: m.Name, TaskQueue: spec.TaskQueue(m.Name)}, contract.AwaitRepair, *m.ClusterStatus)
	if err != nil {
		ended = *m.ClusterStatus
		ended.State, ended.Message = spec.ClusterNeedsPerson, "its run was terminated, and may hold something: "+judge(ctx, err).message
	}
	return ended
}

// resultOf waits for a child, and returns the result that it closed with or that rides on its error. One that was terminated has none.
func resultOf[R spec.Status | contract.WaveSoaked](ctx workflow.Context, child workflow.Future) (result R) {
	var app *temporal.ApplicationError
	var cancelled *temporal.CanceledError
	if err := child.Get(ctx, &result); errors.As(err, &app) {
		_ = app.Details(&result)
	} else if errors.As(err, &cancelled) {
		_ = cancelled.Details(&result)
	}
	return result
}

// notStarted ends the check or the turn of a cluster that has had no run.
func (f *fleetRun) notStarted(m *member, end ending) {
	m.State, m.Message = spec.ClusterPending, ""
	switch end.severity {
	case succeeded, cancelled:
	case needsPerson:
		m.Message, m.State = f.cause(end.message), spec.ClusterNeedsPerson
	case refused, failed:
		m.Message, m.State = f.cause(end.message), spec.ClusterRefused
	}
}

// cause cuts a cluster's message down to what the fleet keeps of it.
func (f *fleetRun) cause(message string) string {
	if message == "" {
		return ""
	}
	if f.Causes++; f.Causes > longCauses {
		return text.Clip(message, shortCause)
	}
	return text.Clip(message, longCause)
}
