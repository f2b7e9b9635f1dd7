package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/refit-project/refit/internal/base/writable"
	"github.com/refit-project/refit/internal/cli/localserver"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// OpenExisting is Open for a command that starts no run, and so makes no state folder.
func OpenExisting(ctx context.Context, settings Settings) (*Session, error) {
	local, err := settings.IsLocal()
	if err != nil {
		return nil, err
	}
	if local && !settings.HasLocalRuns() {
		return nil, fmt.Errorf("%w in the state folder %s. Pass the run's --state-dir, or set TEMPORAL_ADDRESS", starter.ErrNoRun, settings.StateDir)
	}
	return Open(ctx, settings, local)
}

// FindRun connects and finds the cluster's run. The caller closes the session.
func FindRun(ctx context.Context, settings Settings, cluster string) (*Session, starter.Run, error) {
	s, err := OpenExisting(ctx, settings)
	if _, refused := errors.AsType[writable.Error](err); refused || errors.Is(err, localserver.ErrDamaged) {
		err = fmt.Errorf("%w\nTo clean up without the local Temporal, run: %s", err, settings.ForceCommand(cluster))
	}
	if err != nil {
		return nil, starter.Run{}, err
	}
	run, err := starter.Find(ctx, s.Client, cluster)
	if err == nil {
		err = s.checkReadable(ctx, run)
	}
	if err != nil {
		s.Close()
		return nil, run, err
	}
	run.Local = s.IsLocal()
	return s, run, nil
}

// Running returns the status of each upgrade that is open, and the command that shows each fleet that is.
func Running(ctx context.Context, settings Settings) (_ []spec.Status, fleets []string, _ error) {
	s, err := OpenExisting(ctx, settings)
	if errors.Is(err, starter.ErrNoRun) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	names, err := starter.RunningFleets(ctx, s.Client)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		fleets = append(fleets, s.Command("status", spec.FleetPrefix+name))
	}
	all, err := s.running(ctx)
	return all, fleets, err
}

func (s *Session) running(ctx context.Context) ([]spec.Status, error) {
	runs, err := starter.Running(ctx, s.Client)
	if err != nil {
		return nil, err
	}
	for i := range runs {
		runs[i].Local = s.IsLocal()
		if err := s.AnswerFor(ctx, runs[i]); err != nil {
			return nil, err
		}
	}
	all, err := starter.Statuses(ctx, runs)
	for i := range all {
		all[i] = s.Tailor(all[i])
	}
	return all, err
}

// CheckSameCluster tells apart clusters whose contexts have one name, as all of k3s's
// do. One that doesn't answer may be the right one in mid-upgrade, so it passes.
func (s *Session) CheckSameCluster(ctx context.Context, run starter.Run, target *kube.Cluster) error {
	pinned, err := run.ClusterUID(ctx)
	if err != nil || pinned == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if found, err := target.Identity(ctx); err == nil && string(found) != pinned {
		return fmt.Errorf("this upgrade is running on another cluster that is also called %s. Give this one a --state-dir of its own.\n"+
			"If that cluster is gone for good, run: %s --force", run.Cluster, s.Command("cancel", run.Cluster))
	}
	return nil
}

// checkReadable returns an error if the run is stored with a codec that this session lacks.
// A query would only go unanswered, as if the run had no worker.
func (s *Session) checkReadable(ctx context.Context, run starter.Run) error {
	_, err := s.Client.WorkflowService().GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: s.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: run.WorkflowID, RunId: run.RunID}, MaximumPageSize: 1,
	})
	if _, encoded := errors.AsType[*serviceerror.FailedPrecondition](err); encoded {
		return err
	}
	return nil // the command's own requests meet any other error too
}

// CheckNoneAbandoned returns nil unless a local run that has crashed may hold something. Otherwise it adds
// that to the cause for which refit run stops, which was that run's only hope of a worker. With no cluster, any run counts.
func CheckNoneAbandoned(ctx context.Context, settings Settings, cluster string, cause error) error {
	if local, err := settings.IsLocal(); (err == nil && !local) || !settings.HasLocalRuns() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s, err := Open(ctx, settings, true)
	if err != nil {
		return fmt.Errorf("%w\nThe state folder has earlier runs, which can't be read and may hold something. To clean up without them, run: %s",
			cause, settings.ForceCommand(cmp.Or(cluster, "CLUSTER")))
	}
	defer s.Close()
	runs, err := s.runsOf(ctx, cluster)
	if err != nil {
		return errors.Join(cause, err)
	}
	for _, run := range runs {
		if !s.Unattended(run.Cluster) {
			continue
		}
		if holds, err := run.MayHold(ctx); holds || err != nil {
			return fmt.Errorf("%w\nAn earlier run on %s has no worker, and may hold a node or a release. "+
				"Resume it with its own refit run command, or clean up with: %s", cause, run.Cluster, s.cleanUpCommand(run))
		}
	}
	return nil
}

func (s *Session) runsOf(ctx context.Context, cluster string) ([]starter.Run, error) {
	if cluster == "" {
		return starter.Running(ctx, s.Client)
	}
	run, err := starter.Find(ctx, s.Client, cluster)
	if errors.Is(err, starter.ErrNoRun) {
		return nil, nil
	}
	return []starter.Run{run}, err
}

func (s *Session) cleanUpCommand(run starter.Run) string {
	if run.Open {
		return s.Command("cancel", run.Cluster)
	}
	return s.Command("repair", run.Cluster)
}
