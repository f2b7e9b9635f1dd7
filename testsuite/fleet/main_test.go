// Package fleet_test runs large fleets: the real Fleet workflow on a real Temporal, with stand-ins for the clusters.
// docs/performance.md has the benchmark's method and results.
package fleet_test

import (
	"fmt"
	"io"
	"os"
	"testing"

	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/worker"
)

// workerVariable has a Temporal's address, and makes this binary the fleets' worker there.
const workerVariable = "REFIT_TEST_FLEET_WORKER"

func TestMain(m *testing.M) {
	if address := os.Getenv(workerVariable); address == "" {
		lab.Main(m)
	} else if err := serveFleets(address); err != nil {
		fmt.Fprintln(os.Stderr, "the fleets' worker:", err)
		os.Exit(1)
	}
}

// serveFleets ends with its input, so it can't outlive the test.
func serveFleets(address string) error {
	c, err := dial(address)
	if err != nil {
		return err
	}
	defer c.Close()
	w, err := worker.StartForFleets(c)
	if err != nil {
		return err
	}
	defer w.Stop()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func dial(address string) (client.Client, error) {
	return client.Dial(client.Options{HostPort: address, Identity: "lab", Logger: logging.Temporal(zap.NewNop())})
}
