package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

const (
	// A process that dies may close its pipe a moment before its locks are free.
	locksFreedWithin = 2 * time.Second
	notifiedWithin   = 20 * time.Second
)

// FinishIfAsked doesn't return in the copy of the program that StartFinisher has started.
func FinishIfAsked() {
	if len(os.Args) != 5 || (os.Args[1] != finisherArgument && os.Args[1] != fleetFinisherArgument) {
		return
	}
	told, _ := io.ReadAll(os.Stdin) // it ends with the command
	runID, members, _ := strings.Cut(string(told), "\n")
	o := orphan{
		settings: Settings{StateDir: os.Args[3], Kubeconfig: os.Args[4], Local: true},
		cluster:  os.Args[2], runID: runID, isFleet: os.Args[1] == fleetFinisherArgument,
	}
	for line := range strings.Lines(members) {
		var run clusterRun
		if json.Unmarshal([]byte(line), &run) == nil { // or the command died in the middle of it
			o.members = append(o.members, run)
		}
	}
	ctx := context.Background()
	if o.finish(ctx) != nil && o.runID != "" && o.settleSteps(ctx) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// An orphan is a run whose command has gone. It has no ID if the command had not come to one.
type orphan struct {
	settings       Settings
	cluster, runID string
	// A fleet has fleet/NAME as its cluster, and members.
	isFleet bool
	members []clusterRun
}

// finish works on the run until it rests, or has a command again.
func (o orphan) finish(ctx context.Context) (err error) {
	// With no run too, since the command may have left its Temporal running.
	s, err := Local(ctx, o.settings, io.Discard)
	if err != nil {
		return err
	}
	defer s.Close()
	if o.runID == "" {
		return nil
	}
	if err = s.finish(ctx, o); err != nil {
		s.log.Error("could not finish the work in hand, so the step is settled instead", zap.Error(err))
		s.dropWorker()
	}
	return err
}

func (s *Session) finish(ctx context.Context, o orphan) error {
	if err := s.trouble(); err != nil {
		return err
	}
	if o.isFleet {
		return s.finishFleet(ctx, o, strings.TrimPrefix(o.cluster, spec.FleetPrefix))
	}
	run, err := starter.Lookup(ctx, s.Client, spec.WorkflowID(o.cluster), o.runID)
	if err != nil {
		return err
	}
	run.Local = true
	if alone, err := o.ifAlone(ctx, func() error { return run.WindDown(ctx) }); err != nil || !alone {
		return err
	}
	s.log.Warn("refit run has gone; finishing the work in hand", zap.String("run", o.runID))
	if err := s.Serve(ctx, o.cluster); err != nil {
		return err
	}
	return s.untilRestOrCommand(ctx, run, func(ctx context.Context, saw func(spec.Phase)) error {
		_, err := run.Follow(ctx, func(status spec.Status) { saw(status.Phase) })
		return err
	})
}

// ifAlone leaves the run to any other command, which has a finisher of its own. None can come while act runs.
func (o orphan) ifAlone(ctx context.Context, act func() error) (alone bool, _ error) {
	giveUp := time.Now().Add(locksFreedWithin)
	err := await.Quietly(ctx, lookEvery, func() (bool, error) {
		err := o.settings.presence(o.cluster).look(ctx, func(present bool) error {
			if alone = !present; alone {
				return act()
			}
			return nil
		})
		return alone || time.Now().After(giveUp), err
	})
	return alone, err
}

// untilRestOrCommand follows a run or a fleet. It fails if Temporal can no longer record anything.
func (s *Session) untilRestOrCommand(ctx context.Context, run starter.Run, follow func(context.Context, func(spec.Phase)) error) error {
	following, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	go func() {
		s.settings.presence(run.Cluster).awaitCommand(following)
		leave(nil)
	}()
	go func() {
		leave(await.Quietly(following, checkEvery, func() (bool, error) { return false, s.trouble() }))
	}()
	err := follow(following, func(phase spec.Phase) {
		if phase == spec.PhaseWaiting {
			// With no terminal left, a notification is the only word of a question.
			notifying, giveUp := context.WithTimeout(following, notifiedWithin)
			defer giveUp()
			run.AwaitNotifications(notifying)
			leave(nil)
		}
	})
	if following.Err() != nil {
		err = context.Cause(following)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// settleStep needs neither Temporal nor a write to the state folder. The lock stays, with the
// undos that are due and any problem, so that the next command meets them.
func (o orphan) settleStep(ctx context.Context) error {
	if alone, err := o.ifAlone(ctx, func() error { return nil }); err == nil && !alone {
		return nil
	}
	c, err := kube.Open(o.cluster, o.settings.Kubeconfig, o.cluster)
	if err != nil {
		return err
	}
	defer c.Close()
	return cleanup.Undoer{Cluster: c, Folder: runner.ExistingFolder(o.settings.StateDir), Log: zap.NewNop()}.ForceStep(ctx, o.runID)
}
