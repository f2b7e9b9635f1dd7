package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// Fleet is one run of the Fleet workflow, which may have continued as new.
type Fleet struct {
	// Run has fleet/NAME as its Cluster, and the first run ID. It steers and cancels the fleet, but can't tell its status.
	Run Run
}

// Name is the one in the fleet's file.
func (f Fleet) Name() string { return strings.TrimPrefix(f.Run.Cluster, spec.FleetPrefix) }

func fleetRun(c client.Client, name string) Run {
	return Run{Cluster: spec.FleetPrefix + name, WorkflowID: spec.FleetWorkflowID(name), isFleet: true, client: c}
}

// StartFleet starts the fleet, or attaches if the same one is running. If another of its name is, the error is ErrBusy.
func StartFleet(ctx context.Context, c client.Client, file spec.Fleet, demands spec.FleetDemands) (Fleet, error) {
	input, err := specfile.EncodeFleet(file)
	if err != nil {
		return Fleet{}, err
	}
	run := fleetRun(c, file.Name)
	memo := map[string]any{spec.MemoFleetSource: demands}
	run.RunID, run.Attached, err = startOrJoin(ctx, c, run.WorkflowID, spec.FleetTaskQueue, spec.WorkflowFleet, markdown.FleetSummary(file.Name, len(file.Clusters())), memo, json.RawMessage(input))
	if err != nil && turnedDown(err) {
		return Fleet{}, fmt.Errorf("starting %s: %w", run.Cluster, err)
	} else if err != nil {
		return Fleet{}, fmt.Errorf("starting %s: %w; %w", run.Cluster, err, ErrMayHaveStarted)
	}
	if run.Open = true; !run.Attached {
		return Fleet{run}, nil
	}
	f, err := FindFleet(ctx, c, file.Name, run.RunID)
	if err != nil {
		return Fleet{}, err
	}
	f.Run.Attached, f.Run.Open = true, true // one that has just ended is followed to that end
	if same, err := f.Is(ctx, file, demands.Folder); err != nil || same {
		return f, err
	}
	return Fleet{}, fmt.Errorf("%w as %s: workflow %s, run %s.\nWatch it with: %s\nOr end it with: %s",
		ErrBusy, run.Cluster, run.WorkflowID, f.Run.RunID, run.command("status"), run.command("cancel"))
}

// FindFleet returns the fleet's run with that ID or, with none, its latest. If there is none, the error is ErrNoRun.
func FindFleet(ctx context.Context, c client.Client, name, runID string) (Fleet, error) {
	f := Fleet{fleetRun(c, name)}
	d, err := c.DescribeWorkflowExecution(ctx, f.Run.WorkflowID, runID)
	if err == nil {
		f.Run.RunID = d.GetWorkflowExecutionInfo().GetFirstRunId()
		d, err = f.describe(ctx)
	}
	if notFound(err) {
		return Fleet{}, fmt.Errorf("%w for %s", ErrNoRun, strings.TrimSuffix(f.Run.Cluster+" with the run ID "+runID, " with the run ID "))
	} else if err != nil {
		return Fleet{}, fmt.Errorf("looking for %s: %w", f.Run.Cluster, err)
	}
	f.Run.Open = isOpen(d.GetWorkflowExecutionInfo())
	return f, nil
}

// RunningFleets names the fleets that are open.
func RunningFleets(ctx context.Context, c client.Client) (names []string, _ error) {
	found, err := list(ctx, c, fmt.Sprintf("WorkflowType = %q AND ExecutionStatus = %q", spec.WorkflowFleet, "Running"))
	if err != nil {
		return nil, fmt.Errorf("listing the running fleets: %w", err)
	}
	for _, info := range found {
		names = append(names, strings.TrimPrefix(info.GetExecution().GetWorkflowId(), spec.FleetWorkflowID("")))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// describe is about the last of the runs in which the fleet has continued.
func (f Fleet) describe(ctx context.Context) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	r := f.Run
	d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, "")
	if err != nil || d.GetWorkflowExecutionInfo().GetFirstRunId() == r.RunID {
		return d, err
	}
	ended := r.client.GetWorkflow(ctx, r.WorkflowID, r.RunID)
	_ = ended.Get(ctx, nil) // which follows it to its last run
	return r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, ended.GetRunID())
}

// File returns what the fleet was started with. Valid is false if the workflow refuses that.
func (f Fleet) File(ctx context.Context) (file spec.Fleet, demands spec.FleetDemands, valid bool, _ error) {
	d, err := f.describe(ctx)
	if err != nil {
		return file, demands, false, fmt.Errorf("asking Temporal about %s: %w", f.Run.WorkflowID, err)
	}
	last := f.Run // since the first may be past its retention
	last.RunID = d.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	started, err := last.started(ctx)
	if err != nil {
		return file, demands, false, err
	}
	demands, _ = decodePayload[spec.FleetDemands](started.GetMemo().GetFields()[spec.MemoFleetSource]) // the temporal CLI gives none
	raw, _ := decode[json.RawMessage](started.GetInput())                                              // then DecodeFleet refuses it
	file, invalid := specfile.DecodeFleet(raw, nil)
	return file, demands, invalid == nil, nil
}

