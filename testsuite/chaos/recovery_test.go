package chaos_test

import (
	"slices"
	"testing"
	"time"

	"github.com/refit-project/refit/testsuite/internal/chaos"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func BenchmarkResumeAfterKill(b *testing.B) { measure(b, chaos.Resuming, 15*time.Second) }

func BenchmarkReleaseAfterTerminate(b *testing.B) { measure(b, chaos.Releasing, 30*time.Second) }

// measure alternates runs with and without the fault, so both see the same machine.
func measure(b *testing.B, recovery chaos.Recovery, target time.Duration) {
	cluster, err := sandbox.StartCluster(b.Context(), lab.New)
	lab.Must(b, err)
	defer cluster.Close()
	var faulted, baseline []time.Duration
	for b.Loop() {
		with, err := rig.Time(b.Context(), cluster, recovery)
		lab.Must(b, err)
		without, err := rig.Time(b.Context(), cluster, recovery.Baseline())
		lab.Must(b, err)
		faulted, baseline = append(faulted, with), append(baseline, without)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(faulted).Seconds(), "median-s")
	b.ReportMetric(slices.Max(faulted).Seconds(), "max-s")
	b.ReportMetric(median(baseline).Seconds(), "baseline-median-s")
	if median(faulted) > target {
		b.Errorf("the median is %s, and the target is %s", median(faulted), target)
	}
}

func median(samples []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
