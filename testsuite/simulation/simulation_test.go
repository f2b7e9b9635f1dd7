package simulation

import (
	"flag"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	runs      = flag.Int("runs", 50, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

const (
	// From fullCoverage seeds on, every activity must have been faulted.
	fullCoverage = 10_000
	maxReported  = 20
)

func TestSimulatedRuns(t *testing.T) {
	var (
		workers sync.WaitGroup
		taken   atomic.Int64
		mu      sync.Mutex
	)
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // nearly all that a seed allocates is garbage
	// But Temporal's test environment never frees a workflow that is still waiting, and nine times that would fill the machine.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(5 << 30))
	total, broken := NewCoverage(), 0
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1); i <= int64(*runs); i = taken.Add(1) {
				seed := *firstSeed + uint64(i) - 1
				result := Run(seed)
				mu.Lock()
				total.Add(result.Coverage)
				if *runs == 1 {
					t.Log("\n" + strings.Join(result.Trace, "\n"))
				}
				if len(result.Breaches) > 0 {
					if broken++; broken <= maxReported {
						t.Errorf("seed %d broke the rule %q: %s\nFor its trace, run: make simulate RUNS=1 SEED=%[1]d", seed, result.Breaches[0].Rule, result.Breaches[0].How)
					}
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if *runs > 1 {
		t.Logf("\n%s\n%d of %d seeds broke a rule", total, broken, *runs)
	}
	if unfaulted := total.Unfaulted(); *runs >= fullCoverage && len(unfaulted) > 0 {
		t.Errorf("these activities were not faulted both before and after their effect: %v", unfaulted)
	}
}

func TestASeedAlwaysGivesTheSameTrace(t *testing.T) {
	for seed := range uint64(10) {
		first, second := Run(seed).Trace, Run(seed).Trace
		if !slices.Equal(first, second) {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, strings.Join(first, "\n"), strings.Join(second, "\n"))
		}
	}
}

func TestEveryActivityHasAModel(t *testing.T) {
	s := newSimulation(1)
	for _, name := range activityNames() {
		if s.handlers[name] == nil {
			t.Errorf("the activity %s has no model. Serve one in a model_*.go file", name)
		}
	}
}
