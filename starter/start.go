// Package starter starts, follows and steers upgrades through a Temporal client.
package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// A workflow task that a frozen worker took is given to another after this long.
const workflowTaskTimeout = 5 * time.Second

var (
	// ErrBusy means that a different upgrade is running on the cluster.
	ErrBusy = errors.New("a different upgrade is running")
	// ErrNoRun means that Temporal knows of no upgrade of the cluster.
	ErrNoRun = errors.New("no upgrade was found")
)

// Run is one run of the Upgrade workflow.
type Run struct {
	Cluster, WorkflowID, RunID string
	// Attached is true if Start found the run already going.
	Attached bool
	// Open is true if the run had not ended when it was found.
	Open bool

	client client.Client
}

// Start starts the upgrade, or attaches if the same one is running. If a
// different one is, the error is ErrBusy.
func Start(ctx context.Context, c client.Client, u spec.Upgrade) (Run, error) {
	input, err := spec.Encode(u)
	if err != nil {
		return Run{}, err
	}
	run := Run{Cluster: u.Cluster, WorkflowID: spec.WorkflowID(u.Cluster), Open: true, client: c}
	run.RunID, run.Attached, err = startOrJoin(ctx, c, run.WorkflowID, u.Cluster, spec.WorkflowUpgrade, json.RawMessage(input))
	if err != nil {
		return Run{}, fmt.Errorf("starting the upgrade of %s: %w", u.Cluster, err)
	}
	if !run.Attached {
		return run, nil
	}
	running, err := run.input(ctx)
	if err != nil {
		return Run{}, fmt.Errorf("reading the upgrade that is running on %s: %w", u.Cluster, err)
	}
	if !bytes.Equal(running, input) {
		return Run{}, fmt.Errorf("%w on %s: workflow %s, run %s.\nWatch it with: refit status %s\nOr end it with: refit cancel %[5]s",
			ErrBusy, u.Cluster, run.WorkflowID, run.RunID, u.Cluster)
	}
	return run, nil
}

// startOrJoin sets no timeout on the workflow: one would end it with no cleanup.
func startOrJoin(ctx context.Context, c client.Client, id, cluster, workflow string, input any) (runID string, joined bool, err error) {
	started, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: spec.TaskQueue(cluster), WorkflowTaskTimeout: workflowTaskTimeout,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, workflow, input)
	if running, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); ok {
		return running.RunId, true, nil
	}
	if err != nil {
		return "", false, err
	}
	return started.GetRunID(), false, nil
}

// input returns the run's input as Encode writes it, or nothing if it isn't valid.
func (r Run) input(ctx context.Context) ([]byte, error) {
	first := r.client.GetWorkflowHistory(ctx, r.WorkflowID, r.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !first.HasNext() {
		return nil, errors.New("its history is empty")
	}
	event, err := first.Next()
	if err != nil {
		return nil, err
	}
	var raw json.RawMessage
	if err := converter.GetDefaultDataConverter().FromPayloads(event.GetWorkflowExecutionStartedEventAttributes().GetInput(), &raw); err != nil {
		return nil, err
	}
	if u, err := spec.Decode(raw); err == nil {
		return spec.Encode(u)
	}
	return nil, nil
}

// ClusterUID returns the UID of the kube-system namespace that the run is pinned
// to, or "" if it hasn't reached its cluster yet. It needs no worker.
func (r Run) ClusterUID(ctx context.Context) (string, error) {
	events := r.client.GetWorkflowHistory(ctx, r.WorkflowID, r.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return "", fmt.Errorf("reading the history of %s: %w", r.WorkflowID, err)
		}
		if first := event.GetActivityTaskCompletedEventAttributes(); first != nil {
			var resolved wire.Run
			err := converter.GetDefaultDataConverter().FromPayloads(first.GetResult(), &resolved)
			return string(resolved.Identity), err
		}
	}
	return "", nil
}
