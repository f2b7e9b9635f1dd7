package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
	"github.com/refit-project/refit/worker"
)

// FindFleet connects and finds the fleet's run with that ID or, with none, its latest. The caller closes the session.
// A local fleet that has no command can then show its questions and judge answers, as with AnswerFor.
func FindFleet(ctx context.Context, settings Settings, name, runID string) (*Session, starter.Fleet, error) {
	s, err := OpenExisting(ctx, settings)
	if err != nil {
		return nil, starter.Fleet{}, err
	}
	fleet, err := starter.FindFleet(ctx, s.Client, name, runID)
	fleet.Run.Local = s.IsLocal()
	if err == nil {
		err = s.checkReadable(ctx, fleet.Run)
	}
	if err == nil && s.IsLocal() && !s.settings.presence(fleet.Run.Cluster).hasCommand(ctx) {
		s.answering[fleet.Run.Cluster] = true
		err = s.serveFleetQueue()
	}
	if err != nil {
		s.Close()
		return nil, fleet, err
	}
	return s, fleet, nil
}

// HoldIfAlone keeps a local fleet that has no command at rest after a verb. Or a passing
// worker, such as that of refit repair, could start a cluster's run and then leave it.
func (s *Session) HoldIfAlone(ctx context.Context, fleet starter.Fleet) error {
	if !s.IsLocal() {
		return nil
	}
	return s.settings.presence(fleet.Run.Cluster).look(ctx, func(present bool) error {
		if present {
			return nil
		}
		return fleet.WindDown(ctx)
	})
}

// AnswerForClusters is AnswerFor for the runs that a fleet has open.
func (s *Session) AnswerForClusters(ctx context.Context, fleet starter.Fleet) error {
	if !fleet.Run.Open {
		return nil
	}
	runs, err := fleet.AtWork(ctx)
	for _, run := range runs {
		err = errors.Join(err, s.AnswerFor(ctx, run))
	}
	return err
}

func (s *Session) serveFleetQueue() error {
	w, err := worker.StartForFleets(s.Client)
	if err == nil {
		s.closers = append(s.closers, w.Stop)
	}
	return err
}

// DriveFleet is Drive for a fleet.
func (s *Session) DriveFleet(ctx context.Context, fleet starter.Fleet, f *Finisher) error {
	if !s.IsLocal() {
		return nil
	}
	if err := s.takeCommand(ctx, fleet.Run, f); err != nil {
		return err
	}
	if fleet.Run.Attached {
		if err := fleet.Attend(ctx); err != nil {
			return err
		}
	}
	return s.serveFleet(ctx, fleet, true)
}

// serveFleet makes this process the worker of each cluster. One that has a run of its own
// is served only once that has ended, since the run may have been started in another environment.
func (s *Session) serveFleet(ctx context.Context, fleet starter.Fleet, asCommand bool) error {
	file, _, _, err := fleet.File(ctx)
	if err != nil {
		return err
	}
	var free []string
	for _, cluster := range file.Clusters() {
		switch busy, err := fleet.HasOwnRun(ctx, cluster.Name); {
		case err != nil:
			return err
		case busy:
			s.serveWhenFree(ctx, fleet, cluster.Name)
		default:
			free = append(free, cluster.Name)
		}
	}
	for i := 0; asCommand && i < len(free); i++ {
		leave, _, err := s.settings.presence(free[i]).join(ctx)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, leave)
	}
	if len(free) == 0 {
		return s.serveFleetQueue()
	}
	return s.Serve(ctx, free...)
}

func (s *Session) serveWhenFree(ctx context.Context, fleet starter.Fleet, cluster string) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.ownRuns.Store(cluster, true)
	var serving sync.WaitGroup
	serving.Go(func() {
		var w *worker.Worker
		err := await.Quietly(ctx, time.Second, func() (bool, error) {
			busy, err := fleet.HasOwnRun(ctx, cluster)
			if err == nil && !busy {
				w, err = s.startWorker(ctx, cluster)
			}
			if err != nil && ctx.Err() == nil {
				s.log.Warn("can't serve a cluster of the fleet yet", zap.String("cluster", cluster), zap.Error(err))
			}
			return w != nil, nil
		})
		if err == nil {
			s.ownRuns.Delete(cluster)
			<-ctx.Done()
			w.Stop()
		}
	})
	s.closers = append(s.closers, serving.Wait, stop)
}

