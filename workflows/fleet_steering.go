package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	// A workflow task that a frozen worker took is given to another after this long.
	memberTaskTimeout = 5 * time.Second
	// A hundred clusters may ask at once.
	maxMemberQuestion = 8 << 10
)

// serve starts answering the status query, and listening to people and to the clusters' runs.
func (f *fleetRun) serve(ctx workflow.Context) error {
	listen(ctx, func(_ workflow.Context, a contract.Attendance) { f.Unattended = a.Absent })
	listen(ctx, f.noteReport)
	showDetails(ctx, func() string { return fleetDetails(f.status(ctx)) })
	if err := takeSteering(ctx, f); err != nil {
		return err
	}
	return workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.FleetStatus, error) { return f.status(ctx), nil })
}

func hasUnreadSignals(ctx workflow.Context) bool {
	unread := workflow.GetSignalChannel(ctx, contract.Attendance{}.SignalName()).Len()
	for _, verb := range verbs {
		unread += workflow.GetSignalChannel(ctx, string(verb.Verb)).Len()
	}
	return unread > 0
}

func (f *fleetRun) noteReport(ctx workflow.Context, report contract.MemberReport) {
	i := slices.IndexFunc(f.turns, func(m *member) bool { return m.Name == report.Cluster })
	if i < 0 {
		return
	}
	// The report can come before the news that the run has started.
	m := f.turns[i]
	isOver := func() bool { return !slices.Contains(f.turns, m) }
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Await(ctx, func() bool { return m.RunID != "" || isOver() }) != nil || m.run == nil || m.RunID != report.RunID {
			return
		}
		f.stopping, m.inDoubt = f.stopping || report.Failing, m.inDoubt || report.InDoubt
		m.State, m.Message, m.resting, m.question = spec.ClusterRunning, report.Waiting, report.Resting, report.Question
		if m.resting {
			m.State = spec.ClusterWaiting
		}
		if q := m.question; q != nil {
			q.Text, q.Choices = text.Clip(q.Text, maxMemberQuestion), withCommands(ctx, f.name(), q.ID, q.Choices)
		}
	})
}

// name is how commands know the fleet.
func (f *fleetRun) name() string { return spec.FleetPrefix + f.Status.Fleet }

func (f *fleetRun) ask(ctx workflow.Context, wave spec.Wave) (spec.Decision, error) {
	var names []string
	for _, m := range f.waves[f.Wave] {
		if !m.Earlier {
			names = append(names, m.Name)
		}
	}
	// The end of the run's ID keeps an answer to an earlier run's question from passing for this one.
	id := fmt.Sprintf("%s-%d", f.Status.RunID[max(0, len(f.Status.RunID)-6):], f.Wave+1)
	f.question = &spec.Question{
		ID: id, Step: wave.Name, Text: fmt.Sprintf("May wave %s start? It upgrades %s.", wave.Name, text.List(names, 10)), AskedAt: workflow.Now(ctx).UTC(),
		Choices: withCommands(ctx, f.name(), id, []spec.Choice{{Verb: spec.VerbApprove, Effect: "start the wave"}, {Verb: spec.VerbReject, Effect: "end the fleet's run"}}),
	}
	f.notify(ctx, spec.EventQuestion, "question-"+id)
	err := f.rest(ctx, "waiting for an answer to question "+id, func() bool { return f.question == nil })
	f.question = nil
	return f.answer, err
}

// rest is for a fleet that has no cluster at work.
func (f *fleetRun) rest(ctx workflow.Context, why string, over func() bool) error {
	f.resting = why
	err := workflow.Await(ctx, over)
	f.resting = ""
	return err
}

// isHeld is true while nothing new may start.
func (f *fleetRun) isHeld() bool { return f.Status.Paused || f.Unattended }

// inDoubt names the clusters at work that have had a failure. No other starts until they have succeeded.
func (f *fleetRun) inDoubt() (names []string) {
	for _, m := range f.turns {
		if m.inDoubt {
			names = append(names, m.Name)
		}
	}
	return names
}

func (f *fleetRun) whyHeld() string {
	switch {
	case f.Unattended:
		return "its refit run command has gone, so it waits, holding no node. To carry on, repeat that command. Or end it with: refit cancel " + f.name()
	case f.Status.Paused:
		return "waiting to be resumed, holding no node. Resume with: refit resume " + f.name()
	}
	return ""
}

// awaitAttendance keeps a local fleet from succeeding unseen, after which the same command would start it anew.
func (f *fleetRun) awaitAttendance(ctx workflow.Context) error {
	return f.rest(ctx, f.whyHeld(), func() bool { return !f.Unattended })
}

