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
			{Name: "hop", State: StepSkipped, StartedAt: at(4), EndedAt: at(5)},
			{Name: "nodes", State: StepDone, StartedAt: at(5), EndedAt: at(35), Changes: []string{"w-1 upgraded"}, Time: draining},
			{Name: "smoke", State: StepSkipped, StartedAt: at(35), EndedAt: at(36)},
			{Name: "helm", State: StepRunning, StartedAt: at(36), Summary: "1/2 done"},
			{Name: "last", State: StepPending},
		},
	}
	want := Report{
		Phase: PhaseWaiting, StartedAt: at(0), Seconds: 50, Undone: []string{}, Decisions: []Decision{}, Waivers: []Finding{}, Snapshots: []SavedSnapshot{}, Notes: []string{},
		Changed: []Change{{"nodes", "w-1 upgraded"}},
		Remaining: []Remainder{
			{RemainderProblem, "", "question a-1 is open: Retry?"},
			{RemainderSkipped, "node w-2", "failed, and was skipped"},
			{RemainderSkipped, "step smoke", "failed, and was skipped"},
			{RemainderUnfinished, "step helm", "running (1/2 done)"},
			{RemainderUnfinished, "step last", "not started"},
		},
		Time: []StepTime{{Step: "preflight", Seconds: 4}, {Step: "hop", Seconds: 1}, {Step: "nodes", Seconds: 30, Spans: draining},
			{Step: "smoke", Seconds: 1}, {Step: "helm", Seconds: 14}},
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
