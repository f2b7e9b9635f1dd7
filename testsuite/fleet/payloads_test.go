package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// longMessage is as long as a run's can be. Sixty-five of them pass the limit on a payload.
func longMessage(cluster string) string {
	return cluster + " says: " + strings.Repeat("the proxy answered <b>\"502\"</b>\n", 1<<10)
}

// block gives each cluster a long blocker that no other has.
func (s *scene) block(clusters []spec.FleetCluster) {
	for _, cluster := range clusters {
		message := longMessage(cluster.Name)[:8<<10]
		s.clusters.with(cluster.Name, func(c *standIn) {
			c.blockers = []spec.Finding{{ID: "stand-in", Severity: spec.SeverityBlocker, Object: cluster.Name, Message: message, Remedy: message}}
		})
	}
}

func TestManyLongCausesFitInAResult(t *testing.T) {
	s := quickScene(t)
	clusters := numbered("failing", 100)
	file := s.file("failing", usualUpgrade, spec.Wave{Name: "all", Clusters: clusters, MaxConcurrent: 100})
	wantCauses := func(f starter.Fleet, phase spec.Phase, state spec.ClusterState) {
		t.Helper()
		for _, cluster := range s.wantEnd(f, phase).Waves[0].Clusters {
			if cluster.State != state || !strings.Contains(cluster.Message, cluster.Name) {
				t.Fatalf("%s is %s, want %s with its own cause: %.300s", cluster.Name, cluster.State, state, cluster.Message)
			}
		}
		s.wantWithinLimits(s.histories(f))
	}
	s.block(clusters)
	s.clusters.serve(clusters...)
	wantCauses(s.start(file), spec.PhaseRefused, spec.ClusterRefused)

	for _, cluster := range clusters {
		s.clusters.with(cluster.Name, func(c *standIn) { c.blockers, c.holds, c.failure = nil, true, longMessage(cluster.Name) })
	}
	f := s.start(file)
	s.awaitAllAtWork(clusters)
	for _, cluster := range clusters {
		s.must(s.client.SignalWorkflow(s.ctx, spec.WorkflowID(cluster.Name), "", signalFinish, nil))
	}
	wantCauses(f, spec.PhaseFailed, spec.ClusterFailed)
}

// Each check and each turn gets the digests of the caller's files, and Temporal takes 4 MiB from one workflow task.
func TestManyFilesFitInAWorkflowTask(t *testing.T) {
	s := quickScene(t)
	clusters, files := numbered("files", 20), map[string]string{}
	for i := range 3000 {
		path := fmt.Sprintf("charts/platform/charts/monitoring/templates/rules/%d.yaml", i)
		files[path] = contract.DigestFiles(contract.Files{path: ""})
	}
	s.clusters.serve(clusters...)
	file := s.file("files", usualUpgrade, spec.Wave{Name: "all", Clusters: clusters, MaxConcurrent: 20})
	f, err := starter.StartFleet(s.ctx, s.client, file, spec.FleetDemands{SourceDemands: spec.SourceDemands{Files: files}})
	s.must(err)
	s.wantEnd(f, spec.PhaseSucceeded)
	s.wantRuns(1, clusters...)
}

func (s *scene) awaitAllAtWork(clusters []spec.FleetCluster) {
	s.Helper()
	hasNoRun := func(c spec.FleetCluster) bool { return len(s.clusters.seen(c.Name).runs) == 0 }
	for tick := time.Tick(100 * time.Millisecond); slices.ContainsFunc(clusters, hasNoRun); <-tick {
		s.must(s.ctx.Err())
	}
}
