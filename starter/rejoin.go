package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/spec"
)

const (
	// signalWillReturn is only a record in the history. The workflow doesn't read it.
	signalWillReturn = "willReturn"
	// A pipeline's own run is looked for among this many, since others may have come after it.
	rejoinAmong = 10
)

// Caller is who runs a command. It is zero for a script that nothing identifies.
type Caller struct {
	// Pipeline is the same for all jobs of one run of a pipeline.
	Pipeline string `json:"pipeline,omitempty"`
	// Person is the user at a terminal.
	Person string `json:"person,omitempty"`
}

// Visit is one command that asks for an upgrade.
type Visit struct {
	Caller
	// Leaves is set if the command exits once the run waits, as the first one of a pipeline does.
	Leaves bool `json:"leaves,omitempty"`
	// Files are the digests of the caller's files. FilesUnknown is set if nothing would show that the run's are others.
	Files        map[string]string `json:"-"`
	FilesUnknown bool              `json:"-"`
}

// claim is a command's right to the outcome of a run that has ended.
type claim int

const (
	noClaim claim = iota
	// ownClaim is that of the caller who left the run.
	ownClaim
	// sharedClaim is that of a script that can't be told from the one that left it.
	sharedClaim
)

func (v Visit) claimAfter(earlier []Visit) claim {
	switch {
	case v.Person != "" && v.Leaves && v.FilesUnknown: // unlike a pipeline, a person comes back with new commits
		return noClaim
	case v.Caller != Caller{} && slices.ContainsFunc(earlier, func(e Visit) bool { return e.Caller == v.Caller }):
		return ownClaim
	case v.Person != "", v.Leaves && v.FilesUnknown:
		return noClaim
	}
	isNextPipeline := v.Leaves && v.Pipeline != ""
	if slices.ContainsFunc(earlier, func(e Visit) bool { return e.Leaves && (!isNextPipeline || e.Caller == Caller{}) }) {
		return sharedClaim
	}
	return noClaim
}

// PromiseReturn records a caller who may come back for the run's outcome: one that leaves, or a pipeline, whose job may be repeated.
func (r Run) PromiseReturn(ctx context.Context, v Visit) error {
	if !v.Leaves && v.Pipeline == "" {
		return nil
	}
	return unlessClosed("signalling", r.WorkflowID, r.client.SignalWorkflow(ctx, r.WorkflowID, r.target(), signalWillReturn, v))
}

// Rejoin finds the ended run that a caller comes back for, however late: it is of the same upgrade
// and the same files, and its outcome has not been collected. It finds a run only once.
func Rejoin(ctx context.Context, c client.Client, u spec.Upgrade, v Visit) (run Run, found bool, err error) {
	id := spec.WorkflowID(u.Cluster)
	latest, err := c.DescribeWorkflow(ctx, id, "")
	if notFound(err) || err == nil && latest.WorkflowCloseTime == nil {
		return Run{}, false, nil
	}
	if err != nil {
		return Run{}, false, fmt.Errorf("looking for an upgrade of %s: %w", u.Cluster, err)
	}
	runIDs := []string{latest.WorkflowExecution.RunID}
	if v.Pipeline != "" {
		earlier, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
			PageSize: rejoinAmong, Query: "WorkflowId = " + strconv.Quote(id) + " AND RunId != " + strconv.Quote(runIDs[0]),
		})
		if err != nil {
			return Run{}, false, fmt.Errorf("listing the upgrades of %s: %w", u.Cluster, err)
		}
		for _, info := range earlier.GetExecutions() {
			runIDs = append(runIDs, info.GetExecution().GetRunId())
		}
	}
	for i, runID := range runIDs {
		run = Run{Cluster: u.Cluster, WorkflowID: id, RunID: runID, Attached: true, client: c}
		visits, err := run.visitsIfSame(ctx, u, v.Files)
		if err != nil && !notFound(err) { // the list lags behind the end of a run's retention
			return Run{}, false, err
		}
		if claim := v.claimAfter(visits); claim == ownClaim || claim == sharedClaim && i == 0 {
			if found, err = run.collect(ctx, v, visits); found || err != nil || claim == ownClaim {
				return run, found, err
			}
		}
	}
	return Run{}, false, nil
}

// Collect records that a caller knows how the run ends, so that the same command starts a new one.
func (r Run) Collect(ctx context.Context, caller Caller) error {
	visits, err := r.visits(ctx)
	if err == nil {
		_, err = r.collect(ctx, Visit{Caller: caller}, visits)
	}
	return err
}

// collect reports whether the visit has a claim, and is the first to use it.
func (r Run) collect(ctx context.Context, v Visit, earlier []Visit) (first bool, err error) {
	claim := v.claimAfter(earlier)
	if claim == noClaim {
		return false, nil
	}
	if claim == sharedClaim || slices.ContainsFunc(earlier, func(e Visit) bool { return e.Leaves && e.Caller == v.Caller }) {
		if first, err = r.writeReceipt(ctx, ""); claim == sharedClaim || err != nil {
			return first, err
		}
	}
	return r.writeReceipt(ctx, "/"+v.Pipeline+v.Person)
}

// writeReceipt uses up a workflow ID, since a closed run takes no signal. No worker polls its queue.
func (r Run) writeReceipt(ctx context.Context, suffix string) (first bool, err error) {
	receipt, err := r.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: "refit-collected/" + r.RunID + suffix, TaskQueue: "refit-collected", WorkflowExecutionTimeout: time.Minute,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, WorkflowExecutionErrorWhenAlreadyStarted: true,
		StaticSummary: "Records that refit has shown a run's outcome",
	}, "Collected")
	if _, taken := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); taken {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("recording that the outcome of %s was shown: %w", r.WorkflowID, err)
	}
	_ = r.client.TerminateWorkflow(ctx, receipt.GetID(), receipt.GetRunID(), "it is only a record") // or it times out
	return true, nil
}

// visitsIfSame returns none for a run of another upgrade, or of other files.
func (r Run) visitsIfSame(ctx context.Context, u spec.Upgrade, files map[string]string) ([]Visit, error) {
	d, err := r.client.DescribeWorkflow(ctx, r.WorkflowID, r.RunID)
	if err != nil {
		return nil, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
	}
	var theirs spec.SourceDemands
	_ = d.GetMemoValue(spec.MemoSource, &theirs) // a run that the temporal CLI started has none
	if len(theirs.Files) > 0 && len(files) > 0 && !maps.Equal(theirs.Files, files) {
		return nil, nil
	}
	if same, err := r.Is(ctx, u); err != nil || !same {
		return nil, err
	}
	return r.visits(ctx)
}

func (r Run) visits(ctx context.Context) (all []Visit, _ error) {
	for event, err := range r.history(ctx) {
		if err != nil {
			return nil, err
		}
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() == signalWillReturn {
			if v, err := decode[Visit](signal.GetInput()); err == nil { // or refit didn't send it
				all = append(all, v)
			}
		}
	}
	return all, nil
}
