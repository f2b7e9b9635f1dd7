package settle

import (
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// Report is how a settle went.
type Report struct {
	// Undone, and what Stays of interrupted work, are worth telling only if the run
	// didn't succeed. Notes always are.
	Undone, Stays, Notes []string
	// Problems need a person. Trying again won't help.
	Problems []string
	// Held has the undos that were refused. Their marks stay, for the next settle.
	Held []string

	// The rest is for the record of versions. Run tells ControlPlane, and Node tells Kubelet.
	ControlPlane, Kubelet string
	// RolledBack has releases as namespace/name. NotRolledBack has those that stay changed, the last one first.
	RolledBack    []string
	NotRolledBack []spec.ReleaseChange
}

// problem is recorded before the mark that shows it is removed.
func (r *Report) problem(fx Effects, scope contract.Run, text string) {
	r.add(Report{Problems: []string{text}})
	_ = fx.Record(contract.ProblemInput{Run: scope, Text: text}) // the caller still reports it, and the undo matters more
}

func (r *Report) heldIf(err error, what string) bool {
	if err != nil {
		r.Held = append(r.Held, what+": "+err.Error())
	}
	return err != nil
}

// noteRelease keeps how a rollback has left its release.
func (r *Report) noteRelease(release contract.ReleaseBefore, back contract.RolledBack, err error) {
	switch {
	case err != nil:
		change := release.Change()
		change.Unfinished = true
		r.NotRolledBack = append(r.NotRolledBack, change)
	case back.Stays != nil:
		r.NotRolledBack = append(r.NotRolledBack, *back.Stays)
	case len(back.Undone) > 0:
		r.RolledBack = append(r.RolledBack, release.String())
	}
}

// add appends another report.
func (r *Report) add(other Report) {
	r.Undone = slices.Concat(r.Undone, other.Undone)
	r.Stays = slices.Concat(r.Stays, other.Stays)
	r.Notes = slices.Concat(r.Notes, other.Notes)
	for _, problem := range other.Problems {
		if !slices.Contains(r.Problems, problem) {
			r.Problems = append(r.Problems, problem)
		}
	}
	r.Held = slices.Concat(r.Held, other.Held)
	r.RolledBack, r.NotRolledBack = slices.Concat(r.RolledBack, other.RolledBack), slices.Concat(r.NotRolledBack, other.NotRolledBack)
}
