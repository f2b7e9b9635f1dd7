// Package bench_test measures refit beside a kubectl script and a floor, on one lab in one run.
// docs/performance.md has the method and the results.
package bench_test

import (
	"flag"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

var runs = flag.Int("runs", 3, "how often each contender runs")

func TestMain(m *testing.M) { lab.Main(m) }
