package settle

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/contract"
)

// stop reports whether the work ran to a good end, and whether it surely never started.
// Remote work is never sure of that: it also counts as forbidden once another settle has seen its end.
func (r *Report) stop(fx Effects, in contract.WorkInput) (good, unstarted bool) {
	scope, w := in.Run, in.Work
	outcome, err := fx.StopWork(in)
	switch {
	case w.Saves != "" && (err != nil || outcome.Phase == contract.WorkLost):
		r.Notes = append(r.Notes, SnapshotUnknown(w))
	case w.Saves != "" && outcome.Phase == contract.WorkEnded && outcome.Error == "":
		r.Notes = append(r.Notes, w.What+" ran to its end: see "+w.Saves)
	case w.Harmless && (outcome.Phase == contract.WorkLost || outcome.LeftLock):
		r.Notes = append(r.Notes, w.What+" did not end cleanly, and may have left the state locked")
	case w.Harmless:
	case err != nil:
		r.problem(fx, scope, fmt.Sprintf("the outcome of %s is unknown: %v", w.What, err))
	case outcome.Phase == contract.WorkLost:
		r.problem(fx, scope, Unknown(w))
	case outcome.Unsaved != "" || outcome.LeftLock:
		r.problem(fx, scope, outcome.Error)
	case outcome.Error != "":
		r.Stays = append(r.Stays, fmt.Sprintf("%s\nWhat %s had changed by then stays.", outcome.Error, w.What))
	case outcome.Phase == contract.WorkEnded && !outcome.NoPlan:
		r.Stays = append(r.Stays, w.What+" ran to its end, and what it changed stays")
	}
	good = err == nil && outcome.Phase == contract.WorkEnded && outcome.Error == ""
	return good, err == nil && outcome.Phase == contract.WorkForbidden && w.Remote == nil
}

// Unknown words the loss of a runner.
func Unknown(w contract.Work) string {
	return fmt.Sprintf("the outcome of %s is unknown: it was killed or lost with its runner, and was not started again. See what it did before you run again", w.What)
}

// SnapshotUnknown words the loss of a snapshot's work. A cluster that is restored from that snapshot shows the same.
func SnapshotUnknown(w contract.Work) string {
	return fmt.Sprintf("the outcome of %s is unknown. If there is a file %s, it is whole and verified", w.What, w.Saves)
}

// undoAll stops at one that is put off, so that they still run in order. Holding is true if a node waits for them.
func (r *Report) undoAll(fx Effects, scope contract.Run, undos []contract.Undo, holding bool) {
	for _, undo := range slices.Backward(undos) {
		if putOff := r.undo(fx, contract.UndoInput{Run: scope, Undo: undo, Holding: holding}); putOff {
			return
		}
	}
}

// Undo runs an undo once. It is the user's command, so a failure is not retried.
func Undo(fx Effects, in contract.UndoInput) (r Report) {
	r.undo(fx, in)
	return r
}

func (r *Report) undo(fx Effects, in contract.UndoInput) (putOff bool) {
	w := in.Undo.Work
	switch outcome, err := fx.RunUndo(in); {
	case outcome.PutOff != "":
		r.problem(fx, in.Run, fmt.Sprintf("%s was put off until after the node's release, so check the node: %s", w.What, outcome.PutOff))
		return true
	case err != nil:
		r.problem(fx, in.Run, fmt.Sprintf("%s was not run: %v. Run it by hand", w.What, err))
	case outcome.Phase == contract.WorkLost:
		r.problem(fx, in.Run, Unknown(w))
	case outcome.Error != "":
		r.problem(fx, in.Run, fmt.Sprintf("%s failed: %s\nMend the cause, and run it by hand", w.What, outcome.Error))
	case outcome.Phase == contract.WorkEnded:
		r.Undone = append(r.Undone, w.What+" was run")
	}
	r.heldIf(fx.DropUndo(in), "the cluster could not be unlocked")
	return false
}
