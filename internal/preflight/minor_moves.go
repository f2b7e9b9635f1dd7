package preflight

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// minorMove is the control plane's arrival at a minor.
type minorMove struct {
	to version.Version
	// first and last are the indexes of the steps that may do it. If none does, they are past the last step.
	first, last int
}

// minorMoves has each minor that a run passes through. Where controlPlaneAt has the earliest
// moment, this goes by the movers, or a step that upgrades an add-on in time would seem late.
func minorMoves(u spec.Upgrade, from string, movers []string) (moves []minorMove) {
	_, end := controlPlaneAt(u, from, movers)
	for minor := minorNumber(from) + 1; minor <= minorNumber(end); minor++ {
		aimsThere := func(step spec.Step) bool { return minorNumber(versionAimedAt(u, step)) >= minor }
		first := slices.IndexFunc(u.Steps, func(step spec.Step) bool { return aimsThere(step) && slices.Contains(movers, step.Name) })
		move, to := minorMove{first: len(u.Steps), last: len(u.Steps)}, end
		if first >= 0 {
			move, to = minorMove{first: first, last: lastCommandLike(u, first)}, versionAimedAt(u, u.Steps[first])
		}
		if minorNumber(to) != minor {
			to = fmt.Sprint("1.", minor)
		}
		move.to, _ = version.Parse(to) // it has a minor number
		moves = append(moves, move)
	}
	return moves
}

// lastCommandLike looks past a mover that is only the first of several commands and approvals, as a backup is.
func lastCommandLike(u spec.Upgrade, mover int) int {
	last := mover
	if u.Steps[mover].Terraform != nil || u.Steps[mover].Nodes != nil {
		return last
	}
	for i := mover + 1; i < len(u.Steps) && u.Steps[i].Nodes == nil; i++ {
		if step := u.Steps[i]; step.Changes().Unforeseeable() && step.Terraform == nil && minor(u.Target(step)) == minor(u.Target(u.Steps[mover])) {
			last = i
		}
	}
	return last
}
