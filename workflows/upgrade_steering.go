package workflows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	maxDecisions = 200
	maxName      = 200
	maxReason    = 1000
	maxAsked     = 2000
)

// verbs is in the order in which signals that arrived together are taken, after the
// first: the SDK doesn't keep their own order, and in this one a doubt stops the run.
var verbs = []struct {
	spec.Verb
	done, description string
}{
	{spec.VerbReject, "rejected", "Answer the open question by ending the run. Takes the question's ID."},
	{spec.VerbRetry, "retried", "Answer the open question by trying again. Takes the question's ID."},
	{spec.VerbSkip, "skipped", "Answer the open question by going on without what failed. Takes the question's ID. With no ID, end a soak early."},
	{spec.VerbApprove, "approved", "Answer the open question by going on. Takes the question's ID."},
	{spec.VerbIgnoreWindows, "told to ignore its windows", "Go on outside the upgrade's windows."},
	{spec.VerbResume, "resumed", "Go on after a pause."},
	{spec.VerbPause, "paused", "Stop before the next step or node, holding no node."},
}

// steerable is a run or a fleet.
type steerable interface {
	steer(workflow.Context, spec.Verb, spec.Steer) (spec.Decision, error)
	checkVerb(workflow.Context, spec.Verb, spec.Steer) error
}

// takeSteering serves each verb as a signal and as an update.
func takeSteering(ctx workflow.Context, r steerable) error {
	signals := workflow.NewSelector(ctx)
	for _, verb := range verbs {
		channel := workflow.GetSignalChannelWithOptions(ctx, string(verb.Verb), workflow.SignalChannelOptions{Description: verb.description})
		signals.AddReceive(channel, func(workflow.ReceiveChannel, bool) {
			var in spec.Steer
			if channel.ReceiveAsync(&in) {
				_, _ = r.steer(ctx, verb.Verb, in) // a signal has no way to answer
			}
		})
		err := workflow.SetUpdateHandlerWithOptions(ctx, string(verb.Verb),
			func(_ workflow.Context, in spec.Steer) (spec.Decision, error) { return r.steer(ctx, verb.Verb, in) },
			workflow.UpdateHandlerOptions{Description: verb.description, Validator: func(in spec.Steer) error { return r.checkVerb(ctx, verb.Verb, in) }})
		if err != nil {
			return err
		}
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			signals.Select(ctx)
		}
	})
	return nil
}

func (r *run) steer(ctx workflow.Context, verb spec.Verb, in spec.Steer) (spec.Decision, error) {
	if err := r.checkVerb(ctx, verb, in); err != nil {
		return spec.Decision{}, err
	}
	d := decision(ctx, verb, in)
	switch soak := r.soakEndedBy(verb, in); {
	case verb == spec.VerbPause, verb == spec.VerbResume:
		r.status.Paused = verb == spec.VerbPause
	case verb == spec.VerbIgnoreWindows:
		r.ignoresWindows = true
	case soak != "":
		d.Step = soak
		r.soakSkip = d
	default:
		d.Question, d.Step = in.ID, r.status.Question.Step
		d.Asked, d.AskedAt = text.Clip(r.status.Question.Text, maxAsked), r.status.Question.AskedAt
		r.answer, r.status.Question = d, nil
	}
	r.status.Decisions = append(r.status.Decisions[max(0, len(r.status.Decisions)+1-maxDecisions):], d)
	return d, nil
}

func decision(ctx workflow.Context, verb spec.Verb, in spec.Steer) spec.Decision {
	return spec.Decision{Verb: verb, At: workflow.Now(ctx).UTC(), By: printable(in.By, maxName), Reason: printable(in.Reason, maxReason)}
}

// printable cleans what a sender says, since it is quoted to other people's terminals.
func printable(s string, limit int) string {
	return strings.Map(func(r rune) rune {
		if (r < ' ' && r != '\n') || (r >= 0x7f && r <= 0x9f) {
			return ' '
		}
		return r
	}, text.Clip(s, limit))
}

func (r *run) checkVerb(ctx workflow.Context, verb spec.Verb, in spec.Steer) error {
	return checkVerb(ctx, steering{r.status, r.ignoresWindows, r.soakEndedBy(verb, in) != ""}, verb, in)
}

// steering is what decides whether a verb is taken.
type steering struct {
	spec.Status
	ignoresWindows, endsSoak bool
}

func checkVerb(ctx workflow.Context, s steering, verb spec.Verb, in spec.Steer) error {
	var err error
	switch {
	case ctx.Err() != nil || s.Phase == spec.PhaseCleaningUp || s.Phase.Final():
		err = errors.New("the run is ending")
	case verb == spec.VerbPause && s.Paused:
		err = errors.New("the run is paused already")
	case verb == spec.VerbResume && !s.Paused:
		err = errors.New("the run is not paused")
	case verb == spec.VerbIgnoreWindows && s.ignoresWindows:
		err = errors.New("the run ignores its windows already")
	// After a time with no worker, an answer is seen before the timer that fired meanwhile.
	case s.Question != nil && in.ID == s.Question.ID && !s.Question.Deadline.IsZero() && !workflow.Now(ctx).Before(s.Question.Deadline):
		err = fmt.Errorf("the time to answer question %s is over", in.ID)
	case s.endsSoak:
	case verb != spec.VerbPause && verb != spec.VerbResume && verb != spec.VerbIgnoreWindows:
		err = checkAnswer(s.Status, verb, in.ID)
	}
	if err != nil {
		return temporal.NewNonRetryableApplicationError(err.Error(), spec.ErrorNotTaken, nil)
	}
	return nil
}

// soakEndedBy names the soak that a verb would end early, or returns "".
func (r *run) soakEndedBy(verb spec.Verb, in spec.Steer) string {
	if soak, found := r.status.Soaking(); found && verb == spec.VerbSkip && in.ID == "" && r.soakSkip.Step != soak.Name {
		return soak.Name
	}
	return ""
}

// checkAnswer says why a verb is no answer to the open question, if it isn't.
func checkAnswer(s spec.Status, verb spec.Verb, id string) error {
	q := s.Question
	if i := slices.IndexFunc(s.Decisions, func(d spec.Decision) bool { return id != "" && d.Question == id }); i >= 0 {
		return fmt.Errorf("question %s has been answered: it was %s", id, describeDecision(s.Decisions[i]))
	}
	switch {
	case q == nil:
		return errors.New("no question is open")
	case id == "":
		return fmt.Errorf("an answer needs the question's ID, which is %s", q.ID)
	case id != q.ID:
		return fmt.Errorf("the open question is %s, of step %s, and not %q", q.ID, q.Step, text.Clip(id, maxName))
	}
	var choices []string
	for _, c := range q.Choices {
		if c.Verb == verb {
			return nil
		}
		choices = append(choices, string(c.Verb))
	}
	return fmt.Errorf("question %s takes %s, and not %s", q.ID, strings.Join(choices, " or "), verb)
}

// describeDecision words a decision: "approved by ana (ticket 7)".
func describeDecision(d spec.Decision) (words string) {
	for _, verb := range verbs {
		if verb.Verb == d.Verb {
			words = verb.done
		}
	}
	if d.By != "" {
		words += " by " + d.By
	}
	if d.Reason != "" {
		words += " (" + d.Reason + ")"
	}
	return text.OneLine(words)
}