// Is reports whether the fleet was started with the same file, and in local mode from the same folder.
func (f Fleet) Is(ctx context.Context, file spec.Fleet, folder string) (bool, error) {
	running, demands, valid, err := f.File(ctx)
	return valid && demands.Folder == folder && sameFleet(running, file), err
}

func sameFleet(a, b spec.Fleet) bool {
	first, errFirst := specfile.EncodeFleet(a)
	second, errSecond := specfile.EncodeFleet(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

// AtWork returns the runs that the fleet has open, or had when it was terminated. It needs no worker.
func (f Fleet) AtWork(ctx context.Context) ([]Run, error) {
	d, err := f.describe(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking Temporal about %s: %w", f.Run.WorkflowID, err)
	}
	return f.runsAmong(d.GetPendingChildren()), nil
}

func (f Fleet) runsAmong(children []*workflowpb.PendingChildExecutionInfo) (runs []Run) {
	for _, child := range children {
		if child.GetWorkflowTypeName() == spec.WorkflowUpgrade && child.GetRunId() != "" {
			runs = append(runs, f.member(strings.TrimPrefix(child.GetWorkflowId(), spec.WorkflowID("")), child.GetRunId()))
		}
	}
	return runs
}

func (f Fleet) member(cluster, runID string) Run {
	return Run{Cluster: cluster, WorkflowID: spec.WorkflowID(cluster), RunID: runID, Open: true, Local: f.Run.Local, client: f.Run.client, patience: listPatience}
}

// HasOwnRun reports whether a cluster has an open run that is not this fleet's.
func (f Fleet) HasOwnRun(ctx context.Context, cluster string) (bool, error) {
	d, err := f.Run.client.DescribeWorkflowExecution(ctx, spec.WorkflowID(cluster), "")
	if notFound(err) {
		return false, nil
	}
	info := d.GetWorkflowExecutionInfo()
	return isOpen(info) && info.GetParentExecution().GetWorkflowId() != f.Run.WorkflowID, err
}

// Terminate closes the fleet and its clusters' runs with no cleanup of their own. Follow then has what they held repaired.
func (f Fleet) Terminate(ctx context.Context) error {
	return f.thenEachRun(ctx, Run.Terminate, unlessClosed("terminating", f.Run.WorkflowID, f.Run.client.TerminateWorkflow(ctx, f.Run.WorkflowID, "", "terminated by refit")))
}

// WindDown tells a local fleet to finish the work in hand and rest. Its runs are told too, which is quicker than through the fleet.
func (f Fleet) WindDown(ctx context.Context) error {
	return f.thenEachRun(ctx, Run.WindDown, f.Run.tell(ctx, contract.Attendance{Absent: true}))
}

// Attend tells a local fleet that it has a command, and may go on. Its runs are told too, as by WindDown.
func (f Fleet) Attend(ctx context.Context) error {
	return f.thenEachRun(ctx, Run.Attend, f.Run.Attend(ctx))
}

// thenEachRun acts on the runs at work, unless what came first has failed.
func (f Fleet) thenEachRun(ctx context.Context, act func(Run, context.Context) error, first error) error {
	if first != nil {
		return first
	}
	runs, err := f.AtWork(ctx)
	for _, run := range runs {
		err = errors.Join(err, act(run, ctx))
	}
	return err
}

// RejoinFleet finds the fleet's last run, if that has ended and the caller comes back for its outcome. It finds a run only once.
// In local mode that is a run which failed while it had no command.
func RejoinFleet(ctx context.Context, c client.Client, file spec.Fleet, demands spec.FleetDemands, v Visit) (f Fleet, found bool, err error) {
	f, err = FindFleet(ctx, c, file.Name, "")
	if errors.Is(err, ErrNoRun) || err == nil && f.Run.Open {
		return Fleet{}, false, nil
	} else if err != nil {
		return Fleet{}, false, err
	}
	theirs, theirDemands, valid, err := f.File(ctx)
	sameFiles := len(demands.Files)+len(demands.OwnFiles) == 0 || reflect.DeepEqual(theirDemands, demands)
	if err != nil || !valid || !sameFleet(theirs, file) || theirDemands.Folder != demands.Folder || !sameFiles {
		return Fleet{}, false, err
	}
	f.Run.Attached = true
	if demands.Folder != "" {
		found, err = f.Run.CollectUnattended(ctx)
		return f, found, err
	}
	visits, err := f.Run.visits(ctx)
	if err == nil {
		found, err = f.Run.collect(ctx, v, visits)
	} else if notFound(err) { // its start is past its retention
		err = nil
	}
	return f, found, err
}
