package session

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

const finisherArgument, fleetFinisherArgument = "__finisher", "__fleet-finisher"

// A Finisher is a detached copy of refit that only waits for the end of this process. If that leaves
// a local run at work, the finisher is its worker until it rests. The zero value is no finisher.
type Finisher struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
	// needed is true while the run may be at work.
	needed bool
	// told has the run IDs of a fleet's clusters that the finisher knows.
	told map[string]bool
}

// StartFinisher gives it this process's environment, which is the run's.
func StartFinisher(settings Settings, cluster string) (*Finisher, error) {
	return startFinisher(settings, finisherArgument, cluster)
}

// StartFleetFinisher is StartFinisher for a fleet.
func StartFleetFinisher(settings Settings, name string) (*Finisher, error) {
	return startFinisher(settings, fleetFinisherArgument, spec.FleetPrefix+name)
}

func startFinisher(settings Settings, argument, cluster string) (*Finisher, error) {
	self, err := runner.Executable()
	if err != nil {
		return nil, err
	}
	f := &Finisher{told: map[string]bool{}, cmd: &exec.Cmd{
		Path: self, Args: []string{os.Args[0], argument, cluster, settings.StateDir, settings.Kubeconfig},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if f.pipe, err = f.cmd.StdinPipe(); err == nil {
		err = f.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the process that cleans up if refit is killed: %w", err)
	}
	return f, nil
}

// Saw takes the last status that the command has seen.
func (f *Finisher) Saw(status spec.Status) { f.needed = f.needed && !rests(status) }

// Close ends the finisher, unless it is needed.
func (f *Finisher) Close() {
	if f.cmd != nil && !f.needed {
		_ = f.cmd.Process.Kill()
		_ = f.cmd.Wait()
	}
}

func rests(status spec.Status) bool { return status.Phase == spec.PhaseWaiting || status.Phase.Final() }

// Drive makes this process the worker of a local run, with f to take over from it.
func (s *Session) Drive(ctx context.Context, run starter.Run, f *Finisher) error {
	if !s.IsLocal() {
		return nil
	}
	if err := s.takeCommand(ctx, run, f); err != nil {
		return err
	}
	if run.Attached {
		if err := run.Attend(ctx); err != nil {
			return err
		}
	}
	return s.Serve(ctx, run.Cluster)
}

func (s *Session) takeCommand(ctx context.Context, run starter.Run, f *Finisher) error {
	// If someone has killed the finisher, the run is still better off with this worker.
	if _, err := io.WriteString(f.pipe, run.RunID+"\n"); err != nil {
		s.log.Warn("the finisher has gone", zap.Error(err))
	}
	f.needed = true
	leave, second, err := s.settings.presence(run.Cluster).join(ctx)
	if err == nil {
		s.closers, s.Watching = append(s.closers, leave), second
	}
	return err
}
