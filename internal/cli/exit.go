package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/spec"
)

// exitCode ends a command that has already said why.
type exitCode int

const (
	exitDone        exitCode = 0
	exitFailed      exitCode = 1
	exitRefused     exitCode = 2
	exitNeedsPerson exitCode = 3
	exitSkipped     exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprint("exit ", int(c)) }

// asError is nil for success.
func (c exitCode) asError() error {
	if c == exitDone {
		return nil
	}
	return c
}

func exitOfRun(s spec.Status) exitCode {
	switch s.Phase {
	case spec.PhaseSucceeded:
		if len(s.Skipped) > 0 {
			return exitSkipped
		}
		return exitDone
	case spec.PhaseRefused:
		return exitRefused
	case spec.PhaseFailed, spec.PhaseCancelled, spec.PhaseTerminated:
		return exitFailed
	default: // a run that hasn't ended has not been cleaned up either
		return exitNeedsPerson
	}
}

// exitOfCancel is 0 for any end that leaves nothing held.
func exitOfCancel(s spec.Status) exitCode {
	if s.Phase == spec.PhaseNeedsPerson || !s.Phase.Final() {
		return exitNeedsPerson
	}
	return exitDone
}

func exitOfRepair(r spec.Repaired) exitCode {
	if len(r.Problems)+len(r.Left) > 0 {
		return exitNeedsPerson
	}
	return exitDone
}

func exitOfReleaseRepair(outcome spec.RepairOutcome) exitCode {
	switch outcome {
	case spec.RepairFailed:
		return exitNeedsPerson
	case spec.RepairRefused, spec.RepairUnconfirmed:
		return exitRefused
	default:
		return exitDone
	}
}

// refusal is an error from before any change. No other error exits 2.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// refused marks err as a refusal. Nil stays nil.
func refused(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// phaseOfError is for the JSON of a run that a command could not start or follow.
func phaseOfError(err error) spec.Phase {
	if isRefusal(err) {
		return spec.PhaseRefused
	}
	return spec.PhaseNeedsPerson
}

// changesNothing is for a command that only reads, so that each of its errors is a refusal.
func changesNothing(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return refused(run(cmd, args)) }
	return cmd
}

// execute runs the command line, prints its error, and returns the exit code.
func execute(root *cobra.Command) exitCode {
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	err := root.Execute()
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return code
	}
	printError("refit:", err)
	if !understood || isRefusal(err) {
		return exitRefused
	}
	return exitNeedsPerson
}

// neverCrashWithTwo overrides Go's runtime, which exits 2 on a panic and on Ctrl-\.
func neverCrashWithTwo() {
	// A panic then ends in SIGABRT, whose core file would hold credentials.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // lowering a limit can't fail
	debug.SetTraceback("crash")

	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		<-quit
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
		fmt.Fprintln(os.Stderr, "refit: quit without cleaning up, so a node or a release may still be held. "+
			"Repeat the command to carry on, or end the run with refit cancel")
		os.Exit(int(exitNeedsPerson))
	}()
}
