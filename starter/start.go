// Package starter starts, follows and steers upgrades through a Temporal client,
// which must use the default data converter.
package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// A workflow task that a frozen worker took is given to another after this long.
const workflowTaskTimeout = 5 * time.Second

var (
	// ErrBusy means that a different upgrade is running on the cluster.
	ErrBusy = errors.New("a different upgrade is running")
	// ErrMayHaveStarted means that Temporal didn't say whether it took the request.
	ErrMayHaveStarted = errors.New("it may have started")
	// ErrNoRun means that Temporal knows of no upgrade of the cluster.
	ErrNoRun = errors.New("no upgrade was found")
)

// Run is one run of the Upgrade workflow. Only one that this package has returned can be used.
type Run struct {
	Cluster, WorkflowID, RunID string
	// Attached is true if Start found the run already going.
	Attached bool
	// Open is true if the run had not ended when it was found.
	Open bool
	// Local makes advice fit local mode, where refit run is the worker.
	Local bool

	client client.Client
	// isFleet is true of a Fleet's Run.
	isFleet bool
	// patience replaces queryTimeout.
	patience time.Duration
}

// Start starts the upgrade, or attaches if the same one is running. If a
// different one is, the error is ErrBusy.
func Start(ctx context.Context, c client.Client, u spec.Upgrade) (Run, error) {
	return StartWith(ctx, c, u, spec.SourceDemands{})
}

// StartWith is Start with demands on the files of a new run.
func StartWith(ctx context.Context, c client.Client, u spec.Upgrade, demands spec.SourceDemands) (Run, error) {
	input, err := specfile.Encode(u)
	if err != nil {
		return Run{}, err
	}
	run := Run{Cluster: u.Cluster, WorkflowID: spec.WorkflowID(u.Cluster), Open: true, client: c}
	run.RunID, run.Attached, err = startOrJoin(ctx, c, run.WorkflowID, spec.TaskQueue(u.Cluster), spec.WorkflowUpgrade, markdown.UpgradeSummary(u.Cluster, u.Version), contract.UpgradeMemo(demands), json.RawMessage(input))
	if err != nil && turnedDown(err) {
		return Run{}, fmt.Errorf("starting the upgrade of %s: %w", u.Cluster, err)
	} else if err != nil {
		return Run{}, fmt.Errorf("starting the upgrade of %s: %w; %w", u.Cluster, err, ErrMayHaveStarted)
	}
	if !run.Attached {
		return run, nil
	}
	same, err := run.Is(ctx, u)
	if err != nil {
		return Run{}, err
	}
	if !same {
		return Run{}, fmt.Errorf("%w on %s: workflow %s, run %s.\nWatch it with: %s\nOr end it with: %s",
			ErrBusy, u.Cluster, run.WorkflowID, run.RunID, run.command("status"), run.command("cancel"))
	}
	return run, nil
}

// Attach is Start for an upgrade that may not be started, and sends nothing of it to Temporal. It
// returns the cluster's open run if that is the same upgrade, as one of an older release may be.
func Attach(ctx context.Context, c client.Client, u spec.Upgrade) (run Run, found bool, err error) {
	run, err = Find(ctx, c, u.Cluster)
	if errors.Is(err, ErrNoRun) {
		return Run{}, false, nil
	}
	if err != nil || !run.Open {
		return Run{}, false, err
	}
	run.Attached = true
	found, err = run.Is(ctx, u)
	return run, found, err
}

func turnedDown(err error) bool {
	final := []codes.Code{codes.InvalidArgument, codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.FailedPrecondition}
	return slices.Contains(final, serviceerror.ToStatus(err).Code())
}

// startOrJoin sets no timeout on the workflow: one would end it with no cleanup.
func startOrJoin[I json.RawMessage | spec.Repair](ctx context.Context, c client.Client, id, taskQueue, workflow, summary string, memo map[string]any, input I) (runID string, joined bool, err error) {
	started, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: taskQueue, WorkflowTaskTimeout: workflowTaskTimeout,
		WorkflowExecutionErrorWhenAlreadyStarted: true, StaticSummary: summary,
		Memo: memo,
	}, workflow, input)
	if running, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); ok {
		return running.RunId, true, nil
	}
	if err != nil {
		return "", false, err
	}
	return started.GetRunID(), false, nil
}

// target is the run ID to which messages go. A fleet's is left open, since it continues as new.
func (r Run) target() string {
	if r.isFleet {
		return ""
	}
	return r.RunID
}

func (r Run) taskQueue() string {
	if r.isFleet {
		return spec.FleetTaskQueue
	}
	return spec.TaskQueue(r.Cluster)
}

// command is a refit command that acts on the run's cluster.
func (r Run) command(verb string) string { return "refit " + verb + " " + text.Shell(r.Cluster) }
