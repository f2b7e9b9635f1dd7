package render

import (
	"io"
	"slices"
	"time"

	"github.com/refit-project/refit/spec"
)

// View follows a run. Show is called with each status, last with a final one,
// and not from two goroutines at once. A view ignores write errors: a closed
// terminal must not disturb an upgrade.
type View interface {
	Show(s spec.Status, now time.Time)
}

// Status prints where a run stands at one moment.
func Status(w io.Writer, s spec.Status, now time.Time) error {
	lines := slices.Concat(frame(s, now, "", 0), warned{}.fresh(s.Findings), decisions(s.Decisions))
	if s.Phase.Final() {
		return write(w, append(lines, outcome(s, false)...))
	}
	return write(w, slices.Concat(lines, asides(s), (&told{}).freshQuestion(s, now)))
}
