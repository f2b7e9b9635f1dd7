package activities

import (
	"context"
	"time"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/node/hold"
)

// runAction starts an action of any kind or finds it again, and waits for its end. The launch needs no job.
func (s *set) runAction(ctx context.Context, l launch, describe func() (action.Call, error)) (contract.Outcome, error) {
	if l.WorkInput.Work.Remote != nil {
		return s.runRemote(ctx, l, describe)
	}
	l.job = func() (runner.Job, error) {
		c, err := describe()
		if err == nil && !l.undoing { // an undo is better run from an edited file than not at all
			err = s.checkFiles(ctx, l.Run)
		}
		if err != nil {
			return runner.Job{}, err
		}
		program, err := action.Command(c.Complete(remote.Task{Cluster: s.Cluster}))
		return runner.Job{Task: program, Timeout: program.Timeout}, err
	}
	out, _, err := s.runOnce(ctx, l)
	return out, err
}

// runRemote leaves the work in place, so that a repeat can read how it ended. The workflow has it removed.
func (s *set) runRemote(ctx context.Context, l launch, describe func() (action.Call, error)) (contract.Outcome, error) {
	entry, marked, err := s.Entry(ctx, l.Run, l.WorkInput.Work, func(*contract.Work) {})
	if err != nil {
		return contract.Outcome{}, err
	}
	task := s.Task(entry)
	if task.Secrets, err = s.secretsOf(ctx, l.Run); err != nil {
		return contract.Outcome{}, err
	}
	c, err := describe()
	if err != nil {
		return contract.Outcome{}, err
	}
	task = c.Complete(task)
	work, err := action.Open(ctx, c.Action.Kind(), task)
	if err != nil {
		return contract.Outcome{}, err
	}
	entry.Remote.Namespace = work.Namespace()
	settled := func(ctx context.Context) (bool, error) {
		now, found, err := s.Entry(ctx, l.Run, l.WorkInput.Work, func(*contract.Work) {})
		return !found || now.Over, err
	}
	looked := s.KeepOutput(l.Run, entry, work, task)
	state, err := remote.Launch{Work: work, Timeout: time.Duration(c.Action.Timeout), Entry: entry, Marked: marked, Settled: settled, Looked: looked, Assign: func(w contract.Work) error {
		if !l.undoing {
			if err := s.mayGoOn(ctx, l.Run); err != nil {
				return err
			}
		}
		_, err := l.assign(w)
		return err
	}}.Run(ctx)
	if err == nil && state.Phase == remote.Forbidden && !l.undoing {
		err = fault.Failf("%s was not started, since the run is being cleaned up", entry.What)
	}
	if err != nil {
		return contract.Outcome{}, err
	}
	return state.Outcome(), nil
}

// markedAction finds the action that a mark names in its run's history. A mark can be forged, so
// it must neither hold a command nor bring another cluster's here.
func (s *set) markedAction(ctx context.Context, run contract.Run, step, path string) (action.Call, error) {
	resolved, err := s.checkOut(ctx, run.Owner)
	if err != nil {
		return action.Call{}, err
	}
	for _, candidate := range resolved.Upgrade.Steps {
		if a, found := contract.Actions(candidate)[path]; found && candidate.Name == step && resolved.Identity == run.Identity {
			return action.Call{Action: a, Dir: resolved.Dir, Version: resolved.Upgrade.Target(candidate), Downgrade: candidate.Downgrades()}, nil
		}
	}
	return action.Call{}, fault.Failf("%s has no such action for this cluster", run.Owner)
}

// markedTask makes do with the mark if the history is gone: that is enough for work in the cluster.
func (s *set) markedTask(ctx context.Context, in contract.WorkInput) (remote.Task, error) {
	task := s.Task(in.Work)
	c, err := s.markedAction(ctx, in.Run, in.Work.Remote.Step, in.Work.Remote.Action)
	if err == nil {
		task = c.Complete(task)
		task.Secrets, err = s.secretsOf(ctx, in.Run)
	}
	if fault.KindOf(err) == fault.Failed {
		return s.Task(in.Work), nil
	}
	return task, err
}

func (s *set) stopWork(ctx context.Context, in contract.WorkInput) (contract.Outcome, error) {
	if in.Work.Remote == nil {
		return s.StopWork(ctx, in)
	}
	if err := s.checkIdentity(ctx, in.Run); err != nil {
		return contract.Outcome{}, err
	}
	task, err := s.markedTask(ctx, in)
	if err != nil {
		return contract.Outcome{}, err
	}
	return s.StopRemote(ctx, in, task)
}

// inStep assigns work in the step's mark.
func (s *set) inStep(ctx context.Context, run contract.Run) func(contract.Work) (contract.Work, error) {
	return func(w contract.Work) (contract.Work, error) {
		return s.inStepWith(ctx, run, w, func(*contract.StepMark) {})
	}
}

// inStepWith makes another change in the same write, if the work is new.
func (s *set) inStepWith(ctx context.Context, run contract.Run, w contract.Work, also func(*contract.StepMark)) (standing contract.Work, err error) {
	err = s.Lock(run).Advance(ctx, run.Seq, func(step *contract.StepMark) error {
		if contract.FindWork(step.Work, w.Key) == nil {
			also(step)
		}
		standing, _ = contract.AssignWork(&step.Work, w)
		return nil
	})
	return standing, err
}

func (s *set) endWork(ctx context.Context, in contract.WorkInput) error {
	if in.Work.Remote != nil {
		task, err := s.markedTask(ctx, in)
		if err != nil {
			return err
		}
		return s.EndRemote(ctx, in, task)
	}
	if in.Node != "" {
		return hold.Hold{Cluster: s.Cluster, Node: in.Node, Fence: in.Fence}.End(ctx, in.Work.Key)
	}
	_, err := s.Lock(in.Run).Amend(ctx, in.Seq, func(step *contract.StepMark) error {
		contract.SetEnded(step.Work, in.Work.Key)
		return nil
	})
	return err
}
