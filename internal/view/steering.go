package view

import (
	"cmp"
	"strings"
	"time"

	"github.com/refit-project/refit/spec"
)

// question shows each command on a line of its own, so that it can be pasted.
func question(q spec.Question, now time.Time) []line { return questionFrom("step "+q.Step, q, now) }

func questionFrom(asker string, q spec.Question, now time.Time) []line {
	lines := []line{{iconQuestion, "Question " + q.ID + " from " + asker + givesUp(q.Deadline, now)}}
	lines = append(lines, paragraph(icon{}, "  │ ", "  │ ", q.Text)...)
	for _, choice := range q.Choices {
		lines = append(lines, line{text: "  " + string(choice.Verb) + ": " + choice.Effect}, line{text: "    " + choice.Command})
	}
	return lines
}

// Question is an open question with the commands that answer it.
func Question(q spec.Question, now time.Time) string { return plain(question(q, now)...) }

// Decision is a verb that a run has taken.
func Decision(d spec.Decision) string { return plain(line{iconDone, decided(d)}) }

var pastTense = map[spec.Verb]string{
	spec.VerbPause: "paused", spec.VerbResume: "resumed", spec.VerbIgnoreWindows: "windows ignored",
	spec.VerbApprove: "approved", spec.VerbReject: "rejected", spec.VerbRetry: "retried", spec.VerbSkip: "skipped",
}

// decided is such as "gate: approved by ops: CHG-42".
func decided(d spec.Decision) string {
	text := verbPast(d.Verb)
	if d.Step != "" && (d.Question != "" || d.Verb == spec.VerbSkip) { // a soak is skipped with no question
		text = d.Step + ": " + text
	}
	if d.By != "" {
		text += " by " + d.By
	}
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return text
}

func verbPast(verb spec.Verb) string { return cmp.Or(pastTense[verb], string(verb)) }

func decisions(all []spec.Decision) []line {
	return each(all, func(d spec.Decision) line { return line{iconDecision, clock(d.At) + " " + decided(d)} })
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// waiting is what the run as a whole waits for, or nothing.
func waiting(s spec.Status) string {
	switch {
	case s.Phase.Final():
		return ""
	case strings.HasPrefix(strings.ToLower(s.Waiting), "waiting"): // it may be "a worker" or "waiting for a worker"
		return s.Waiting
	case s.Waiting != "":
		return "waiting: " + s.Waiting
	case s.Question != nil:
		return "waiting for an answer to question " + s.Question.ID
	}
	return ""
}

// pausing is true between a pause and the rest that follows it.
func pausing(s spec.Status) bool {
	return s.Paused && (s.Phase == spec.PhaseRunning || s.Phase == spec.PhasePreflight)
}

// firstSentence leaves out the remedy.
func firstSentence(text string) string {
	first, _, _ := strings.Cut(strings.Replace(text, ".\n", ". ", 1), ". ")
	return first
}

// shownSteering remembers the last decision and the question that a view has printed.
type shownSteering struct {
	decision spec.Decision
	question string
}

func (t *shownSteering) freshDecisions(s spec.Status) []spec.Decision {
	// A count would not do: a run keeps only its latest decisions.
	fresh := s.Decisions
	for i, d := range s.Decisions {
		if d.Verb == t.decision.Verb && d.At.Equal(t.decision.At) {
			fresh = s.Decisions[i+1:]
		}
	}
	if len(fresh) > 0 {
		t.decision = fresh[len(fresh)-1]
	}
	return fresh
}

func (t *shownSteering) freshQuestion(s spec.Status, now time.Time) []line {
	if s.Question == nil || s.Question.ID == t.question || s.Phase.Final() {
		return nil
	}
	t.question = s.Question.ID
	return question(*s.Question, now)
}
