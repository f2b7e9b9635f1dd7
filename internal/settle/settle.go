// Package settle is the one undo. It is driven only by the marks in the cluster,
// and can be repeated, so the same code serves the workflow that made a change,
// its parent, the Repair workflow, and a repair without Temporal.
//
// The order is: forbid new starts, await running work, undo, unlock. It does no
// I/O of its own, so that workflows can call it. Package cleanup has that I/O.
package settle

import (
	"slices"

	"github.com/refit-project/refit/internal/contract"
)

// Effects is the I/O of a settle. Each call waits out an outage, so an error is
// a real failure.
type Effects interface {
	Forbid(contract.Run) (contract.Marks, error)
	// StopHolder returns once the workflow with that ID, if it is not the caller, has closed.
	StopHolder(workflowID string) error
	StopWork(contract.WorkInput) (contract.Outcome, error)
	ReleaseNode(contract.ReleaseNodeInput) (contract.Released, error)
	RollBack(contract.RollBackInput) (contract.RolledBack, error)
	SettleApplied(contract.Run) (notes []string, err error)
	RunUndo(contract.UndoInput) (contract.Outcome, error)
	DropUndo(contract.UndoInput) error
	Record(contract.ProblemInput) error
	// Finish makes the undos that need no place of their own in the order, and removes the mark.
	Finish(contract.Run) (notes []string, err error)
	// Together runs the tasks at once, and returns when all have.
	Together(tasks []func(Effects))
}

// Run settles a step, or with Seq 0 the whole run, which also frees the cluster.
// One undo that fails doesn't stop the others.
func Run(fx Effects, scope contract.Run) Report {
	marks, err := fx.Forbid(scope)
	if err != nil {
		return Report{Held: []string{"the cleanup could not start: " + err.Error()}}
	}
	reports := make([]Report, len(marks.Nodes)+1)
	var tasks []func(Effects)
	for i, n := range marks.Nodes {
		tasks = append(tasks, func(fx Effects) { reports[i] = Node(fx, scope, n) })
	}
	fx.Together(tasks)
	if marks.Step != nil { // second, so that no surge is undone under a drain that counts on it
		reports[len(marks.Nodes)] = Step(fx, scope, *marks.Step)
	}

	r := Report{Held: marks.Unreadable, ControlPlane: marks.ControlPlane}
	for _, part := range reports {
		r.add(part)
	}
	if scope.Seq > 0 {
		r.undoAll(fx, scope, slices.DeleteFunc(slices.Clone(marks.Undos), func(undo contract.Undo) bool { // those of nodes that have left, or didn't wait
			return undo.Node == "" || slices.ContainsFunc(marks.Nodes, func(n contract.MarkedNode) bool { return n.Name == undo.Node })
		}), false)
		return r
	}
	if len(tasks) > 0 || marks.Step != nil { // the holders have settled by now, and may have met problems
		marks, err = fx.Forbid(scope)
		r.heldIf(err, "the cluster could not be unlocked")
	}
	r.add(Report{Problems: marks.Problems, Notes: marks.Notes})
	r.undoAll(fx, scope, marks.Undos, false)
	if len(r.Held) == 0 {
		notes, err := fx.Finish(scope)
		r.Notes = append(r.Notes, notes...)
		r.heldIf(err, "the cluster could not be unlocked")
	}
	return r
}

// Node settles one node.
func Node(fx Effects, scope contract.Run, n contract.MarkedNode) (r Report) {
	if r.heldIf(fx.StopHolder(n.Holder), "node "+n.Name+" could not be released") {
		return r
	}
	scope.Seq = n.Seq
	release := contract.ReleaseNodeInput{Run: scope, Node: n.Name}
	for {
		released, err := fx.ReleaseNode(release)
		if r.heldIf(err, "node "+n.Name+" could not be released, and may still be cordoned") {
			return r
		}
		r.Kubelet = released.Kubelet
		for _, w := range released.Running {
			good, unstarted := r.stop(fx, contract.WorkInput{Run: scope, Work: w})
			release.Failed = release.Failed || !good
			if unstarted {
				release.Unstarted = append(release.Unstarted, w.Key)
			}
			release.Stopped = append(release.Stopped, w.Key)
		}
		r.undoAll(fx, scope, released.Undos, true)
		for _, undo := range released.Undos {
			release.Stopped = append(release.Stopped, undo.Work.Key)
		}
		switch {
		case len(released.Running)+len(released.Undos) > 0:
			continue
		case released.Quarantined:
			r.add(Report{Problems: []string{released.Note}})
		case released.Cordoned || released.Lifted:
			r.Notes = append(r.Notes, released.Note)
		case released.Note != "":
			r.Undone = append(r.Undone, released.Note)
		}
		return r
	}
}

// Step settles a closed step, less its nodes. It works from the mark as it was when the step
// was closed. If its holder has settled it since, each undo finds nothing to do.
func Step(fx Effects, scope contract.Run, m contract.StepMark) (r Report) {
	if r.heldIf(fx.StopHolder(m.Holder), "step "+m.Holder+" could not be stopped") {
		return r
	}
	scope.Seq = m.Seq
	for _, w := range contract.UnfinishedWork(m.Work) {
		r.stop(fx, contract.WorkInput{Run: scope, Work: w, Applying: len(m.Applied) > 0 && !w.Harmless})
	}
	if len(m.Applied) > 0 {
		notes, err := fx.SettleApplied(scope)
		r.Notes = append(r.Notes, notes...)
		if r.heldIf(err, "a release that Terraform was changing may still be pending") {
			return r
		}
	}
	for _, release := range slices.Backward(m.Releases) {
		back, err := fx.RollBack(contract.RollBackInput{Run: scope, Release: release})
		r.noteRelease(release, back, err)
		if len(back.Undone) == 0 { // so the notes say why the release stays changed
			r.add(Report{Stays: back.Notes})
		} else {
			r.add(Report{Undone: back.Undone, Notes: back.Notes})
		}
		// The mark goes all the same: a sweeper that kept rolling back would
		// fight the person who is mending the release.
		if err != nil {
			r.problem(fx, scope, err.Error())
		}
	}
	undone, err := fx.Finish(scope)
	r.Undone = append(r.Undone, undone...)
	r.heldIf(err, "the step could not be settled")
	return r
}
