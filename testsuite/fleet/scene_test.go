package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A scene is a Temporal, a worker for fleets, and the stand-ins.
type scene struct {
	testing.TB
	ctx      context.Context
	server   *lab.Temporal
	client   client.Client
	clusters *standIns
	// worker is a process of its own, so that its CPU time is too.
	worker     *os.Process
	stopWorker func()
}

func newScene(t testing.TB, server *lab.Temporal, within time.Duration) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), within)
	t.Cleanup(cancel)
	c, err := dial(server.Address)
	lab.Must(t, err)
	t.Cleanup(c.Close)
	s := &scene{TB: t, ctx: ctx, server: server, client: c, clusters: newStandIns(t, c)}
	s.startWorker()
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	lab.Must(s, err)
}

func (s *scene) startWorker() {
	self, err := os.Executable()
	s.must(err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+s.server.Address), os.Stderr
	input, err := cmd.StdinPipe()
	s.must(err)
	s.must(cmd.Start())
	s.worker, s.stopWorker = cmd.Process, sync.OnceFunc(func() { s.must(errors.Join(input.Close(), cmd.Wait())) })
	s.Cleanup(s.stopWorker)
}

// The sizes of an upgrade, in bytes. Some 25 checks of a huge one fill a history, or 9 turns.
const usualUpgrade, hugeUpgrade = 3 << 10, 240 << 10

// file returns a valid fleet whose upgrade has about that size.
func (s *scene) file(name string, size int, waves ...spec.Wave) spec.Fleet {
	s.Helper()
	var steps []string
	for i := range size / usualUpgrade {
		steps = append(steps, fmt.Sprintf(`{"name": "step-%d", "run": {"exec": ["./note.sh", %q]}}`, i, strings.Repeat("a note. ", (usualUpgrade-64)/8)))
	}
	upgrade := fmt.Sprintf(`{"steps": [%s]}`, strings.Join(steps, ","))
	data, err := json.Marshal(spec.Fleet{APIVersion: spec.APIVersion, Kind: spec.KindFleet, Name: name, Upgrade: spec.UpgradeTemplate{RawMessage: []byte(upgrade)}, Waves: waves})
	s.must(err)
	file, err := specfile.DecodeFleet(data, nil)
	s.must(err)
	return file
}

func numbered(prefix string, count int) (clusters []spec.FleetCluster) {
	for i := range count {
		clusters = append(clusters, spec.FleetCluster{Name: fmt.Sprintf("%s-%04d", prefix, i)})
	}
	return clusters
}

func (s *scene) start(file spec.Fleet) starter.Fleet {
	s.Helper()
	f, err := starter.StartFleet(s.ctx, s.client, file, spec.FleetDemands{})
	s.must(err)
	return f
}

func (s *scene) steer(f starter.Fleet, verb spec.Verb, id string) {
	s.Helper()
	_, err := f.Run.Steer(s.ctx, verb, spec.Steer{ID: id, By: "ada"})
	s.must(err)
}

// await returns the first status of which it is true.
func (s *scene) await(f starter.Fleet, what string, is func(spec.FleetStatus) bool) spec.FleetStatus {
	s.Helper()
	for tick := time.Tick(100 * time.Millisecond); ; <-tick {
		status, err := f.Status(s.ctx)
		if err == nil && is(status) {
			return status
		}
		if s.ctx.Err() != nil || status.HasEnded() {
			s.Fatalf("waiting for %s: the fleet is %s: %s%s (%v)", what, status.Phase, status.Waiting, status.Message, err)
		}
	}
}

// awaitClose asks nothing of the fleet and its clusters, as following it would.
func (s *scene) awaitClose(f starter.Fleet) {
	_ = s.client.GetWorkflow(s.ctx, f.Run.WorkflowID, f.Run.RunID).Get(s.ctx, nil) // its status has the outcome
}

func (s *scene) wantEnd(f starter.Fleet, want spec.Phase) spec.FleetStatus {
	s.Helper()
	s.awaitClose(f)
	status, err := f.Follow(s.ctx, func(spec.FleetStatus) {})
	if err != nil || status.Phase != want {
		s.Fatalf("the fleet is %s, want %s: %.500s%s (%v)", status.Phase, want, status.Message, status.Waiting, err)
	}
	return status
}

func (s *scene) wantRuns(want int, clusters ...spec.FleetCluster) {
	s.Helper()
	for _, cluster := range clusters {
		if got := len(s.clusters.seen(cluster.Name).runs); got != want {
			s.Errorf("%s has had %d runs, want %d", cluster.Name, got, want)
		}
	}
}
