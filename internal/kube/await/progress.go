package await

import (
	"context"
	"sync"
	"time"

	"github.com/refit-project/refit/internal/contract"
)

// Tracker holds the progress of the waits under one context.
type Tracker struct {
	mu       sync.Mutex
	progress contract.Heartbeat
	// excused is all the time that counts against no timeout, up to excusedUntil.
	excused      time.Duration
	excusedUntil time.Time
}

type trackerKey struct{}

// Track returns a context whose waits report to the tracker, starting from earlier.
func Track(ctx context.Context, earlier contract.Heartbeat) (context.Context, *Tracker) {
	t := &Tracker{progress: earlier}
	return context.WithValue(ctx, trackerKey{}, t), t
}

// Progress returns the latest report.
func (t *Tracker) Progress() contract.Heartbeat {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress
}

func (t *Tracker) set(p contract.Heartbeat) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress = p
}

// Say reports a wait that has no deadline.
func Say(ctx context.Context, waiting string) {
	t := tracker(ctx)
	t.set(contract.Heartbeat{Waiting: waiting, Spent: t.Progress().Spent})
}

// Report is Say for a wait that keeps its own time.
func Report(ctx context.Context, p contract.Heartbeat) { tracker(ctx).set(p) }

// Began is when the timeout of the next wait starts: now, less what an earlier attempt has spent.
func Began(ctx context.Context) time.Time { return time.Now().Add(-tracker(ctx).Progress().Spent) }

// Excuse keeps the time from since until now off the timeout of the wait in progress.
// Spells that overlap are excused once.
func Excuse(ctx context.Context, since time.Time) {
	t := tracker(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.excused += min(now.Sub(since), now.Sub(t.excusedUntil))
	t.excusedUntil = now
}

func (t *Tracker) excusedSoFar() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.excused
}

func tracker(ctx context.Context) *Tracker {
	if t, ok := ctx.Value(trackerKey{}).(*Tracker); ok {
		return t
	}
	return &Tracker{}
}

// Narrate returns a context whose longer waits are told to say, until stop is called.
func Narrate(ctx context.Context, say func(waiting string)) (_ context.Context, stop func()) {
	ctx, t := Track(ctx, contract.Heartbeat{})
	ctx, stop = context.WithCancel(ctx)
	go func() {
		said := ""
		_ = Quietly(ctx, time.Second, func() (bool, error) {
			if waiting := t.Progress().Waiting; waiting != "" && waiting != said {
				said = waiting
				say(waiting)
			}
			return false, nil
		})
	}()
	return ctx, stop
}
