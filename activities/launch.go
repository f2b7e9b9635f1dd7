package activities

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/writable"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
)

// sshDropped is the exit status of ssh when the connection fails.
const sshDropped = 255

// launch is how to start one piece of work.
type launch struct {
	contract.WorkInput
	// step and node are what refit logs finds it by. Unlike Node, this one needs no mark.
	step, node string
	// undoing work starts when the run may no longer go on.
	undoing bool
	// assign records the work in its mark, and returns the entry that stands.
	assign func(contract.Work) (contract.Work, error)
	job    func() (runner.Job, error)
	// watch, unless nil, is called often while the work runs.
	watch func()
	// over, unless nil, is called once it no longer runs, before its end is recorded.
	over func(contract.WorkPhase) error
}

// runOnce starts the work or attaches to it, and waits for its end. If it belongs
// to another state folder, the outcome says only that.
func (s *set) runOnce(ctx context.Context, l launch) (contract.Outcome, contract.WorkResult, error) {
	work := l.WorkInput.Work
	work.Folder = s.Folder.ID
	state, err := s.Folder.Inspect(work.Key)
	if err == nil && state.Phase == contract.WorkNotStarted {
		work, err = s.startWithRoom(ctx, l, work)
	}
	if err != nil || work.Folder != s.Folder.ID {
		return contract.Outcome{Folder: work.Folder}, contract.WorkResult{}, err
	}
	if state, err = s.Folder.Await(ctx, work.Key, l.watch); err != nil {
		return contract.Outcome{}, contract.WorkResult{}, err
	}
	if l.over != nil {
		if err := l.over(state.Phase); err != nil {
			return contract.Outcome{}, contract.WorkResult{}, err
		}
	}
	if state.Phase == contract.WorkForbidden {
		return contract.Outcome{}, contract.WorkResult{}, fault.Failf("%s was not started, since the run is being cleaned up", work.What)
	}
	if state.Phase == contract.WorkEnded {
		// Without this record a settle asks this state folder instead, so the result needn't wait for it.
		if err := s.endWork(ctx, l.WorkInput); err != nil {
			s.Log.Info("could not record the end of work", zap.String("work", work.What), zap.Error(err))
		}
	}
	return contract.Outcome{Folder: work.Folder, Phase: state.Phase, Error: s.hideLogin(state.Result.Error), Dropped: state.Result.Exit == sshDropped, Result: state.Result.Result}, state.Result, nil
}

// roomWithin is how long a full disk may keep work from starting, and so its node cordoned.
const roomWithin = 5 * time.Minute

// startWithRoom waits out a full disk. An undo doesn't, since a cleanup must need no free space.
func (s *set) startWithRoom(ctx context.Context, l launch, work contract.Work) (started contract.Work, _ error) {
	err := await.Until(ctx, await.Wait{Failure: work.What + " was not started", Timeout: roomWithin}, func() (obstacle string, err error) {
		started, err = s.start(ctx, l, work)
		if refused, ok := errors.AsType[writable.Error](err); ok && refused.Full() && !l.undoing {
			return refused.Error(), nil
		}
		return "", err
	})
	return started, err
}

func (s *set) start(ctx context.Context, l launch, work contract.Work) (contract.Work, error) {
	// The checkout and the job's own checks come first, as they can outlast the permission.
	if _, err := s.checkOut(ctx, l.Owner); err != nil {
		return work, err
	}
	job, err := l.job()
	if err != nil {
		return work, err
	}
	notAfter := time.Now().Add(runner.StartWithin)
	if !l.undoing {
		if err := s.mayGoOn(ctx, l.Run); err != nil {
			return work, err
		}
	}
	if job.Secrets, err = s.secretsOf(ctx, l.Run); err != nil {
		return work, err
	}
	if job.Timeout > 0 {
		work.Deadline = notAfter.Add(job.Timeout + command.EndsWithin).UTC().Truncate(time.Second)
	}
	if work, err = l.assign(work); err != nil || work.Folder != s.Folder.ID {
		return work, err
	}
	job.Key, job.What, job.Cluster, job.NotAfter = work.Key, work.What, s.Cluster.Name, notAfter
	job.Log = l.LogLabel(work, l.step, l.node)
	return work, s.Folder.Start(ctx, job)
}
