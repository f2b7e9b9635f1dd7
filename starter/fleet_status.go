package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// Status returns where the fleet stands, with what each cluster at work is busy with. That of a closed fleet needs no worker.
func (f Fleet) Status(ctx context.Context) (spec.FleetStatus, error) {
	return f.status(ctx, spec.FleetStatus{}, Run.Status)
}

// Follow is a Run's. A fleet that was terminated is followed until its clusters' runs have cleaned up.
func (f Fleet) Follow(ctx context.Context, show func(spec.FleetStatus)) (spec.FleetStatus, error) {
	known := spec.FleetStatus{Fleet: f.Name(), WorkflowID: f.Run.WorkflowID, RunID: f.Run.RunID, Phase: spec.PhasePreflight}
	throughRepair := func(r Run, ctx context.Context) (spec.Status, error) {
		return r.look(ctx, spec.Status{Phase: spec.PhaseCleaningUp}, func(spec.Status) {})
	}
	for {
		began := time.Now()
		s, err := f.status(ctx, known, throughRepair)
		if notFound(err) {
			return known, err
		}
		if ctx.Err() != nil {
			return known, ctx.Err()
		}
		if err != nil {
			s = known
			s.Waiting = "waiting for Temporal, which doesn't answer"
		}
		show(s)
		if known = s; s.Phase.Final() {
			return s, nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(followPause(time.Since(began))):
		}
	}
}

// status falls back on known for what only a worker could tell. Orphan tells of a run whose fleet was terminated.
func (f Fleet) status(ctx context.Context, known spec.FleetStatus, orphan func(Run, context.Context) (spec.Status, error)) (spec.FleetStatus, error) {
	bounded, cancel := context.WithTimeout(ctx, 3*queryTimeout)
	defer cancel()
	d, err := f.describe(bounded)
	if err != nil {
		return known, fmt.Errorf("asking Temporal about %s: %w", f.Run.WorkflowID, err)
	}
	info := d.GetWorkflowExecutionInfo()
	runID := info.GetExecution().GetRunId()
	if !isOpen(info) {
		if s, _, err := result[spec.FleetStatus](bounded, f.Run.client, f.Run.WorkflowID, runID); err != nil || s.Phase != "" {
			return f.withSenders(ctx, s, known), err
		}
	}
	s, unanswered := query[spec.FleetStatus](bounded, f.Run, f.Run.WorkflowID, runID)
	if unanswered != nil {
		s = f.orPending(bounded, known)
		s.Waiting, s.Questions = f.Run.noWorker(), nil
	}
	s = f.withSenders(bounded, s, known)
	switch {
	case !isOpen(info):
		return f.terminated(ctx, s, d, orphan)
	case s.Phase.Final():
		// It may still be sending its last notification, and until it closes the next run would attach to it.
		_ = f.Run.client.GetWorkflow(bounded, f.Run.WorkflowID, runID).Get(bounded, nil) // s has the outcome
		return s, nil
	case d.GetWorkflowExtendedInfo().GetCancelRequested():
		s.Phase, s.Questions = spec.PhaseCleaningUp, nil
	}
	f.addDetails(bounded, &s, f.runsAmong(d.GetPendingChildren()))
	f.addWatches(bounded, s, d.GetPendingChildren())
	return s, nil
}

// withSenders names whoever sent a verb with the temporal CLI.
func (f Fleet) withSenders(ctx context.Context, s, known spec.FleetStatus) spec.FleetStatus {
	decisions := s.AsRun().Decisions
	f.Run.nameSenders(ctx, decisions, known.AsRun().Decisions)
	for i := range decisions {
		s.Decisions[i].By = decisions[i].By
	}
	return s
}

// orPending returns a copy of known or, if nothing is known yet, the fleet as its file has it.
func (f Fleet) orPending(ctx context.Context, known spec.FleetStatus) spec.FleetStatus {
	if len(known.Waves) == 0 {
		file, _, _, _ := f.File(ctx) // or it has no waves
		known = file.Pending()
	}
	known.Fleet, known.WorkflowID, known.RunID = f.Name(), f.Run.WorkflowID, f.Run.RunID
	known.Waves, known.Decisions = slices.Clone(known.Waves), slices.Clone(known.Decisions)
	if known.Phase == spec.PhaseWaiting { // which would make a caller leave
		known.Phase = spec.PhaseRunning
	}
	for i := range known.Waves {
		known.Waves[i].Clusters = slices.Clone(known.Waves[i].Clusters)
	}
	return known
}

