package wording

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

func TestLinesAreGatheredByWhatTheySay(t *testing.T) {
	deleted := []string{
		Destroyed("my infra", []string{"a.b", "a.c (replaced)"}, true), Destroyed("infra", []string{"a.b"}, false),
		PodsDeleted([]string{"shop/cart-0"}, "w-1", spec.Duration(time.Minute)),
		"the upgrade of release shop/web deleted data, which no rollback brings back: PersistentVolumeClaim shop/db",
		"the upgrade of release shop/web may have deleted: Service shop/a", "the rollback of release shop/web deleted: Service shop/b",
		"namespace shop was removed", "pod shop/db-0 of the failed revision was not ready, and was deleted to be replaced",
	}
	left := []string{
		"PersistentVolumeClaim shop/db was kept, since it holds data", "namespace shop was kept: forbidden", NodeSpareStays("w-1"),
		"release shop/web was not rolled back: someone else made revision 4 during the run", "node w-1 stays cordoned, in quarantine",
		"shop/a came back to node w-1 despite the cordon, and stayed", "someone else has cordoned w-2, which refit leaves as it is",
	}
	others := []string{"terraform in infra applied: 1 added, 0 changed, 0 destroyed", "node w-1 is schedulable again", "  namespace quoted was removed"}
	all := append(append(others, deleted...), left...)
	inChanges, inProblem := spec.Report{Notes: all}, spec.Remainder{}
	for _, line := range all {
		inChanges.Changed = append(inChanges.Changed, spec.Change{Text: line})
		inProblem.Text += line + "\n"
	}
	for name, r := range map[string]spec.Report{
		"notes": {Notes: all}, "a repair": {Undone: all}, "changes and notes": inChanges, "an error": {Remaining: []spec.Remainder{inProblem}},
	} {
		r = WithDeletedAndLeft(r)
		assert.Equal(t, deleted, r.Deleted, name)
		assert.Equal(t, left, r.Left, name)
	}
}