// passOnSteering keeps a cluster's run told of what the fleet has been told.
func (f *fleetRun) passOnSteering(ctx workflow.Context, m *member) {
	type state struct{ paused, unattended, ignoresWindows bool }
	current := func() state { return state{f.Status.Paused, f.Unattended, f.IgnoresWindows} }
	workflow.Go(ctx, func(ctx workflow.Context) {
		for told := (state{}); workflow.Await(ctx, func() bool { return m.run == nil || current() != told }) == nil && m.run != nil; {
			now := current()
			if now.unattended != told.unattended {
				workflow.SignalExternalWorkflow(ctx, spec.WorkflowID(m.Name), m.RunID, contract.Attendance{}.SignalName(), contract.Attendance{Absent: now.unattended})
			}
			switch {
			case now.paused && !told.paused:
				f.passOn(ctx, m, spec.VerbPause)
			case told.paused && !now.paused:
				f.passOn(ctx, m, spec.VerbResume)
			}
			if now.ignoresWindows != told.ignoresWindows {
				f.passOn(ctx, m, spec.VerbIgnoreWindows)
			}
			told = now
		}
	})
}

// passOn sends a verb in the name of whoever last gave it to the fleet.
func (f *fleetRun) passOn(ctx workflow.Context, m *member, verb spec.Verb) {
	var last spec.Decision
	for _, d := range f.Status.Decisions {
		if d.Verb == verb {
			last = d.Decision
		}
	}
	workflow.SignalExternalWorkflow(ctx, spec.WorkflowID(m.Name), m.RunID, string(verb), spec.Steer{ID: last.Question, By: cmp.Or(last.By, f.name()), Reason: last.Reason})
}

func (f *fleetRun) steer(ctx workflow.Context, verb spec.Verb, in spec.Steer) (spec.Decision, error) {
	if err := f.checkVerb(ctx, verb, in); err != nil {
		return spec.Decision{}, err
	}
	d, asker := spec.FleetDecision{Decision: decision(ctx, verb, in)}, f.asker(in.ID)
	switch {
	case verb == spec.VerbPause, verb == spec.VerbResume:
		f.Status.Paused = verb == spec.VerbPause
	case verb == spec.VerbIgnoreWindows:
		f.IgnoresWindows = true
	case f.endsSoak(verb, in):
		d.Step, f.soakSkip = f.file.Waves[f.Wave].Name, &d.Decision
	case asker == nil:
		d.Question, d.Step = in.ID, f.question.Step
		f.answer, f.question = d.Decision, nil
	default:
		d.Cluster, d.Question, d.Step = asker.Name, in.ID, asker.question.Step
		asker.State, asker.Message, asker.resting, asker.question = spec.ClusterRunning, "", false, nil
	}
	f.Status.Decisions = append(f.Status.Decisions[max(0, len(f.Status.Decisions)+1-maxDecisions):], d)
	if d.Cluster != "" {
		f.passOn(ctx, asker, verb)
	}
	return d.Decision, nil
}

// asker returns the cluster whose open question has that ID, or nil.
func (f *fleetRun) asker(id string) *member {
	if i := slices.IndexFunc(f.turns, func(m *member) bool { return m.question != nil && m.question.ID == id }); i >= 0 {
		return f.turns[i]
	}
	return nil
}

func (f *fleetRun) endsSoak(verb spec.Verb, in spec.Steer) bool {
	return verb == spec.VerbSkip && in.ID == "" && f.Status.Soaking() && f.soakSkip == nil
}

// checkVerb judges a verb as a run would that had only the question which the verb names.
func (f *fleetRun) checkVerb(ctx workflow.Context, verb spec.Verb, in spec.Steer) error {
	status := f.status(ctx)
	s := steering{status.AsRun(), f.IgnoresWindows, f.endsSoak(verb, in)}
	var open []string
	for i, q := range status.Questions {
		if open = append(open, q.ID); q.ID == in.ID || len(status.Questions) == 1 {
			s.Question = &status.Questions[i].Question
		}
	}
	isAnswer := verb != spec.VerbPause && verb != spec.VerbResume && verb != spec.VerbIgnoreWindows
	if isAnswer && s.Question == nil && len(open) > 0 {
		return temporal.NewNonRetryableApplicationError("an answer needs the ID of an open question: "+text.List(open, 10), spec.ErrorNotTaken, nil)
	}
	return checkVerb(ctx, s, verb, in)
}
