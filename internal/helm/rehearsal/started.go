package rehearsal

import (
	"path/filepath"
	"slices"
	"strings"
)

// Started is a release that is rendered, and whose dry runs may be under way.
type Started struct {
	// Outline lacks Changes, Hooks, BreakingCRDs and the verdicts of the dry runs.
	Outline Trial

	release string
	done    chan struct{}
	whole   Trial
	err     error
}

// Wait returns the whole Trial. It ends with the context that the release was started with.
func (s *Started) Wait() (Trial, error) {
	<-s.done
	return s.whole, s.err
}

// finishInBackground closes the trial. From here on, only what the outline lacks is written.
func finishInBackground(t *trial) *Started {
	s := &Started{Outline: t.Trial, release: t.Release, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer t.Close()
		if s.err = t.Fence.Explain(t.Call(t.finish)); s.err != nil {
			return
		}
		// Values that a command may rewrite first prove nothing.
		if slices.ContainsFunc(t.spec.ValuesFiles, func(file string) bool { return strings.Contains(t.ahead.Commands, filepath.Base(file)) }) {
			t.Unsure, t.Refused, t.LeftOver = slices.Concat(t.Refused, t.Unsure), nil, nil
		}
		s.whole = t.Trial
	}()
	return s
}
