package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/spec"
)

const maxQuestionSize = 16 << 10

var endTheRun = spec.Choice{Verb: spec.VerbReject, Effect: "end the run"}

// ask waits for one of the choices. A timeout of 0 is none.
func (s *stepRun) ask(ctx workflow.Context, about string, timeout spec.Duration, choices ...spec.Choice) (spec.Decision, error) {
	r := s.run
	r.questions++
	// The owner's key keeps an answer to an earlier run's question from passing for this one.
	q := &spec.Question{
		ID: fmt.Sprintf("%.6s-%d", r.in.Owner.Key(), r.questions), Step: s.spec.Name, Text: text.Clip(about, maxQuestionSize), AskedAt: workflow.Now(ctx).UTC(),
	}
	if timeout > 0 {
		q.Deadline = q.AskedAt.Add(time.Duration(timeout))
	}
	q.Choices = withCommands(ctx, r.in.Cluster, q.ID, choices)
	r.status.Question, r.status.Phase = q, spec.PhaseWaiting
	r.notify(ctx, spec.EventQuestion)
	answered, err := s.rest(ctx, "waiting for an answer", "waiting for an answer to question "+q.ID, time.Duration(timeout),
		func() bool { return r.status.Question == nil })
	r.status.Question = nil
	if err == nil && !answered {
		err = ending{failed, fmt.Sprintf("step %s got no answer within %s, or none while a worker was up. Run the same file again to be asked anew", s.spec.Name, timeout)}
	}
	return r.answer, err
}

// withCommands gives each choice the commands that send it to this workflow, which refit knows by that name.
func withCommands(ctx workflow.Context, name, questionID string, choices []spec.Choice) (all []spec.Choice) {
	for _, c := range choices {
		c.Command = fmt.Sprintf("refit %s %s --id %s", c.Verb, text.Shell(name), questionID)
		c.TemporalCommand = temporalCommand(ctx, c.Verb) + ` --input '"` + questionID + `"'`
		all = append(all, c)
	}
	return all
}

// askToGoOn puts the question with which a step has returned. A success means to start it again.
func (s *stepRun) askToGoOn(ctx workflow.Context) error {
	ask, memory := *s.result.Ask, &s.result.Converging
	s.result.Ask = nil
	yes, no := spec.Choice{Verb: spec.VerbApprove, Effect: "plan again, and apply that if it has nothing more to ask about"}, ending{severity: failed}
	if s.spec.Helm != nil {
		yes.Effect = "look again, and upgrade if nothing more would be lost"
	}
	if ask.Problem != "" {
		yes, no = spec.Choice{Verb: spec.VerbRetry, Effect: "plan again, and apply what is left"}, ending{needsPerson, ask.Problem}
	}
	if ask.Lock != "" {
		yes.Effect = "remove that lock alone, " + yes.Effect
		no.message += "\nThe state still has lock " + ask.Lock + "."
	}
	answer, err := s.ask(ctx, ask.Text, 0, yes, endTheRun)
	switch {
	case err != nil:
		return err
	case answer.Verb == spec.VerbReject:
		return no.and(ending{message: "step " + s.spec.Name + " was " + describeDecision(answer)})
	case ask.Problem == "":
		memory.Consent.Approved = slices.Concat(memory.Consent.Approved, ask.Grants)
		return nil
	}
	memory.Unlock, memory.Applies = ask.Lock, 0
	return do(ctx, contract.ForgetProblem, "", contract.ProblemInput{Run: s.run.in.Run, Text: ask.Problem})
}

// askAboutFailure settles a step that has failed, and asks what to do. A success means to go on.
func (s *stepRun) askAboutFailure(ctx workflow.Context, failure ending) ending {
	r, scope := s.run, s.run.in.Run
	scope.Seq = r.seq
	var report settle.Report
	if s.starts > 0 { // its workflow may have been terminated
		report = settle.Run(cleanup(ctx), scope)
	}
	failure = failure.settled(report, &r.status.Undone, &r.status.Notes)
	if len(report.Held) > 0 || failure.severity == needsPerson {
		return failure
	}
	if _, err := call(ctx, contract.CheckRun, s.spec.Name, s.input()); err != nil {
		return failure.and(judge(ctx, err))
	}

	question := fmt.Sprintf("Step %s failed, and holds nothing now:\n%s", s.spec.Name, failure.message)
	answer, err := s.ask(ctx, question, 0, failureChoices(s.spec, s.result.Roll.Failed)...)
	switch {
	case err != nil:
		return failure.and(judge(ctx, err))
	case answer.Verb == spec.VerbRetry:
		s.result.Converging.Failure, s.result.Converging.Applies = "", 0
		return ending{}
	case answer.Verb == spec.VerbSkip:
		return s.skip(ctx, failure, answer)
	}
	return failure.and(ending{message: "The question was " + describeDecision(answer) + "."})
}

func failureChoices(step spec.Step, failedNodes []string) []spec.Choice {
	what, rest := "step "+step.Name, "the next step"
	if len(failedNodes) > 0 {
		what, rest = text.List(failedNodes, 5), "the other nodes"
	}
	skip := "leave " + what + " unfinished"
	if step.HasUndo() {
		skip = "run the undo of " + what
	}
	return []spec.Choice{
		{Verb: spec.VerbRetry, Effect: "try " + what + " again"},
		{Verb: spec.VerbSkip, Effect: skip + ", and go on with " + rest},
		endTheRun,
	}
}

// skip leaves out the nodes that failed or, with none, the whole step.
func (s *stepRun) skip(ctx workflow.Context, failure ending, answer spec.Decision) ending {
	r := s.run
	if s.spec.HasUndo() { // a success of the rest would give it up
		report := settle.Undo(cleanup(ctx), contract.UndoInput{Run: r.in.Run, Undo: s.input().Undo()})
		failure = failure.settled(report, &r.status.Undone, &r.status.Notes)
		if len(report.Problems)+len(report.Held) > 0 {
			return failure
		}
	}
	if nodes := s.result.Roll.Failed; len(nodes) > 0 {
		r.skipNodes(nodes)
	} else {
		s.result.Skipped, s.result.Summary = true, describeDecision(answer)
		r.status.Skipped = append(r.status.Skipped, "step "+s.spec.Name)
	}
	r.moverSkipped = r.moverSkipped || s.spec.Changes().Version()
	return judge(ctx, r.takeBaseline(ctx)) // whatever the failure broke has been accepted
}

// skipNodes holds for later steps too, which would take the nodes over two minors at once.
func (r *run) skipNodes(names []string) {
	r.nodesSkipped = true
	for _, step := range r.in.Upgrade.Steps {
		if step.Nodes != nil {
			step.Nodes.Skip = slices.Concat(step.Nodes.Skip, names)
		}
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		r.status.Skipped = append(r.status.Skipped, "node "+name)
	}
}
