package view

import (
	"cmp"
	"time"

	"github.com/refit-project/refit/spec"
)

// History has one row for each run.
func History(runs []spec.PastRun, now time.Time) string {
	if len(runs) == 0 {
		return "No run was found.\n"
	}
	rows := [][]string{{"CLUSTER", "OUTCOME", "FROM", "TO", "STARTED", "TOOK", "RUN"}}
	for _, r := range runs {
		outcome, took := string(r.Phase), elapsed(r.StartedAt, r.EndedAt)
		if !r.Phase.Final() {
			took = elapsed(r.StartedAt, now) + "+"
		}
		if r.Phase == spec.PhaseSucceeded && len(r.Skipped) > 0 {
			outcome += ", with skips"
		}
		rows = append(rows, []string{r.Cluster, outcome, cmp.Or(r.From, "-"), cmp.Or(r.To, "-"), clock(r.StartedAt), cmp.Or(took, "-"), r.RunID})
	}
	return plain(table("", rows)...)
}
