package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/window"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// awaitStart waits out a pause and a closed window, and returns when the open one closes. A step
// that changes nothing needs no window, so an approval can be given by day for a window at night.
func (s *stepRun) awaitStart(ctx workflow.Context) (until time.Time, err error) {
	r := s.run
	for err = ctx.Err(); err == nil; {
		if r.unattended {
			err = r.awaitAttendance(ctx)
			continue
		}
		if r.status.Paused {
			why := "waiting to be resumed, holding no node. Resume with: refit resume " + text.Shell(r.in.Cluster)
			_, err = s.rest(ctx, "paused", why, 0, func() bool { return !r.status.Paused })
			continue
		}
		if len(r.in.Upgrade.Windows) == 0 || r.ignoresWindows || !needsWindow(s.spec) {
			return time.Time{}, nil
		}
		var next contract.WindowOpening
		if next, err = nextWindow(ctx, r.in.Upgrade.Windows); err != nil {
			break
		}
		wait := next.Opens.Sub(workflow.Now(ctx))
		if wait <= 0 {
			return next.Closes, nil
		}
		why := "waiting for the window that opens " + next.Local + ", holding no node. To go on now, repeat refit run with --ignore-windows, or run: " +
			temporalCommand(ctx, spec.VerbIgnoreWindows)
		_, err = s.rest(ctx, "waiting for a window", why, wait, func() bool { return r.status.Paused || r.ignoresWindows })
	}
	return time.Time{}, err
}

// needsWindow is true of a snapshot too, which would otherwise be hours old when the first change is made.
func needsWindow(step spec.Step) bool { return step.Changes().ByRefit() || step.Snapshot != nil }

func (r *run) noteAttendance(ctx workflow.Context, a contract.Attendance) {
	if a.Absent && !r.unattended {
		addNote(&r.status.Notes, "refit run was found gone at "+workflow.Now(ctx).UTC().Format(time.RFC3339)+", and only the work in hand went on without it")
	}
	r.unattended = a.Absent
}

// awaitAttendance rests, holding only the lock, until a local run has a command again.
func (r *run) awaitAttendance(ctx workflow.Context) error {
	if !r.unattended {
		return nil
	}
	r.status.Phase = spec.PhaseWaiting
	r.status.Waiting = "its refit run command has gone, so it waits, holding no node. To carry on, repeat that command. Or end it with: refit cancel " + text.Shell(r.in.Cluster)
	err := workflow.Await(ctx, func() bool { return !r.unattended })
	r.status.Phase, r.status.Waiting = spec.PhaseRunning, ""
	return err
}

// nextWindow is recorded, since the time zone database changes between workers and releases.
func nextWindow(ctx workflow.Context, written []spec.Window) (next contract.WindowOpening, err error) {
	now := workflow.Now(ctx)
	err = workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "next window"}, func(workflow.Context) any {
		windows := make([]window.Window, len(written))
		for i, w := range written {
			var err error
			if windows[i], err = window.Parse(w.Days, w.Start, w.End, w.TimeZone); err != nil {
				return contract.WindowOpening{Error: fmt.Sprintf("this worker can't read windows[%d]: %v", i, err)}
			}
		}
		opens, closes := window.Next(windows, now)
		return contract.WindowOpening{Opens: opens.UTC(), Closes: closes.UTC(), Local: opens.In(windows[0].Zone).Format("Mon 2006-01-02 15:04 MST")}
	}).Get(&next)
	if next.Error != "" {
		err = ending{failed, next.Error}
	}
	return next, err
}

func temporalCommand(ctx workflow.Context, verb spec.Verb) string {
	command := "temporal workflow update execute --workflow-id " + text.Shell(workflow.GetInfo(ctx).WorkflowExecution.ID)
	if namespace := workflow.GetInfo(ctx).Namespace; namespace != "default" {
		command += " --namespace " + text.Shell(namespace)
	}
	return command + " --name " + string(verb)
}

// rest waits, with nothing held but the lock, until over is true or the timeout has passed.
func (s *stepRun) rest(ctx workflow.Context, kind, why string, timeout time.Duration, over func() bool) (ok bool, err error) {
	r := s.run
	r.status.Phase, r.status.Waiting = spec.PhaseWaiting, why
	stop := timed(withTimesheet(ctx, &s.result.Time), kind)
	if timeout > 0 {
		ok, err = workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: timeout, TimerOptions: workflow.TimerOptions{Summary: kind}}, over)
	} else {
		ok, err = true, workflow.Await(ctx, over)
	}
	stop()
	s.publish()
	r.status.Phase, r.status.Waiting = spec.PhaseRunning, ""
	return ok, err
}
