// Package ssh runs a script on a node, detached and at most once, through the system's ssh.
// The node keeps the record of it; see scripts/agent.sh.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/contract/fault"
)

// watchSeconds is how long one connection waits for running work, so that few are made.
const watchSeconds = 15

type work struct {
	task  remote.Task
	login Login
	host  string
	// last is the answer to the last look.
	last reply
}

// Open returns a task's work. Without the action there is no way onto the node, and the work counts as missing.
func Open(_ context.Context, task remote.Task) (remote.Work, error) {
	w := &work{task: task}
	if task.Action != nil {
		w.login = Login{Spec: *task.Action.SSH, Dir: task.Dir}
	}
	return w, nil
}

func (w *work) Namespace() string { return "" }

func (w *work) Prepare(ctx context.Context) error {
	script, env := string(w.login.Spec.Script), w.task.Env
	if preset := w.login.Spec.Preset; preset != "" {
		if script = presets[preset].upgrade; script == "" {
			return fault.Failf("this worker doesn't know the preset %s. Update it", preset)
		}
		pin, err := pinPatch(ctx, w.task.Cluster, preset, w.task.Version)
		if err != nil {
			return err
		}
		env = slices.Concat(env, pin)
	}
	_, err := w.call(ctx, withScript("prepare", env, script))
	return err
}

func (w *work) Start(ctx context.Context) error {
	_, err := w.call(ctx, request{verb: "start", number: int(math.Ceil(time.Duration(w.task.Action.Timeout).Seconds()))})
	return lookAgain(err)
}

func (w *work) Forbid(ctx context.Context) error {
	_, err := w.call(ctx, request{verb: "forbid"})
	return lookAgain(err)
}

// lookAgain is for a request that may or may not have arrived.
func lookAgain(err error) error {
	if errors.Is(err, errAway) {
		return fault.Transientf("%w", err)
	}
	return err
}

// Remove does without a node that is away, as one that reboots is. What stays there starts nothing, and later work clears it.
func (w *work) Remove(ctx context.Context) error {
	if w.task.Action != nil {
		_, _ = w.call(ctx, request{verb: "remove"})
	}
	return nil
}

func (w *work) Inspect(ctx context.Context) (remote.State, error) {
	if w.task.Action == nil {
		return remote.State{Phase: remote.Missing}, nil
	}
	r := request{verb: "inspect"}
	if w.last.word == "running" {
		r.number = watchSeconds
	}
	got, err := w.call(ctx, r)
	w.last = got
	switch {
	case ctx.Err() != nil:
		return remote.State{}, ctx.Err()
	case err == nil:
		return stateOf(got, w.task), nil
	case w.host == "":
		return remote.State{}, err
	}
	return remote.State{Phase: remote.Unreachable, Waiting: err.Error()}, nil
}

func (w *work) call(ctx context.Context, r request) (reply, error) {
	if w.host == "" {
		host, err := w.login.host(ctx, w.task.Node, func() (string, error) { return w.address(ctx) })
		if err != nil {
			return reply{}, fmt.Errorf("node %s can't be reached: %w", w.task.Node, err)
		}
		w.host = host
	}
	r.name = w.task.Name()
	got, err := w.login.call(ctx, w.host, r)
	if err != nil {
		err = fmt.Errorf("node %s can't be reached at %w", w.task.Node, err)
	}
	return got, err
}

func (w *work) address(ctx context.Context) (string, error) {
	for _, variable := range w.task.Env {
		if address, found := strings.CutPrefix(variable, "REFIT_NODE_ADDRESS="); found {
			return address, nil
		}
	}
	node, err := w.task.Cluster.Fresh().Node(ctx, w.task.Node)
	if err != nil || node == nil {
		return "", err
	}
	return command.Address(node), nil
}
