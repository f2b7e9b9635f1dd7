package bench_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// spread gives the median, and then the least and the most.
func (s samples) spread(decimals int) string {
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f to %.[1]*[4]f)", decimals, s.median(), slices.Min(s), slices.Max(s))
}

func (f *fleet) seconds(work func() error) float64 {
	f.b.Helper()
	start := time.Now()
	f.must(work())
	return time.Since(start).Seconds()
}

// against gives a figure beside its target. A miss fails nothing, since a busy machine can cause one.
func against(format string, figure, target float64) string {
	verdict := "MISSES" // as does a figure that is no number
	if figure <= target {
		verdict = "at most"
	}
	return fmt.Sprintf(format+" (%s "+format+")", figure, verdict, target)
}

const ratio = "%.2f×"

func printTable(title string, rows ...[]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Printf("\n%s\n", title)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
	}
	_ = table.Flush()
	fmt.Println()
}
