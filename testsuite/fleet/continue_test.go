package fleet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// The tests run in turn, since any worker would take any fleet's tasks.
func quickScene(t *testing.T) *scene { return newScene(t, lab.SharedTemporal(t), 3*time.Minute) }

func TestAFleetCarriesOnInNewHistories(t *testing.T) {
	s := quickScene(t)
	staging, production := numbered("long-staging", 26), numbered("long-production", 13)
	file := s.file("long", hugeUpgrade,
		spec.Wave{Name: "staging", Clusters: staging, MaxConcurrent: 4, Soak: spec.Duration(time.Hour)},
		spec.Wave{Name: "production", Clusters: production, MaxConcurrent: 2, Approval: true})
	f := s.start(file)
	followed := make(chan spec.FleetStatus, 1)
	go func() {
		last, _ := f.Follow(s.ctx, func(spec.FleetStatus) {}) // an error leaves it in another phase
		followed <- last
	}()

	s.steer(f, spec.VerbPause, "")
	s.clusters.serve(file.Clusters()...)
	s.await(f, "the end of the check", isPaused)
	s.wantContinuedIn(f, "the check")
	s.wantRuns(0, file.Clusters()...)
	if again := s.start(file); !again.Run.Attached || again.Run.RunID != f.Run.RunID {
		t.Errorf("the same file has given the run %+v, want to attach to %s", again.Run, f.Run.RunID)
	}

	s.steer(f, spec.VerbResume, "")
	s.awaitWatches(f, staging, time.Hour)
	s.wantContinuedIn(f, "staging")
	s.steer(f, spec.VerbPause, "")
	s.await(f, "the soak's pause", isPaused)
	before := len(s.histories(f))
	s.steer(f, spec.VerbResume, "")
	s.awaitWatches(f, staging, time.Hour, time.Hour-stretch)
	if places := s.continuedIn(s.histories(f))[before-1:]; !slices.Equal(places, []string{"the soak of staging"}) {
		t.Errorf("on its resume the fleet has continued in %q, want once, before the rest of its soak", places)
	}
	s.steer(f, spec.VerbSkip, "")

	asking := s.await(f, "the approval", func(status spec.FleetStatus) bool { return len(status.Questions) > 0 })
	s.wantRuns(0, production...)
	s.steer(f, spec.VerbApprove, asking.Questions[0].ID)
	end := <-followed
	if end.Phase != spec.PhaseSucceeded || end.RunID != f.Run.RunID {
		t.Fatalf("following has ended with run %s %s, want %s succeeded: %s%s", end.RunID, end.Phase, f.Run.RunID, end.Message, end.Waiting)
	}
	s.wantContinuedIn(f, "production")
	s.wantRuns(1, file.Clusters()...)
	for _, cluster := range file.Clusters() {
		if got := end.Cluster(cluster.Name); got.State != spec.ClusterSucceeded || !slices.Contains(s.clusters.seen(cluster.Name).runs, got.RunID) {
			t.Errorf("the fleet has ended with %+v", *got)
		}
	}
	var decided []spec.Verb
	for _, decision := range end.Decisions {
		decided = append(decided, decision.Verb)
	}
	if want := []spec.Verb{spec.VerbPause, spec.VerbResume, spec.VerbPause, spec.VerbResume, spec.VerbSkip, spec.VerbApprove}; !slices.Equal(decided, want) {
		t.Errorf("the decisions are %v, want %v", decided, want)
	}
	s.wantWithinLimits(s.histories(f))
}

func TestARerunFindsItsCampaignAfterContinuing(t *testing.T) {
	s := quickScene(t)
	clusters := numbered("rerun", 10)
	file, broken := s.file("rerun", hugeUpgrade, spec.Wave{Name: "all", Clusters: clusters}), clusters[8]
	s.clusters.with(broken.Name, func(c *standIn) { c.failure = "a node did not come back" })
	s.clusters.serve(clusters...)
	first := s.start(file)
	s.wantEnd(first, spec.PhaseFailed)
	s.wantContinuedIn(first, "all")
	s.wantRuns(0, clusters[9])
	s.record("continued", s.histories(first))

	s.clusters.with(broken.Name, func(c *standIn) { c.failure = "" })
	s.wantEnd(s.start(file), spec.PhaseSucceeded)
	s.wantRuns(1, clusters[:8]...)
	s.wantRuns(2, broken)
	s.wantRuns(1, clusters[9])
	if campaign := s.clusters.seen(broken.Name).member.Campaign; campaign != first.Run.RunID {
		t.Errorf("the rerun is in campaign %s, want %s", campaign, first.Run.RunID)
	}
	// The first run is still found, though it is no longer the latest.
	s.wantEnd(first, spec.PhaseFailed)
}

