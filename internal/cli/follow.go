package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// interruption ends at the first Ctrl-C, SIGTERM or hang-up. Later ones do
// nothing until stop is called, so impatience can't cut a cleanup short.
func interruption(ctx context.Context) (_ context.Context, stop func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-ctx.Done():
		case first := <-received:
			if first == syscall.SIGHUP {
				cancel(errHungUp)
			}
			cancel(nil)
		}
	}()
	return ctx, func() {
		signal.Stop(received)
		cancel(nil)
	}
}

var errHungUp = errors.New("the terminal was closed")

// follow shows a run to its end or, if asked, until it waits.
func follow(ctx, interrupted context.Context, s *session.Session, run starter.Run, out *output, untilWaiting bool) (status spec.Status) {
	hint := "Ctrl-C only detaches"
	if s.IsLocal() {
		hint = "Ctrl-C cancels and cleans up"
	}
	screen := newView(out.progress(), hint)
	followUntil(ctx, interrupted, s, run, out.progress(), untilWaiting, func(ctx context.Context, saw func(spec.Phase)) (err error) {
		status, err = s.Follow(ctx, interrupted, run, func(status spec.Status) {
			screen.Show(s.Tailor(status), time.Now())
			saw(status.Phase)
		})
		return err
	})
	status = s.Tailor(status)
	if out.isJSON() {
		_ = printJSON(status) // the exit code still tells
	}
	return status
}

// followUntil decides when watch ends. An interrupt cancels a local run or fleet, whose worker would go with this process. It
// only detaches from any other: a cancelled CI job must not interrupt an upgrade. Nor must closing a terminal that only watched.
func followUntil(ctx, interrupted context.Context, s *session.Session, run starter.Run, progress *os.File, untilWaiting bool, watch func(context.Context, func(spec.Phase)) error) {
	following := interrupted
	if s.IsLocal() {
		_, _ = fmt.Fprintf(progress, "Web UI: %s   Log: %s\n", wayToUI(s, progress), s.LogFile)
		untilDetached, detach := context.WithCancel(ctx)
		defer detach()
		following = untilDetached
		defer context.AfterFunc(interrupted, func() {
			if s.Watching && errors.Is(context.Cause(interrupted), errHungUp) {
				detach()
				return
			}
			_ = await.Quietly(ctx, time.Second, func() (bool, error) { return run.Cancel(ctx) == nil, nil })
		})()
	}
	watching, leave := context.WithCancel(following)
	defer leave()
	err := watch(watching, func(phase spec.Phase) {
		if untilWaiting && phase == spec.PhaseWaiting && interrupted.Err() == nil {
			leave()
		}
	})
	switch {
	case err == nil:
	case following.Err() != nil:
		fmt.Fprintf(os.Stderr, "\nDetached. %s\n", s.GoesOn(run.Cluster))
	case watching.Err() != nil:
		_, _ = fmt.Fprintln(progress, s.Waits(run.Cluster))
	default:
		fmt.Fprintln(os.Stderr, "refit: lost track of the run:", err)
	}
}

func newView(file *os.File, hint string) view.View {
	fd := int(file.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" || os.Getenv("CI") != "" {
		return view.NewLog(file)
	}
	size := func() (int, int) {
		width, height, _ := term.GetSize(fd) // the view has a default
		return width, height
	}
	return view.NewLive(file, size, os.Getenv("NO_COLOR") == "", hint)
}
