package spec

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestReport(t *testing.T) {
	at := func(seconds int) time.Time { return time.Date(2026, 1, 2, 12, 0, seconds, 0, time.UTC) }
	draining := []Span{{"draining", 20}}
	s := Status{
		Phase: PhaseWaiting, StartedAt: at(0), Skipped: []string{"node w-2", "step smoke"},
		Question: &Question{ID: "a-1", Text: "Retry?"}, Waiting: "waiting for an answer",
		Steps: []StepStatus{
			{Name: "hop", State: StepSkipped, Summary: "the cluster is past 1.33", StartedAt: at(4), EndedAt: at(5)},
			{Name: "nodes", State: StepDone, StartedAt: at(5), EndedAt: at(35), Changes: []string{"w-1 upgraded"}, Time: draining},
			{Name: "smoke", State: StepSkipped, StartedAt: at(35), EndedAt: at(36)},
			{Name: "helm", State: StepRunning, StartedAt: at(36), Summary: "1/2 done"},
			{Name: "last", State: StepPending},
		},
	}
	want := Report{
		Phase: PhaseWaiting, StartedAt: at(0), Seconds: 50, Undone: []string{}, Decisions: []Decision{}, Waivers: []Finding{}, Snapshots: []SavedSnapshot{}, Notes: []string{},
		Skipped: []string{"step hop: the cluster is past 1.33", "node w-2: failed, and an answer skipped it", "step smoke: failed, and an answer skipped it"},
		Deleted: []string{}, Left: []string{},
		Changed: []Change{{"nodes", "w-1 upgraded"}},
		Remaining: []Remainder{
			{RemainderProblem, "", "question a-1 is open: Retry?"},
			{RemainderSkipped, "node w-2", "failed, and was skipped"},
			{RemainderSkipped, "step smoke", "failed, and was skipped"},
			{RemainderUnfinished, "step helm", "running (1/2 done)"},
			{RemainderUnfinished, "step last", "not started"},
		},
		Time: []StepTime{
			{"preflight", at(0), at(4), 4, nil, nil}, {"hop", at(4), at(5), 1, nil, nil}, {"nodes", at(5), at(35), 30, draining, nil},
			{"smoke", at(35), at(36), 1, nil, nil}, {"helm", at(36), time.Time{}, 14, nil, nil},
		},
	}
	if diff := cmp.Diff(want, s.Report(at(50))); diff != "" {
		t.Error(diff)
	}

	s.Phase, s.EndedAt, s.Message = PhaseFailed, at(40), "rejected"
	if r := s.Report(at(50)); r.Seconds != 40 || r.Time[4].Seconds != 4 || r.Remaining[0].Text != "rejected" {
		t.Errorf("a closed run's report is %+v", r)
	}
	if data, err := json.Marshal(Status{}.Report(at(0))); err != nil || strings.Contains(string(data), "null") {
		t.Errorf("an empty report is %s, %v", data, err)
	}
}

func TestWhatAReportCallsSkippedAndRemoved(t *testing.T) {
	replaced := func(unfinished bool, names ...string) Status {
		return Status{Versions: &Versions{Nodes: []NodeChange{{NodeOutcome{Step: "pool", Replaced: true, Unfinished: unfinished}, names}, {Names: []string{"same"}}}}}
	}
	soak := []StepStatus{{Name: "soak", State: StepDone, Summary: "well for 1m of 1h"}}
	for want, s := range map[string]Status{
		"hop to 1.33: an earlier run had done infra, nodes": {Hops: []Hop{{Version: "1.33", Done: []string{"infra", "nodes"}}, {Version: "1.34"}}},
		"step soak was ended early: well for 1m of 1h":      {Steps: soak, Decisions: []Decision{{Verb: VerbSkip, Step: "soak"}}},
		"": {Steps: soak, Decisions: []Decision{{Verb: VerbRetry, Step: "soak", Question: "a-1"}}},
		"step pool removed the machines of nodes a, b":     replaced(false, "a", "b"),
		"step pool may have removed the machine of node a": replaced(true, "a"),
	} {
		r := s.Report(time.Time{})
		if got := strings.Join(append(r.Skipped, r.Deleted...), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
