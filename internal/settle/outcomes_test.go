package settle

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/internal/contract"
)

// ending answers for any work with one outcome.
type ending struct {
	script
	outcome contract.Outcome
	err     error
}

func (e *ending) StopWork(contract.WorkInput) (contract.Outcome, error) { return e.outcome, e.err }
func (e *ending) RunUndo(contract.UndoInput) (contract.Outcome, error)  { return e.outcome, e.err }

var (
	ended     = contract.Outcome{Phase: contract.WorkEnded}
	failed    = contract.Outcome{Phase: contract.WorkEnded, Error: "exit 1"}
	lost      = contract.Outcome{Phase: contract.WorkLost}
	forbidden = contract.Outcome{Phase: contract.WorkForbidden}
)

func TestWhatIsToldOfStoppedWork(t *testing.T) {
	work := contract.Work{What: "the work"}
	leftLock, unsaved, noPlan := failed, failed, ended
	leftLock.LeftLock, unsaved.Unsaved, noPlan.NoPlan = true, "errored.tfstate", true
	mayBeLocked := Report{Notes: []string{"the work did not end cleanly, and may have left the state locked"}}
	for name, tc := range map[string]struct {
		fx             ending
		harmless, good bool
		want           Report
	}{
		"never started":           {fx: ending{outcome: forbidden}},
		"ended":                   {fx: ending{outcome: ended}, good: true, want: Report{Stays: []string{"the work ran to its end, and what it changed stays"}}},
		"an apply with no plan":   {fx: ending{outcome: noPlan}, good: true},
		"failed":                  {fx: ending{outcome: failed}, want: Report{Stays: []string{"exit 1\nWhat the work had changed by then stays."}}},
		"lost":                    {fx: ending{outcome: lost}, want: Report{Problems: []string{Unknown(work)}}},
		"out of reach":            {fx: ending{err: errors.New("denied")}, want: Report{Problems: []string{"the outcome of the work is unknown: denied"}}},
		"its state is unsaved":    {fx: ending{outcome: unsaved}, want: Report{Problems: []string{"exit 1"}}},
		"its state is locked":     {fx: ending{outcome: leftLock}, want: Report{Problems: []string{"exit 1"}}},
		"a plan that failed":      {fx: ending{outcome: failed}, harmless: true},
		"a plan that was lost":    {fx: ending{outcome: lost}, harmless: true, want: mayBeLocked},
		"a plan that left a lock": {fx: ending{outcome: leftLock}, harmless: true, want: mayBeLocked},
	} {
		var r Report
		good, _ := r.stop(&tc.fx, contract.WorkInput{Work: contract.Work{What: work.What, Harmless: tc.harmless}})
		assert.Equal(t, tc.good, good, name)
		assert.Equal(t, tc.want, r, name)
		assert.Equal(t, tc.want.Problems, tc.fx.recorded, name)
	}
}

func TestAnUndoCommandIsDroppedHoweverItEnds(t *testing.T) {
	work := contract.Work{What: "the undo"}
	for name, tc := range map[string]struct {
		outcome contract.Outcome
		want    Report
	}{
		"ended":                     {ended, Report{Undone: []string{"the undo was run"}}},
		"another settle has run it": {forbidden, Report{}},
		"failed":                    {failed, Report{Problems: []string{"the undo failed: exit 1\nMend the cause, and run it by hand"}}},
		"lost":                      {lost, Report{Problems: []string{Unknown(work)}}},
	} {
		fx := &ending{outcome: tc.outcome}
		assert.Equal(t, tc.want, Undo(fx, contract.UndoInput{Undo: contract.Undo{Step: "s", Work: work}}), name)
		assert.Equal(t, []string{"drop s"}, fx.calls, name)
	}
}
