package workflows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

const (
	maxNotes = 50
	// No other note may crowd out that something was deleted.
	maxNotesWithDeletions = 200
	moreNotes             = "and more: see the workflows' histories"
	maxMessageSize        = 32 << 10
)

// severity orders the ways to end. Of two, the greater one stands.
type severity int

const (
	succeeded severity = iota
	cancelled
	refused
	failed
	needsPerson
)

// ending is how a workflow ends. As an error it passes through judge unchanged.
type ending struct {
	severity severity
	message  string
}

func (e ending) Error() string { return e.message }

func (e ending) ok() bool { return e.severity == succeeded }

func (e ending) phase() spec.Phase {
	return [...]spec.Phase{
		succeeded: spec.PhaseSucceeded, cancelled: spec.PhaseCancelled, refused: spec.PhaseRefused,
		failed: spec.PhaseFailed, needsPerson: spec.PhaseNeedsPerson,
	}[e.severity]
}

// asError returns nil for a success.
func (e ending) asError() error {
	if e.ok() {
		return nil
	}
	return e
}

// judge reads the error of an activity or a child.
func judge(ctx workflow.Context, err error) ending {
	var own ending
	var app *temporal.ApplicationError
	var child *temporal.ChildWorkflowExecutionError
	switch {
	case err == nil:
		return ending{}
	case errors.As(err, &own):
		return own
	case errors.As(err, &app) && app.Type() == spec.ErrorNeedsPerson:
		return ending{needsPerson, app.Message()}
	case app != nil && app.Type() == spec.ErrorRefused:
		return ending{refused, app.Message()}
	case app != nil && app.Type() == spec.ErrorFailed:
		return ending{failed, app.Message()}
	case ctx.Err() != nil: // a cancelled activity may also end in a timeout or an outage
		return ending{severity: cancelled}
	case app != nil:
		return ending{failed, app.Message()}
	case errors.As(err, &child) && temporal.IsTerminatedError(err):
		return ending{failed, fmt.Sprintf("workflow %s was terminated", child.WorkflowID())}
	case child != nil && temporal.IsCanceledError(err):
		return ending{failed, fmt.Sprintf("workflow %s was cancelled", child.WorkflowID())}
	}
	return ending{failed, err.Error()}
}

// isInterrupted reports whether an activity has found that a warden had undone what it needs.
func isInterrupted(err error) bool {
	var app *temporal.ApplicationError
	return errors.As(err, &app) && app.Type() == contract.ErrorInterrupted
}

// unknownOutcome is the end of work whose runner was lost.
func unknownOutcome(w contract.Work) ending { return ending{needsPerson, settle.Unknown(w)} }

// failureOf returns nil for work that has succeeded.
func failureOf(w contract.Work, out contract.Outcome) error {
	switch {
	case out.Phase == contract.WorkLost:
		return unknownOutcome(w)
	case out.Error != "":
		return ending{failed, w.What + ": " + out.Error}
	}
	return nil
}

// beforeAnyChange makes a refusal of a failure.
func (e ending) beforeAnyChange() ending {
	if e.severity == failed {
		e.severity = refused
	}
	return e
}

// and keeps the greater severity, and both causes.
func (e ending) and(other ending) ending {
	e.severity = max(e.severity, other.severity)
	if !strings.Contains(e.message, other.message) {
		e.message = text.Clip(strings.TrimSpace(e.message+"\n"+other.message), maxMessageSize)
	}
	return e
}

// settled adds a settle's report to the ending and the notes. What is still held
// is left to the parent, whose own settle tries again and has the last word.
func (e ending) settled(r settle.Report, undone, notes *[]string) ending {
	for _, problem := range r.Problems {
		e = e.and(ending{needsPerson, problem})
	}
	if len(r.Held) > 0 && e.ok() {
		e = ending{failed, r.Held[0]}
	}
	if !e.ok() {
		addNotes(undone, r.Undone)
		addNotes(notes, r.Stays)
	}
	addNotes(notes, r.Notes)
	return e
}

func addNote(notes *[]string, note string) { addNotes(notes, []string{note}) }

func addNotes(notes *[]string, more []string) {
	for _, note := range more {
		switch {
		case slices.Contains(*notes, note):
		case len(*notes) < maxNotes, len(*notes) < maxNotesWithDeletions && wording.IsDeletion(note):
			*notes = append(*notes, note)
		case !slices.Contains(*notes, moreNotes):
			*notes = append(*notes, moreNotes)
		}
	}
}

// closeWith turns an ending into what a workflow returns. The result also rides
// on the error, so that it can be read from the history with no worker up.
func closeWith[R contract.Result | contract.WaveSoaked | spec.Status | spec.FleetStatus | spec.Repaired](e ending, result R) (R, error) {
	errorType := spec.ErrorFailed
	switch e.severity {
	case succeeded:
		return result, nil
	case cancelled:
		return result, temporal.NewCanceledError(result)
	case refused:
		errorType = spec.ErrorRefused
	case needsPerson:
		errorType = spec.ErrorNeedsPerson
	case failed:
	}
	return result, temporal.NewNonRetryableApplicationError(e.message, errorType, nil, result)
}
