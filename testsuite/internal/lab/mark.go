package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
)

const markPrefix = "REFIT_LAB_MARK_"

// A Mark is a unique NAME=VALUE entry for an environment. Descendants inherit it even
// when they detach, so it identifies a whole tree of processes. Marks nest.
type Mark string

// NewMark returns a mark that no process carries yet.
func NewMark() Mark { return Mark(markPrefix + rand.Text() + "=1") }

// Processes returns the IDs of the live processes that carry the mark, other than this one.
func (m Mark) Processes() ([]int, error) {
	if !strings.HasPrefix(string(m), markPrefix) {
		return nil, fmt.Errorf("%q is not a lab's mark", m)
	}
	pids, err := processesWith(string(m))
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == os.Getpid() }), err
}

// Kill sends SIGKILL to the processes that carry the mark, until none is left.
func (m Mark) Kill(ctx context.Context) error {
	// A process shows no environment while it execs, so one empty pass proves too little.
	emptyPasses := 0
	return Await(ctx, "the marked processes to end", func(context.Context) error {
		pids, err := m.Processes()
		if err != nil {
			return fatal{err}
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			emptyPasses = -1
		}
		if emptyPasses++; emptyPasses < 2 {
			return fmt.Errorf("still running: %v", pids)
		}
		return nil
	})
}

func isMark(variable string) bool { return strings.HasPrefix(variable, markPrefix) }