// ServeCleanup is ServeIfAlone for the runs of a fleet that is ending.
func (s *Session) ServeCleanup(ctx context.Context, fleet starter.Fleet) error {
	runs, err := fleet.AtWork(ctx)
	for _, run := range runs {
		err = errors.Join(err, s.ServeIfAlone(ctx, run.Cluster))
	}
	return err
}

// FollowFleet is Follow for a fleet.
func (s *Session) FollowFleet(ctx, interrupted context.Context, fleet starter.Fleet, show func(spec.FleetStatus)) (spec.FleetStatus, error) {
	if !s.IsLocal() {
		return fleet.Follow(ctx, show)
	}
	known := spec.FleetStatus{Fleet: fleet.Name(), WorkflowID: fleet.Run.WorkflowID, RunID: fleet.Run.RunID, Phase: spec.PhasePreflight}
	return followLocal(ctx, interrupted, s, known, fleet.Follow, func(status spec.FleetStatus, trouble error) {
		if trouble != nil {
			status.Waiting = cannotGoOn(trouble)
		}
		show(status)
	}, func(status spec.FleetStatus, trouble error) spec.FleetStatus {
		status = s.settleFleet(ctx, status, trouble)
		show(status)
		return status
	})
}

// settleFleet is settle for each run that the fleet was last seen to have open.
func (s *Session) settleFleet(ctx context.Context, status spec.FleetStatus, trouble error) spec.FleetStatus {
	s.dropWorker()
	status.Phase, status.Waiting, status.Questions, status.EndedAt = spec.PhaseNeedsPerson, "", nil, time.Now()
	status.Message = fmt.Sprintf("%v.\nOnce that is mended, close the fleet with: %s", trouble, s.Command("cancel", spec.FleetPrefix+status.Fleet))
	for _, wave := range status.Waves {
		for i, cluster := range wave.Clusters {
			if cluster.AtWork() {
				wave.Clusters[i] = cluster.Ended(s.settle(ctx, spec.Status{Cluster: cluster.Name, RunID: cluster.RunID}, trouble, func(spec.Status) {}))
				status.Message += "\n" + cluster.Name + ": " + wave.Clusters[i].Message
			}
		}
	}
	return status
}

// TailorFleet is Tailor for a fleet.
func (s *Session) TailorFleet(status spec.FleetStatus) spec.FleetStatus {
	run := s.Tailor(status.AsRun())
	status.Waiting, status.Message = run.Waiting, run.Message
	status.Questions, status.Waves = slices.Clone(status.Questions), slices.Clone(status.Waves)
	for i := range status.Questions {
		status.Questions[i].Question = *s.Tailor(spec.Status{Question: &status.Questions[i].Question}).Question
	}
	for w := range status.Waves {
		clusters := slices.Clone(status.Waves[w].Clusters)
		for i, c := range clusters {
			_, hasOwnRun := s.ownRuns.Load(c.Name)
			switch isChecked := c.RunID == "" && (c.State == spec.ClusterRunning || c.State == spec.ClusterWaiting); {
			case isChecked && hasOwnRun:
				clusters[i].State, clusters[i].Message = spec.ClusterWaiting, "waiting for the end of its own run. See: "+s.Command("status", c.Name)
			case isChecked && s.answering[run.Cluster]:
				clusters[i].State, clusters[i].Message = spec.ClusterWaiting, "waiting for a worker"
			case c.Message != "":
				clusters[i].Message = s.Advise(c.Name, c.Message)
			}
		}
		status.Waves[w].Clusters = clusters
	}
	return status
}
