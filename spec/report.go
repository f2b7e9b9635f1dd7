package spec

import (
	"cmp"
	"slices"
	"time"
)

// Report is the account of one run. That of an open run is the account so far.
type Report struct {
	Cluster    string    `json:"cluster"`
	WorkflowID string    `json:"workflowId,omitempty"`
	RunID      string    `json:"runId,omitempty"`
	Phase      Phase     `json:"phase"`
	From       string    `json:"from,omitempty"`
	To         string    `json:"to,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	Seconds    float64   `json:"seconds"`
	// StartedBy is what the client told Temporal about itself, or the workflow that started the run.
	StartedBy string `json:"startedBy,omitempty"`
	// Cancelled and Terminated are set if someone did that to the run.
	Cancelled  *Stop `json:"cancelled,omitempty"`
	Terminated *Stop `json:"terminated,omitempty"`
	// Source is the folder or commit that the worker used.
	Source PinnedSource `json:"source,omitzero"`
	// Versions is nil for a run that an older refit has started.
	Versions *Versions `json:"versions,omitempty"`
	// Changed is what the run changed for good, and Undone what it put back.
	Changed []Change `json:"changed"`
	Undone  []string `json:"undone"`
	// Skipped is what the run left out, Deleted what it destroyed, and Left what it left in the cluster for a person.
	// The other lists may have the same lines.
	Skipped []string `json:"skipped"`
	Deleted []string `json:"deleted"`
	Left    []string `json:"left"`
	// Remaining is empty only if the run succeeded with nothing skipped.
	Remaining []Remainder `json:"remaining"`
	// Snapshots are those that the run saved, oldest first.
	Snapshots []SavedSnapshot `json:"snapshots"`
	// Decisions are what people told the run, oldest first.
	Decisions []Decision `json:"decisions"`
	// Waivers are the findings that the file waived, and its waivers that matched none.
	Waivers []Finding `json:"waivers"`
	// Time has the preflight and each step that started, in order.
	Time []StepTime `json:"time"`
	// Notes say what the run saw and left alone.
	Notes []string `json:"notes"`
}

// Stop is a request to Temporal to end a run. By is as StartedBy.
type Stop struct {
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// Change is one thing that a step changed.
type Change struct {
	Step string `json:"step"`
	Text string `json:"text"`
}

// Remainder is one thing that a run has left to do.
type Remainder struct {
	Kind RemainderKind `json:"kind"`
	// Object is such as "step helm" or "node worker-3". It is empty for the run itself.
	Object string `json:"object,omitempty"`
	// Text may have several lines.
	Text string `json:"text"`
}

// RemainderKind says why something remains.
type RemainderKind string

// The kinds of a remainder.
const (
	// RemainderProblem is the cause of the run's end, or what an open run waits for.
	RemainderProblem RemainderKind = "problem"
	// RemainderUnfinished is a step that has not started, or not come to its end.
	RemainderUnfinished RemainderKind = "unfinished"
	// RemainderSkipped is a step or node that failed, and that an answer skipped.
	RemainderSkipped RemainderKind = "skipped"
)

// StepTime is how long a step took, waits included. Spans and Slowest are as in StepStatus.
type StepTime struct {
	Step      string    `json:"step"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// EndedAt is zero while the step lasts.
	EndedAt time.Time `json:"endedAt,omitzero"`
	Seconds float64   `json:"seconds"`
	Spans   []Span    `json:"spans,omitempty"`
	Slowest []Span    `json:"slowest,omitempty"`
}

// Report gives the account of a run. What hasn't ended is timed until now.
// Package starter adds the people, and the rest of Deleted and Left.
func (s Status) Report(now time.Time) Report {
	end := cmp.Or(s.EndedAt, now)
	r := Report{
		Cluster: s.Cluster, WorkflowID: s.WorkflowID, RunID: s.RunID, Phase: s.Phase, From: s.From, To: s.To,
		StartedAt: s.StartedAt, EndedAt: s.EndedAt, Seconds: seconds(s.StartedAt, end), Source: s.Source,
		// No list is nil, so that JSON has [] and a script needs no test for null.
		Changed: []Change{}, Undone: append([]string{}, s.Undone...), Remaining: s.remaining(),
		Decisions: append([]Decision{}, s.Decisions...), Time: s.times(end), Notes: append([]string{}, s.Notes...),
		Waivers: s.waivers(), Snapshots: s.Snapshots(), Versions: s.Versions,
		Skipped: s.skipped(), Deleted: s.removedMachines(), Left: []string{},
	}
	for _, step := range s.Steps {
		for _, text := range step.Changes {
			r.Changed = append(r.Changed, Change{step.Name, text})
			r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return note == text })
		}
		if step.State == StepRunning && step.WorkflowID != "" && s.Phase != PhaseWaiting {
			r.Changed = append(r.Changed, Change{step.Name, "it is still at work, and lists its changes when it ends"})
		}
	}
	return r
}

func (s Status) remaining() []Remainder {
	all := []Remainder{}
	problem := s.Message
	if s.Question != nil && !s.Phase.Final() {
		problem = "question " + s.Question.ID + " is open: " + s.Question.Text
	}
	problem = cmp.Or(problem, s.Waiting)
	if problem != "" {
		all = append(all, Remainder{Kind: RemainderProblem, Text: problem})
	}
	for _, object := range s.Skipped {
		all = append(all, Remainder{RemainderSkipped, object, "failed, and was skipped"})
	}
	for _, step := range s.Steps {
		object, text := "step "+step.Name, string(step.State)
		switch {
		case step.State == StepDone, step.State == StepSkipped, slices.Contains(s.Skipped, object):
			continue
		case step.State == StepPending:
			text = "not started"
		case step.Summary != "":
			text += " (" + step.Summary + ")"
		}
		all = append(all, Remainder{RemainderUnfinished, object, text})
	}
	return all
}

func (s Status) times(end time.Time) []StepTime {
	all := []StepTime{{Step: "preflight", StartedAt: s.StartedAt, EndedAt: s.EndedAt, Seconds: seconds(s.StartedAt, end)}}
	for _, step := range s.Steps {
		if step.StartedAt.IsZero() {
			continue
		}
		if len(all) == 1 {
			all[0].EndedAt, all[0].Seconds = step.StartedAt, seconds(s.StartedAt, step.StartedAt)
		}
		all = append(all, StepTime{step.Name, step.StartedAt, cmp.Or(step.EndedAt, s.EndedAt), seconds(step.StartedAt, cmp.Or(step.EndedAt, end)), step.Time, step.Slowest})
	}
	return all
}

func seconds(start, end time.Time) float64 {
	if start.IsZero() {
		return 0
	}
	return float64(max(end.Sub(start), 0).Milliseconds()) / 1000
}

// waivers returns what the file's waivers matched, and those that matched nothing at the start.
func (s Status) waivers() []Finding {
	return slices.DeleteFunc(append([]Finding{}, s.Findings...), func(f Finding) bool {
		return f.Severity != SeverityWaived && f.ID != FindingWaiverUnused
	})
}
