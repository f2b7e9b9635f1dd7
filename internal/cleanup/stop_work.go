package cleanup

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/spec"
)

// StopWork forbids or stops work in this state folder, and waits until it isn't running.
func (u Undoer) StopWork(ctx context.Context, in contract.WorkInput) (contract.Outcome, error) {
	out := contract.Outcome{Folder: cmp.Or(in.Work.Folder, u.Folder.ID)} // work that has lost its mark can only be looked for here
	if out.Folder != u.Folder.ID {
		return out, nil
	}
	if err := u.Folder.Stop(ctx, in.Work.Key); err != nil {
		return out, err
	}
	await.Say(ctx, "letting "+in.Work.What+" end")
	state, err := u.Folder.Await(ctx, in.Work.Key, nil)
	if err == nil && state.Phase == contract.WorkNotStarted { // the folder could not record it
		state.Phase = contract.WorkForbidden
	}
	out.Phase, out.Error, out.NoPlan = state.Phase, state.Result.Error, state.Result.Terraform.NoPlan
	out.TerraformTrouble = state.Result.Terraform.TerraformTrouble
	if err == nil && in.Applying {
		err = u.NarrowApplied(ctx, in.Run, in.Work.Key, state.Phase)
	}
	return out, err
}

// Task is as much of marked work as the mark itself tells.
func (u Undoer) Task(w contract.Work) remote.Task {
	return remote.Task{Cluster: u.Cluster, Key: w.Key, Node: w.Remote.Node, Namespace: w.Remote.Namespace}
}

// Entry returns what the run's marks have for remote work now, after any change.
func (u Undoer) Entry(ctx context.Context, run contract.Run, w contract.Work, change func(*contract.Work)) (entry contract.Work, found bool, err error) {
	entry = w
	amend := func(standing *contract.Work) {
		change(standing)
		entry, found = *standing, true
	}
	if err := hold.Amend(ctx, u.Cluster, w.Remote.Node, run.Owner, w.Key, amend); err != nil || found {
		return entry, found, err
	}
	err = u.Lock(run).AmendWork(ctx, w.Key, amend)
	return entry, found, err
}

// StopRemote forbids or awaits work, and then removes it.
func (u Undoer) StopRemote(ctx context.Context, in contract.WorkInput, task remote.Task) (contract.Outcome, error) {
	entry, found, err := u.Entry(ctx, in.Run, in.Work, func(*contract.Work) {})
	if err != nil {
		return contract.Outcome{}, err
	}
	node, err := u.nodeUID(ctx, entry.Remote.Node)
	if err != nil {
		return contract.Outcome{}, err
	}
	state := remote.State{Phase: remote.Forbidden} // whoever knew its end has told it
	if !entry.Over {
		work, err := action.Open(ctx, spec.ActionKind(entry.Remote.Kind), task)
		if err == nil {
			state, err = remote.Stop(ctx, work, entry, u.KeepOutput(in.Run, entry, work, task))
		}
		if err != nil {
			return contract.Outcome{}, err
		}
	}
	settled := !found
	if found && state.Phase == remote.Missing {
		if settled, err = u.settledMeanwhile(ctx, in, node); err != nil {
			return contract.Outcome{}, err
		}
	}
	if settled && state.Phase == remote.Missing { // another settle has finished with it
		state.Phase = remote.Forbidden
	}
	return state.Outcome(), u.EndRemote(ctx, in, task)
}

// KeepOutput returns what copies remote work's output to the state folder. That is nil if the secrets to hide in it aren't known.
func (u Undoer) KeepOutput(run contract.Run, entry contract.Work, work remote.Work, task remote.Task) func(context.Context, remote.State) {
	if task.Action == nil || u.Folder == nil {
		return nil
	}
	return u.Folder.Logs().Copier(run.LogLabel(entry, entry.Remote.Step, entry.Remote.Node), work, task).Look
}

// settledMeanwhile tells work that another settle has removed from work that is lost. A mark that went with its node shows nothing.
func (u Undoer) settledMeanwhile(ctx context.Context, in contract.WorkInput, node types.UID) (bool, error) {
	entry, found, err := u.Entry(ctx, in.Run, in.Work, func(*contract.Work) {})
	if err != nil || found {
		return entry.Over, err
	}
	now, err := u.nodeUID(ctx, in.Work.Remote.Node)
	return now == node, err
}

// nodeUID is empty for a node that has left.
func (u Undoer) nodeUID(ctx context.Context, name string) (types.UID, error) {
	node, err := u.Cluster.Fresh().Node(ctx, name)
	if err != nil || node == nil {
		return "", err
	}
	return node.UID, nil
}

// EndRemote removes work that is over. The mark says so first, or what is missing would pass for lost.
func (u Undoer) EndRemote(ctx context.Context, in contract.WorkInput, task remote.Task) error {
	entry, _, err := u.Entry(ctx, in.Run, in.Work, func(w *contract.Work) { w.Over = true })
	if err != nil || entry.Ended {
		return err
	}
	task.Namespace = entry.Remote.Namespace
	work, err := action.Open(ctx, spec.ActionKind(entry.Remote.Kind), task)
	if err == nil {
		err = work.Remove(ctx)
	}
	if err == nil {
		_, _, err = u.Entry(ctx, in.Run, in.Work, func(w *contract.Work) { w.Ended = true })
	}
	return err
}
