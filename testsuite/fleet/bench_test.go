package fleet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// target is the most that a cluster may cost in the large fleet, as a multiple of its cost in the small one.
const target = 1.2

var atOnce = flag.Int("at-once", 100, "the most clusters that a wave of the benchmark has at work")

// cost is that of one fleet, or the sum for several.
type cost struct {
	fleets                          []starter.Fleet
	clusters, histories             int
	most, total                     sizes
	seconds, workerCPU, temporalCPU float64
}

// BenchmarkFleet upgrades the same 1,000 stand-ins as one fleet and as ten. All poll throughout, and renew their polls in bursts
// that a single small fleet could miss. Half of the small fleets run before the large one, since the machine's speed drifts.
func BenchmarkFleet(b *testing.B) {
	s := newScene(b, lab.NewTemporal(b), 25*time.Minute)
	clusters := numbered("shop-eu-west-1", 1000)
	s.clusters.serve(clusters...)

	// This also has Temporal load every task queue before anything is compared.
	var refused cost
	s.block(clusters)
	s.measure(&refused, clusters)
	s.count(&refused, spec.PhaseRefused)
	printTable("1,000 clusters, each refused with a long blocker of its own", largestRows(refused))
	for _, cluster := range clusters {
		s.clusters.with(cluster.Name, func(c *standIn) { c.blockers = nil })
	}

	var small, large cost
	for i, hundred := range slices.Collect(slices.Chunk(clusters, 100)) {
		if i == 5 {
			s.measure(&large, clusters)
		}
		s.measure(&small, hundred)
	}
	// Between two fleets, this would give Temporal time to do some of their work unmeasured.
	s.count(&small, spec.PhaseSucceeded)
	s.count(&large, spec.PhaseSucceeded)
	s.wantRuns(2, clusters...)
	printTable("Ten fleets of 100 clusters, and one of 1,000", slices.Concat(perClusterRows(small, large), largestRows(small, large)))
}

// measure runs a fleet whose waves have the same shares of its clusters at any size.
func (s *scene) measure(sum *cost, clusters []spec.FleetCluster) {
	percent := len(clusters) / 100
	// Under a name that has been used, it would skip the soak that has passed.
	file := s.file(fmt.Sprintf("shops-%d", time.Now().UnixNano()), usualUpgrade,
		spec.Wave{Name: "canary", Clusters: clusters[:percent]},
		spec.Wave{Name: "staging", Clusters: clusters[percent : 20*percent], MaxConcurrent: min(10, *atOnce), Soak: spec.Duration(briefSoak)},
		spec.Wave{Name: "early", Clusters: clusters[20*percent : 50*percent], MaxConcurrent: min(25, *atOnce)},
		spec.Wave{Name: "rest", Clusters: clusters[50*percent:], MaxConcurrent: min(100, *atOnce)})
	began, workerCPU, temporalCPU := time.Now(), s.cpu(s.worker.Pid), s.cpu(s.temporalPID())
	f := s.start(file)
	s.awaitClose(f)
	sum.seconds += time.Since(began).Seconds()
	sum.workerCPU += s.cpu(s.worker.Pid) - workerCPU
	sum.temporalCPU += s.cpu(s.temporalPID()) - temporalCPU
	sum.clusters, sum.fleets = sum.clusters+len(clusters), append(sum.fleets, f)
}

// count adds up the histories of the fleets that were measured.
func (s *scene) count(sum *cost, want spec.Phase) {
	for _, f := range sum.fleets {
		s.wantEnd(f, want)
		histories := s.histories(f)
		most, total := s.wantWithinLimits(histories)
		sum.histories += len(histories)
		sum.total.events, sum.total.bytes = sum.total.events+total.events, sum.total.bytes+total.bytes
		sum.most = sizes{max(sum.most.events, most.events), max(sum.most.bytes, most.bytes), max(sum.most.payload, most.payload)}
	}
}

// cpu is in seconds.
func (s *scene) cpu(pid int) float64 {
	process, err := procfs.NewProc(pid)
	s.must(err)
	stat, err := process.Stat()
	s.must(err)
	return stat.CPUTime()
}

func (s *scene) temporalPID() int {
	written, err := os.ReadFile(filepath.Join(s.server.Dir(), "temporal.pid"))
	s.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
	s.must(err)
	return pid
}

// perClusterRows fails nothing for a missed target, since a busy machine can cause one.
func perClusterRows(small, large cost) [][]string {
	row := func(title, format string, of func(cost) float64) []string {
		few, many, verdict := of(small)/float64(small.clusters), of(large)/float64(large.clusters), "MISSES"
		if many/few <= target {
			verdict = "at most"
		}
		return []string{title, fmt.Sprintf(format, few), fmt.Sprintf(format, many), fmt.Sprintf("%.2f× (%s %.1f×)", many/few, verdict, target)}
	}
	return [][]string{
		row("Events a cluster", "%.1f", func(c cost) float64 { return float64(c.total.events) }),
		row("History a cluster", "%.1f KiB", func(c cost) float64 { return float64(c.total.bytes) / 1024 }),
		row("Time a cluster", "%.0f ms", func(c cost) float64 { return c.seconds * 1000 }),
		row("CPU a cluster", "%.1f ms", func(c cost) float64 { return (c.workerCPU + c.temporalCPU) * 1000 }),
		row("The worker's part of that", "%.1f ms", func(c cost) float64 { return c.workerCPU * 1000 }),
	}
}

func largestRows(costs ...cost) [][]string {
	row := func(title string, format func(int) string, of func(sizes) int) []string {
		cells, verdict := []string{title}, "below"
		for _, c := range costs {
			cells = append(cells, format(of(c.most)))
			if of(c.most) > of(warnings) {
				verdict = "ABOVE"
			}
		}
		return append(cells, fmt.Sprintf("%s the warning at %s; the limit is %s", verdict, format(of(warnings)), format(of(limits))))
	}
	bytes := func(n int) string { return text.Bytes(int64(n)) }
	histories := []string{"Histories a fleet"}
	for _, c := range costs {
		histories = append(histories, strconv.Itoa(c.histories/len(c.fleets)))
	}
	return [][]string{
		row("The longest history, in events", strconv.Itoa, func(s sizes) int { return s.events }),
		row("The largest history", bytes, func(s sizes) int { return s.bytes }),
		row("The largest payload", bytes, func(s sizes) int { return s.payload }),
		histories,
	}
}

func printTable(title string, rows [][]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Printf("\n%s\n", title)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
	}
	_ = table.Flush()
}
