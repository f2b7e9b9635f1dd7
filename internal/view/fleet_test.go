package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

func fleetAtWork(began time.Time) spec.FleetStatus {
	return spec.FleetStatus{Fleet: "autumn", Phase: spec.PhaseRunning, StartedAt: began, Waves: []spec.WaveStatus{
		{Name: "staging", State: spec.StepDone, StartedAt: began, EndedAt: began.Add(time.Hour), Soak: "all stayed well for 30m", Clusters: []spec.ClusterStatus{
			{Name: "staging-eu", State: spec.ClusterSucceeded, From: "v1.33.4", To: "v1.34.3", Earlier: true},
		}},
		{Name: "production", State: spec.StepRunning, StartedAt: began.Add(time.Hour), Clusters: []spec.ClusterStatus{
			{Name: "prod-eu", State: spec.ClusterRunning, RunID: "1", From: "v1.33.4", To: "v1.34.3", StartedAt: began.Add(time.Hour), Message: "nodes: 3/8 done"},
			{Name: "prod-us", State: spec.ClusterWaiting, Message: "waiting for a worker.\nStart one"},
		}},
	}}
}

func TestAFleetIsOneTable(t *testing.T) {
	began := time.Date(2027, 1, 12, 8, 0, 0, 0, time.UTC)
	assert.Equal(t, `fleet/autumn: running, 1h5m0s
WAVE        CLUSTER     STATE      VERSION            TIME    NOW
staging                 done                          1h0m0s  all stayed well for 30m
            staging-eu  succeeded  v1.33.4 → v1.34.3          by an earlier run
production              running                       5m0s
            prod-eu     running    v1.33.4 → v1.34.3  5m0s    nodes: 3/8 done
            prod-us     waiting                               waiting for a worker. Start one
`, Fleet(fleetAtWork(began), began.Add(65*time.Minute)))
}

func TestALargeWaveHasRowsOnlyForClustersThatNeedALook(t *testing.T) {
	s := fleetAtWork(time.Now())
	for i := range 500 {
		s.Waves[1].Clusters = append(s.Waves[1].Clusters, spec.ClusterStatus{Name: fmt.Sprint("edge-", i), State: spec.ClusterPending})
	}
	page := Fleet(s, time.Now())
	assert.Contains(t, page, "500 pending, 1 running, 1 waiting")
	assert.Contains(t, page, "prod-us")
	assert.NotContains(t, page, "edge-")
}

func TestAFleetsLogSaysEachThingOnce(t *testing.T) {
	var out strings.Builder
	log, s := NewFleetLog(&out), fleetAtWork(time.Now())
	s.Questions = []spec.FleetQuestion{{Cluster: "prod-eu", Question: spec.Question{ID: "abc-1", Step: "gate"}}}
	s.Decisions = []spec.FleetDecision{{Decision: spec.Decision{Verb: spec.VerbPause, By: "ana", At: time.Now()}}}
	log.Show(s, time.Now())
	log.Show(s, time.Now())
	for _, said := range []string{"wave staging", "wave production", "prod-eu: nodes", "prod-us: waiting", "from step gate of prod-eu", "paused by ana"} {
		assert.Equal(t, 1, strings.Count(out.String(), said), "%s in:\n%s", said, &out)
	}
}
