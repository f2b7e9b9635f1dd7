// Package action has the table of the kinds of action: the ways to upgrade a node, or to run
// a hook or a step. An action starts at most once. Each kind has a package in this folder.
package action

import (
	"context"
	"os"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/foresee"
	"github.com/refit-project/refit/internal/action/job"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/action/ssh"
	"github.com/refit-project/refit/internal/action/systemupgrade"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/spec"
)

// Kind is one way to do an action. Its type in spec decodes it: that is a field of spec.Action, with
// any rules of its own as a spec.SelfChecking.
type Kind struct {
	// Foresee reports what would keep the action from starting. It changes nothing.
	Foresee func(context.Context, foresee.Subject)
	// Open returns the work of a kind that runs on a node or in the cluster, without touching
	// either. The work is how it is started, inspected and stopped.
	Open func(context.Context, remote.Task) (remote.Work, error)
	// Command stands in for Open in the kinds of spec.KindsOnTheWorker. The runner starts, inspects and stops those.
	Command func(remote.Task) (command.Command, error)
}

var kinds = map[spec.ActionKind]Kind{
	spec.ActionExec:          {Foresee: command.Foresee, Command: command.Of},
	spec.ActionSSH:           {Foresee: ssh.Foresee, Open: ssh.Open},
	spec.ActionJob:           {Foresee: job.Foresee, Open: job.Open},
	spec.ActionSystemUpgrade: {Foresee: systemupgrade.Foresee, Open: systemupgrade.Open},
	spec.ActionManaged:       {}, // the provider does the work, and its start is an action of its own
}

// Foresee reports what would keep an action of any kind from starting.
func Foresee(ctx context.Context, s foresee.Subject) {
	for _, name := range s.Action.PassEnv() {
		if os.Getenv(name) == "" {
			s.Report(spec.FindingProgramMissing, s.Object, "Set it in the worker's environment.", "The action of %s can't be run: %s in its passEnv has no value.", s.Path, name)
		}
	}
	if len(s.Due) > 0 {
		s.Env = Call{Action: s.Action, Version: s.Version, Downgrade: s.Downgrade}.Env(s.Cluster.Name)
	}
	if kind := kinds[s.Action.Kind()]; kind.Foresee != nil {
		kind.Foresee(ctx, s)
	}
}

// Open returns the work of a task. The kind may come from a mark, and the task then lack its action.
func Open(ctx context.Context, kind spec.ActionKind, task remote.Task) (remote.Work, error) {
	open := kinds[kind].Open
	if open == nil {
		return nil, unknown(kind)
	}
	if task.Action != nil && task.Action.Kind() != kind { // a mark can be forged
		return nil, fault.Failf("the action that the mark names is no %s action", kind)
	}
	return open(ctx, task)
}

// Command returns the program to run for a task that runs on the worker.
func Command(task remote.Task) (command.Command, error) {
	kind := task.Action.Kind()
	if kinds[kind].Command == nil {
		return command.Command{}, unknown(kind)
	}
	return kinds[kind].Command(task)
}

func unknown(kind spec.ActionKind) error {
	return fault.Failf("this worker doesn't know %s actions. Update it", kind)
}
