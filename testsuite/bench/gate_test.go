package bench_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// started counts how often the node command has started on each node.
func (f *fleet) started(version string) map[string]int {
	log, _ := os.ReadFile(f.path("started")) // the first command makes it
	counts := map[string]int{}
	for line := range strings.Lines(string(log)) {
		if node, found := strings.CutSuffix(line, " "+version+"\n"); found {
			counts[node]++
		}
	}
	return counts
}

// awaitStarted gives up only if the roll stands still.
func (f *fleet) awaitStarted(version string, nodes int) {
	f.b.Helper()
	for seen := 0; seen < nodes; {
		f.must(lab.Await(f.ctx, "the next node's command", func(context.Context) error {
			before := seen
			if seen = len(f.started(version)); seen == before {
				return fmt.Errorf("%d have started", seen)
			}
			return nil
		}))
	}
}

// closeGate makes node commands wait until it is opened.
func (f *fleet) closeGate() (open func()) {
	f.must(os.WriteFile(f.path("gate"), nil, 0o600))
	return func() { f.must(os.Remove(f.path("gate"))) }
}
