package worker

import (
	"context"
	"time"

	sdk "go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/activities"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/cleanup/runlookup"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/workflows"
)

// clusterWorker serves one cluster: on its shared queue, and on the state folder's own.
type clusterWorker struct {
	cleanup.Undoer
	shared, folder  sdk.Worker
	leave           func()
	stopSweeping    func()
	stopShowingLife func()
}

func startClusterWorker(ctx context.Context, target cleanup.Undoer, temporal runlookup.Temporal, root contract.Dir) (_ *clusterWorker, err error) {
	options := sdk.Options{
		Identity: identity(target.Folder.ID),
		// A cancel reaches an activity only in the reply to a heartbeat.
		MaxHeartbeatThrottleInterval: time.Second,
		// A dead worker's cached workflows move on quickly, and a frozen one's
		// open polls swallow few attempts.
		StickyScheduleToStartTimeout:     time.Second,
		MaxConcurrentActivityTaskPollers: 1,
		// Each activity decides for itself when it can be handed over.
		WorkerStopTimeout: 365 * 24 * time.Hour,
	}
	s := &clusterWorker{Undoer: target, shared: sdk.New(temporal.Client, spec.TaskQueue(target.Cluster.Name), options)}
	s.folder = sdk.New(temporal.Client, contract.FolderQueue(target.Cluster.Name, target.Folder.ID), options)
	workflows.Register(s.shared)
	activities.Register(s.shared, target, temporal, root)
	activities.Register(s.folder, target, temporal, root)
	serveLogs(s.folder, target)

	if s.leave, err = target.Folder.Attend(target.Cluster.Name); err != nil {
		return nil, err
	}
	if err := s.folder.Start(); err != nil {
		s.leave()
		return nil, err
	}
	if err := s.shared.Start(); err != nil {
		s.leave()
		s.folder.Stop()
		return nil, err
	}
	// This outlasts ctx, since a worker that is stopping still finishes its work.
	alive, stopShowingLife := context.WithCancel(context.WithoutCancel(ctx))
	s.stopShowingLife = stopShowingLife
	go showLife(kube.Unpaced(alive), target.Cluster, temporal, target.Log)
	ctx, s.stopSweeping = context.WithCancel(ctx)
	go (&sweeper{Undoer: target, temporal: temporal}).run(kube.Urgently(ctx))
	return s, nil
}

func (s *clusterWorker) stop() {
	s.stopSweeping()
	s.leave()
	s.shared.Stop()
	// Work may be running with no activity attached just now. Other workers would
	// take it for lost if this folder's queue went silent.
	_ = await.Quietly(context.Background(), 200*time.Millisecond, func() (bool, error) {
		busy, err := s.Folder.Busy(s.Cluster.Name)
		return !busy || s.Folder.Attended(s.Cluster.Name), err
	})
	s.folder.Stop()
	s.stopShowingLife()
	s.Cluster.Close()
}
