package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/spec"
)

const updateTimeout = 30 * time.Second

// ErrNotTaken means that the run turned a verb down, and is as it was.
var ErrNotTaken = errors.New("not taken")

// Steer tells the run a verb, and returns its decision or ErrNotTaken. If no worker
// answers, the verb is left for the next one to judge, and the decision is nil.
func (r Run) Steer(ctx context.Context, verb spec.Verb, steer spec.Steer) (*spec.Decision, error) {
	// A query goes first: an update that was given up on may still reach a later
	// worker, and out of order with the signals that followed it.
	if _, err := query[spec.Status](ctx, r, r.WorkflowID, r.target()); err != nil {
		return nil, r.leave(ctx, verb, steer)
	}
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	var decision spec.Decision
	update, err := r.client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: r.WorkflowID, RunID: r.target(), UpdateName: string(verb), Args: []any{steer},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(ctx, &decision)
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() == spec.ErrorNotTaken {
		return nil, fmt.Errorf("%w: %s", ErrNotTaken, app.Message())
	}
	if err != nil {
		return nil, r.unsent(verb, err)
	}
	return &decision, nil
}

// Signal leaves a verb in the run's history. It doesn't learn whether the run takes it.
func (r Run) Signal(ctx context.Context, verb spec.Verb, steer spec.Steer) error {
	if err := r.client.SignalWorkflow(ctx, r.WorkflowID, r.target(), string(verb), steer); err != nil {
		return r.unsent(verb, err)
	}
	return nil
}

// leave is Signal, except for an answer that the history alone shows to be too late.
func (r Run) leave(ctx context.Context, verb spec.Verb, steer spec.Steer) error {
	if steer.ID != "" {
		messages, err := r.messages(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(messages, func(m message) bool { return m.steer.ID == steer.ID && (m.accepted || m.verb == verb) }) {
			return fmt.Errorf("%w: an answer to question %s has been sent already", ErrNotTaken, steer.ID)
		}
	}
	return r.Signal(ctx, verb, steer)
}

func (r Run) unsent(verb spec.Verb, err error) error {
	if notFound(err) {
		return fmt.Errorf("%w: the run has ended", ErrNotTaken)
	}
	return fmt.Errorf("sending %s to %s: %w. It may have arrived: look at the run's status", verb, r.WorkflowID, err)
}

// Cancel asks the run to stop and clean up. Follow shows when it has.
func (r Run) Cancel(ctx context.Context) error {
	return unlessClosed("cancelling", r.WorkflowID, r.client.CancelWorkflow(ctx, r.WorkflowID, r.target()))
}

// Terminate closes the run and its children with no cleanup of their own. Follow
// then has what they held repaired.
func (r Run) Terminate(ctx context.Context) error { return r.terminate(ctx, r.WorkflowID, r.RunID) }

func (r Run) terminate(ctx context.Context, workflowID, runID string) error {
	if err := unlessClosed("terminating", workflowID, r.client.TerminateWorkflow(ctx, workflowID, runID, "terminated by refit")); err != nil {
		return err
	}
	d, err := r.client.DescribeWorkflowExecution(ctx, workflowID, runID)
	if err != nil {
		return unlessClosed("describing", workflowID, err)
	}
	for _, child := range d.GetPendingChildren() {
		if !r.isStep(child.GetWorkflowId()) { // a notification, which nothing would send again
			continue
		}
		if err := r.terminate(ctx, child.GetWorkflowId(), ""); err != nil {
			return err
		}
	}
	return nil
}

func unlessClosed(doing, workflowID string, err error) error {
	if err != nil && !notFound(err) {
		return fmt.Errorf("%s %s: %w", doing, workflowID, err)
	}
	return nil
}
