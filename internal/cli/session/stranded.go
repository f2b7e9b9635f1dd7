package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/cli/localserver"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

const checkEvery = 2 * time.Second

// Follow is the run's own, but in local mode it says what keeps Temporal from working, such as a full disk.
// No cancel can get through then. So if that lasts after interrupted has ended, it settles the run itself.
func (s *Session) Follow(ctx, interrupted context.Context, run starter.Run, show func(spec.Status)) (spec.Status, error) {
	if !s.IsLocal() {
		return run.Follow(ctx, show)
	}
	known := spec.Status{Cluster: run.Cluster, WorkflowID: run.WorkflowID, RunID: run.RunID, Phase: spec.PhasePreflight}
	return followLocal(ctx, interrupted, s, known, run.Follow, func(status spec.Status, trouble error) {
		if trouble != nil {
			status.Waiting = cannotGoOn(trouble)
		}
		show(status)
	}, func(status spec.Status, trouble error) spec.Status { return s.settle(ctx, status, trouble, show) })
}

func cannotGoOn(trouble error) string {
	return fmt.Sprintf("%v. Until that is mended the run can't go on, but Ctrl-C cleans up", trouble)
}

// followLocal calls show and settle from the caller's goroutine. Show gets no trouble once the run has ended.
func followLocal[S interface{ HasEnded() bool }](ctx, interrupted context.Context, s *Session, known S,
	follow func(context.Context, func(S)) (S, error), show func(S, error), settle func(S, error) S,
) (S, error) {
	var last S
	var err error
	following, stop := context.WithCancel(ctx)
	defer stop()
	looks, ended := make(chan S), make(chan struct{})
	go func() {
		defer close(ended)
		last, err = follow(following, func(status S) {
			select {
			case looks <- status:
			case <-following.Done():
			}
		})
	}()
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	var trouble error
	for {
		select {
		case <-ended:
			return last, err
		case known = <-looks:
		case <-checks.C:
			before := trouble
			if trouble = s.trouble(); trouble == nil || known.HasEnded() {
				continue
			}
			if before != nil && interrupted.Err() != nil {
				stop()
				return settle(known, trouble), nil
			}
		}
		if known.HasEnded() {
			trouble = nil
		}
		show(known, trouble)
	}
}

// trouble is what keeps the local Temporal from recording anything.
func (s *Session) trouble() error {
	if err := s.settings.checkFolder(); err != nil {
		return err
	}
	if err := s.restartErr.Load(); err != nil {
		return *err
	}
	return nil
}

// settle cleans up after one run with neither Temporal nor a write to the state folder.
func (s *Session) settle(ctx context.Context, status spec.Status, trouble error, show func(spec.Status)) spec.Status {
	s.dropWorker()
	status.Phase, status.Question, status.Waiting = spec.PhaseCleaningUp, nil, ""
	show(status)
	repaired, err := s.force(ctx, status, func(waiting string) {
		status.Waiting = waiting
		show(status)
	})
	lines := slices.Concat([]string{trouble.Error() + ".", "refit has cancelled the run without its Temporal."}, repaired.Problems, repaired.Left)
	if err != nil {
		lines = append(lines, err.Error())
	}
	if err != nil || len(repaired.Held) > 0 || errors.Is(trouble, localserver.ErrDamaged) {
		lines = append(lines, "To finish the cleanup, run: "+s.settings.ForceCommand(status.Cluster))
	}
	if !errors.Is(trouble, localserver.ErrDamaged) {
		lines = append(lines, "Once the cause is mended, close the run with: "+s.Command("cancel", status.Cluster))
	}
	status.Phase, status.Waiting, status.EndedAt = spec.PhaseNeedsPerson, "", time.Now()
	status.Message, status.Notes = strings.Join(lines, "\n"), slices.Concat(status.Notes, repaired.Settled)
	show(status)
	return status
}

// force calls say now and then, from the caller's goroutine.
func (s *Session) force(ctx context.Context, run spec.Status, say func(waiting string)) (repaired spec.Repaired, err error) {
	c, err := kube.Open(run.Cluster, s.settings.Kubeconfig, run.Cluster)
	if err != nil {
		return repaired, err
	}
	defer c.Close()
	ctx, tracker := await.Track(ctx, contract.Heartbeat{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		repaired, err = cleanup.Undoer{Cluster: c, Folder: runner.ExistingFolder(s.settings.StateDir), Log: s.log}.ForceRun(ctx, run.RunID)
	}()
	for {
		select {
		case <-done:
			return repaired, err
		case <-time.After(time.Second):
			say(tracker.Progress().Waiting)
		}
	}
}

// droppable returns the closer for a worker, unless dropWorker comes first.
func (s *Session) droppable(stop func()) func() {
	s.stopWorkers = append(s.stopWorkers, stop)
	return func() {
		if s.stopWorkers != nil {
			stop()
		}
	}
}

// dropWorker keeps the worker from taking more work, such as a rival rollback.
// It doesn't wait, since a worker that stops has things to tell Temporal.
func (s *Session) dropWorker() {
	for _, stop := range s.stopWorkers {
		go stop()
	}
	s.stopWorkers = nil
}

// checkFolder passes a state folder that is yet to be made.
func (s Settings) checkFolder() error {
	if err := runner.ExistingFolder(s.StateDir).Check(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the state folder can't be used: %w", err)
	}
	return nil
}

// ForceCommand cleans up with no Temporal.
func (s Settings) ForceCommand(cluster string) string {
	s.Local = false
	return "refit repair " + text.Shell(cluster) + " --force" + s.flags(true)
}

// SetDamagedAside moves local mode's database away if it is damaged, and says where to.
func (s Settings) SetDamagedAside(ctx context.Context) (aside string, err error) {
	return localserver.SetDamagedAside(ctx, serverDir(s))
}