func TestACancelReachesAFleetThatHasContinued(t *testing.T) {
	s := quickScene(t)
	clusters := numbered("cancelled", 10)
	held := clusters[8].Name
	s.clusters.with(held, func(c *standIn) { c.holds = true })
	s.clusters.serve(clusters...)
	f := s.start(s.file("cancelled", hugeUpgrade, spec.Wave{Name: "all", Clusters: clusters}))
	s.await(f, "the run of "+held, func(spec.FleetStatus) bool { return len(s.clusters.seen(held).runs) > 0 })
	s.wantContinuedIn(f, "all")
	// As from the temporal CLI, where only the history says who has sent it.
	s.must(f.Run.Signal(s.ctx, spec.VerbIgnoreWindows, spec.Steer{}))
	s.await(f, "the decision", func(status spec.FleetStatus) bool { return len(status.Decisions) > 0 })

	s.must(f.Run.Cancel(s.ctx))
	if end := s.wantEnd(f, spec.PhaseCancelled); end.Cluster(held).State != spec.ClusterCancelled {
		t.Errorf("the cluster at work has ended as %+v", *end.Cluster(held))
	}
	s.wantRuns(0, clusters[9])
	report, err := f.Report(s.ctx)
	s.must(err)
	if report.StartedBy != "lab" || report.Cancelled == nil || report.Decisions[0].By != "lab" {
		t.Errorf("the report has the starter %q, the cancel %+v and the decisions %+v, want all by lab", report.StartedBy, report.Cancelled, report.Decisions)
	}
}

func TestACancelIsNotLostInContinuing(t *testing.T) {
	s := quickScene(t)
	clusters := numbered("raced", 14)
	s.clusters.serve(clusters...)
	f := s.start(s.file("raced", hugeUpgrade, spec.Wave{Name: "all", Clusters: clusters, MaxConcurrent: 4, Soak: spec.Duration(time.Hour)}))
	s.awaitWatches(f, clusters, time.Hour)
	s.steer(f, spec.VerbPause, "")
	s.await(f, "the soak's pause", isPaused)

	// The next worker sees both at once, and the resume alone would have the fleet continue.
	s.stopWorker()
	s.must(f.Run.Signal(s.ctx, spec.VerbResume, spec.Steer{By: "ada"}))
	s.must(f.Run.Cancel(s.ctx))
	s.startWorker()
	s.await(f, "the cancel, or a further watch", func(status spec.FleetStatus) bool {
		return status.HasEnded() || len(s.clusters.seen(clusters[0].Name).watches) > 1 && status.Phase == spec.PhaseRunning
	})
	if status, err := f.Status(s.ctx); err != nil || status.Phase != spec.PhaseCancelled {
		t.Errorf("the fleet is %s, want cancelled (%v)", status.Phase, err)
	}
}

func isPaused(status spec.FleetStatus) bool {
	return status.Paused && status.Phase == spec.PhaseWaiting
}

// awaitWatches waits until each cluster has had watches of those lengths.
func (s *scene) awaitWatches(f starter.Fleet, clusters []spec.FleetCluster, want ...time.Duration) {
	s.Helper()
	s.await(f, "each cluster's watch", func(spec.FleetStatus) bool {
		return !slices.ContainsFunc(clusters, func(c spec.FleetCluster) bool { return !slices.Equal(s.clusters.seen(c.Name).watches, want) })
	})
}

func (s *scene) wantContinuedIn(f starter.Fleet, place string) {
	s.Helper()
	if places := s.continuedIn(s.histories(f)); !slices.Contains(places, place) {
		s.Fatalf("the fleet has continued as new in %q, want in %s", places, place)
	}
}
