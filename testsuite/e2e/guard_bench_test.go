package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

const (
	largePlanBytes = 100 << 20
	guardMemoryMB  = 500
)

// A largePlan repeats its part, numbered at each #, between its head and its tail.
type largePlan struct{ name, head, part, tail string }

func largePlans() []largePlan {
	const (
		plan     = `{"format_version":"1.2","resource_changes":[`
		resource = plan + `{"address":"a.b","change":{"actions":["update"],`
		// Each plan ends with a delete, which shows that it was read to the end.
		last     = `{"address":"a.0","change":{"actions":["delete"]}}]}`
		lastStep = `{"op":"delete","urn":"a.0::b::c::d"}],"duration":1}`
	)
	values := `{` + strings.Repeat(`"attribute":{"name":"a value of some length","ports":[80,443]},`, 40) + `"id":"x"}`
	return []largePlan{
		{"5 kB resources", plan, `{"address":"a.b[#]","change":{"actions":["update"],"before":` + values + `,"after":` + values + `}},`, last},
		{"tiny deletes", plan, `{"address":"a.b#","change":{"actions":["delete"]}},`, last},
		{"one string", resource + `"after":{"a":"`, strings.Repeat("x", 1000), `"}}},` + last},
		{"one map", resource + `"after":{`, `"#":{},`, `"a":1}}},` + last},
		{"one set of marks", resource + `"after_sensitive":{`, `"#":{"a":true},`, `"a":true}}},` + last},
		{"Pulumi replacements", `{"steps":[`, `{"op":"replace","urn":"urn:pulumi:a::b::c:d:E::#"},`, lastStep},
	}
}

// BenchmarkGuardMemory reports the peak resident memory of refit guard on 100 MiB plans.
func BenchmarkGuardMemory(b *testing.B) {
	refit, path := lab.Refit(b), filepath.Join(b.TempDir(), "plan.json")
	for _, plan := range largePlans() {
		b.Run(plan.name, func(b *testing.B) {
			lab.Must(b, plan.write(path))
			var peakMB float64
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), refit, "guard", "--output", "json", path)
				out, err := cmd.Output()
				var result spec.GuardResult
				if json.Unmarshal(out, &result) != nil || result.Error != "" || result.RefusedCount == 0 || !strings.HasPrefix(result.Refused[0].Address, "a.0") {
					b.Fatalf("%v: %.500s", err, out)
				}
				peakMB = max(peakMB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
			}
			b.ReportMetric(peakMB, "peak-MB")
			if peakMB >= guardMemoryMB {
				b.Errorf("the peak is %.0f MB, and the limit %d", peakMB, guardMemoryMB)
			}
		})
	}
}

// write streams the plan: on Linux, a child's peak starts at that of its parent.
func (p largePlan) write(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file) // Flush reports any failed write.
	size, _ := w.WriteString(p.head)
	for i := 0; size < largePlanBytes; i++ {
		part := strings.ReplaceAll(p.part, "#", fmt.Sprint(i))
		_, _ = w.WriteString(part)
		size += len(part)
	}
	_, _ = w.WriteString(p.tail)
	return errors.Join(w.Flush(), file.Close())
}