// addDetails asks the runs at work, since what a fleet knows of them lags.
func (f Fleet) addDetails(ctx context.Context, s *spec.FleetStatus, runs []Run) {
	var group errgroup.Group
	group.SetLimit(listAtOnce)
	busy := make([]bool, len(runs))
	for i, run := range runs {
		cluster := s.Cluster(run.Cluster)
		if cluster == nil || (cluster.RunID != "" && !cluster.AtWork()) {
			continue
		}
		group.Go(func() error {
			status, err := run.statusInFleet(ctx, i < maxDetails)
			if busy[i] = err != nil || status.Phase != spec.PhaseWaiting; err == nil {
				cluster.RunID, cluster.State, cluster.Message = run.RunID, spec.ClusterRunning, wording.BusyWith(status)
				if status.Phase == spec.PhaseWaiting || status.Waiting == run.noWorker() {
					cluster.State = spec.ClusterWaiting
				}
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	if s.Phase == spec.PhaseWaiting && slices.Contains(busy, true) {
		s.Phase, s.Waiting = spec.PhaseRunning, ""
	}
}

// addWatches says what holds up each cluster's soak, such as no worker, or an API server that is away.
func (f Fleet) addWatches(ctx context.Context, s spec.FleetStatus, children []*workflowpb.PendingChildExecutionInfo) {
	if !s.Soaking() {
		return
	}
	// Temporal lists them in no order.
	slices.SortFunc(children, func(a, b *workflowpb.PendingChildExecutionInfo) int {
		return cmp.Compare(a.GetInitiatedId(), b.GetInitiatedId())
	})
	var group sync.WaitGroup
	for _, child := range children[:min(len(children), listAtOnce)] {
		_, name, _ := strings.Cut(strings.TrimPrefix(child.GetWorkflowId(), f.Run.WorkflowID+"/soak/"), "/")
		cluster := s.Cluster(name)
		if child.GetWorkflowTypeName() != contract.WorkflowWaveSoak || cluster == nil {
			continue
		}
		group.Go(func() {
			if run := f.member(name, ""); run.unpolled(ctx) {
				cluster.Message = "its soak is " + run.noWorker()
			} else if d, err := f.Run.client.DescribeWorkflowExecution(ctx, child.GetWorkflowId(), ""); err == nil && pending(d).Waiting != "" {
				cluster.Message = "in its soak: " + pending(d).Waiting
			}
		})
	}
	group.Wait()
}

// statusInFleet takes a single request unless it is detailed.
func (r Run) statusInFleet(ctx context.Context, detailed bool) (spec.Status, error) {
	if detailed {
		return r.status(ctx, spec.Status{Phase: spec.PhasePreflight})
	}
	s, err := query[spec.Status](ctx, r, r.WorkflowID, r.RunID)
	if err != nil {
		s.Waiting = r.noWorker()
	}
	return s, nil
}

// terminated is the status of a fleet that ran no code at its end. Temporal has cancelled its clusters' runs.
func (f Fleet) terminated(ctx context.Context, s spec.FleetStatus, d *workflowservice.DescribeWorkflowExecutionResponse, orphan func(Run, context.Context) (spec.Status, error)) (spec.FleetStatus, error) {
	if d.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW { // just now
		return s, nil
	}
	s.Phase, s.EndedAt, s.Message = spec.PhaseTerminated, d.GetWorkflowExecutionInfo().GetCloseTime().AsTime(), "the fleet's workflow was terminated"
	s.Waiting, s.Questions, s.Paused = "", nil, false
	for w := range s.Waves {
		wave := &s.Waves[w]
		if wave.Soaking {
			wave.Soak = wording.SoakCutShort
		}
		if wave.Soaking, wave.ExpectedEnd = false, (time.Time{}); wave.State == spec.StepRunning {
			wave.State, wave.EndedAt = spec.StepCancelled, s.EndedAt
		}
		for c := range wave.Clusters {
			if cluster := &wave.Clusters[c]; cluster.State == spec.ClusterRunning || cluster.State == spec.ClusterWaiting {
				cluster.State, cluster.Message = spec.ClusterPending, ""
			}
		}
	}
	var cleaningUp []string
	for _, run := range f.runsAmong(d.GetPendingChildren()) {
		status, err := orphan(run, ctx)
		cluster := cmp.Or(s.Cluster(run.Cluster), &spec.ClusterStatus{})
		switch cluster.RunID = run.RunID; {
		case notFound(err):
		case err != nil:
			return s, err
		case !status.Phase.Final():
			cluster.State, cluster.Message, cleaningUp = spec.ClusterRunning, wording.BusyWith(status), append(cleaningUp, run.Cluster)
		default:
			*cluster = cluster.Ended(status)
		}
		if status.Phase == spec.PhaseNeedsPerson {
			s.Phase, s.Message = status.Phase, s.Message+"\n"+run.Cluster+" needs a person: "+status.Message
		}
	}
	if len(cleaningUp) > 0 {
		s.Phase, s.Waiting = spec.PhaseCleaningUp, "the fleet's workflow was terminated; waiting for the cleanup of "+text.List(cleaningUp, 10)
	}
	return s, nil
}

// Report gives the account of the fleet and of each cluster's run, and changes nothing.
func (f Fleet) Report(ctx context.Context) (spec.FleetReport, error) {
	s, err := f.Status(ctx)
	if err != nil {
		return spec.FleetReport{}, err
	}
	var runs []Run
	for _, wave := range s.Waves {
		for _, cluster := range wave.Clusters {
			if cluster.RunID != "" {
				runs = append(runs, f.member(cluster.Name, cluster.RunID))
			}
		}
	}
	reports := make([]spec.Report, len(runs))
	var group errgroup.Group
	group.SetLimit(listAtOnce)
	for i, run := range runs {
		group.Go(func() (err error) {
			if reports[i], err = run.Report(ctx); notFound(err) {
				reports[i] = spec.Report{}
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	report := spec.FleetReport{FleetStatus: s, Reports: slices.DeleteFunc(reports, func(r spec.Report) bool { return r.RunID == "" })}
	people, unread := f.Run.withPeople(ctx, spec.Report{})
	if report.StartedBy, report.Cancelled, report.Terminated = people.StartedBy, people.Cancelled, people.Terminated; notFound(unread) {
		unread = nil
	}
	return report, errors.Join(err, unread)
}
