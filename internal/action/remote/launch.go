package remote

import (
	"context"
	"errors"
	"time"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
)

const (
	// Work ends itself at its timeout. After this much more, it is given up for lost.
	overdueAfter = 2 * time.Minute
	firstLook    = 100 * time.Millisecond
	slowestLook  = 2 * time.Second
	tidyWithin   = 10 * time.Second
)

// Launch is some work and its mark.
type Launch struct {
	Work    Work
	Timeout time.Duration
	// Entry is the one in the mark. Marked is false if it isn't there yet, or has gone with its node.
	Entry  contract.Work
	Marked bool
	// Assign records the entry. It fails once the work may no longer start.
	Assign func(contract.Work) error
	// Settled, unless nil, reports whether a settle has finished with the entry.
	Settled func(context.Context) (bool, error)
	// Looked, unless nil, is told of the work each time it is found running, and of its end.
	Looked func(context.Context, State)
}

// Run starts the work or finds it again, and waits for its end. The phase is then
// Ended, Forbidden or Missing. The end of ctx leaves it running.
func (l Launch) Run(ctx context.Context) (State, error) {
	state, err := l.run(ctx)
	if err == nil && !l.Entry.Over && l.Looked != nil {
		l.Looked(ctx, state)
	}
	if ctx.Err() != nil && l.Entry.Deadline.IsZero() && l.Settled != nil {
		l.removeIfLate(ctx)
	}
	return state, err
}

// removeIfLate is for work that was prepared after its settle, as by a frozen worker. No mark leads to it, so
// nobody else would remove it. If this fails, what stays does nothing.
func (l Launch) removeIfLate(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyWithin)
	defer cancel()
	if state, err := l.Work.Inspect(ctx); err != nil || (state.Phase != Prepared && state.Phase != Forbidden) {
		return
	}
	// The mark is read second: work is entered before it is prepared, so an entry that is missing now has been settled.
	if settled, err := l.Settled(ctx); err == nil && settled && l.Work.Forbid(ctx) == nil {
		_ = l.Work.Remove(ctx)
	}
}

func (l *Launch) run(ctx context.Context) (State, error) {
	if l.Entry.Over {
		return State{Phase: Missing}, nil
	}
	if l.Entry.Deadline.IsZero() {
		if err := l.prepare(ctx); err != nil {
			return State{}, err
		}
	}
	return watch(ctx, l.Work, &l.Entry.Deadline, l.Looked, func() error {
		armed := l.Entry
		armed.Deadline = l.deadline()
		if err := l.Assign(armed); err != nil {
			switch {
			case errors.Is(err, fault.ErrInterrupted): // the settle is yet to come, and would take armed work that is missing for lost
				err = errors.Join(err, l.Work.Forbid(ctx))
			case fault.KindOf(err) == fault.Failed: // a settle may have come and gone since it was prepared
				err = errors.Join(err, l.Work.Forbid(ctx), l.Work.Remove(ctx))
			}
			return err
		}
		l.Entry = armed
		if time.Now().Add(l.Timeout).After(l.Entry.Deadline) { // this worker was frozen, and must arm it anew: a warden goes by that deadline
			return nil
		}
		return l.Work.Start(ctx)
	})
}

func (l *Launch) prepare(ctx context.Context) error {
	if !l.Marked {
		state, err := l.Work.Inspect(ctx)
		if err != nil || state.Phase == Running || state.Phase == Ended {
			l.Entry.Deadline = l.deadline()
			return err
		}
	}
	if err := l.Assign(l.Entry); err != nil {
		return err
	}
	return l.Work.Prepare(ctx)
}

func (l Launch) deadline() time.Time {
	return time.Now().Add(l.Timeout + overdueAfter).UTC().Truncate(time.Second)
}

// Stop forbids work that hasn't started, and waits for any that has. Looked is as in a Launch.
func Stop(ctx context.Context, w Work, entry contract.Work, looked func(context.Context, State)) (State, error) {
	if entry.Deadline.IsZero() {
		return State{Phase: Forbidden}, nil
	}
	forbidden := false
	state, err := watch(ctx, w, &entry.Deadline, looked, func() error {
		forbidden = true
		return w.Forbid(ctx)
	})
	if forbidden && state.Phase == Missing {
		state.Phase = Forbidden
	}
	if err == nil && looked != nil {
		looked(ctx, state)
	}
	return state, err
}

// Probe runs work that has no mark, since it is safe to repeat.
func Probe(ctx context.Context, w Work, timeout time.Duration) (State, error) {
	state, err := Launch{Work: w, Timeout: timeout, Marked: true, Assign: func(contract.Work) error { return nil }}.Run(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyWithin)
	defer cancel()
	return state, errors.Join(err, w.Remove(ctx))
}

// watch calls prepared whenever it finds the work so. The deadline is zero until the work is armed.
func watch(ctx context.Context, w Work, deadline *time.Time, running func(context.Context, State), prepared func() error) (State, error) {
	for pause := firstLook; ; pause = min(pause*3/2, slowestLook) {
		state, err := w.Inspect(ctx)
		switch {
		case err != nil || state.Phase == Ended || state.Phase == Forbidden || state.Phase == Missing:
			return state, err
		case state.Phase == Prepared:
			if err := prepared(); err != nil {
				return State{}, err
			}
		case deadline.IsZero():
			return State{}, errors.New(state.Waiting)
		case time.Now().After(*deadline):
			return State{Phase: Missing}, Restrain(ctx, w, true)
		default:
			if err := Restrain(ctx, w, false); err != nil {
				return State{}, err
			}
			await.Say(ctx, state.Waiting)
			if running != nil {
				running(ctx, state)
			}
		}
		if err := await.Sleep(ctx, pause); err != nil {
			return State{}, err
		}
	}
}
