package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
)

type soakStep struct {
	*stepRun
	watch
}

// soak waits until all is well, and then sees that it stays so. It holds nothing, and a pause stops its clock.
func soak(ctx workflow.Context, step *stepRun) error {
	opened, err := call(ctx, contract.CheckRun, step.spec.Name, step.input())
	if err != nil {
		return err
	}
	if opened.Past {
		step.result = skippedAsPast(step.spec, step.result)
		return nil
	}
	s := &soakStep{stepRun: step, watch: watch{whole: time.Duration(step.spec.Soak.For)}}
	defer func() { s.status.ExpectedEnd = time.Time{} }()
	for s.watched < s.whole && !s.endedEarly() {
		if _, err := s.awaitStart(ctx); err != nil {
			return err
		}
		if err := s.unlessInterrupted(ctx, s.awaitHealth, s.watchStretches); err != nil {
			return s.failure(ctx, err)
		}
		s.status.Summary, s.status.ExpectedEnd = s.progress(), time.Time{}
	}
	s.result.Summary = "all stayed well for " + s.spec.Soak.For.String()
	if s.watched < s.whole {
		s.result.Summary = s.progress() + "; the rest was " + describeDecision(s.run.soakSkip)
	}
	return nil
}

// awaitHealth gives what came before the soak its usual time to settle.
func (s *soakStep) awaitHealth(ctx workflow.Context) (err error) {
	r, in, before := s.run, s.input(), s.run.acceptedBefore(s.spec)
	s.status.Summary = "waiting until all is well"
	for _, hop := range r.in.Hops {
		if slices.Contains(hop.NeedVersion, s.spec.Name) {
			err = r.awaitHop(ctx, hop, s.spec)
		}
	}
	if err != nil {
		return err
	}
	checks := stepChecks(in, in.Checks)
	checks.When = "of step " + s.spec.Name
	return s.begin(ctx, checks, before)
}

func (s *soakStep) watchStretches(ctx workflow.Context) error {
	for s.watched < s.whole {
		s.status.Summary, s.status.ExpectedEnd = s.progress(), workflow.Now(ctx).Add(s.whole-s.watched).UTC()
		lapses, err := s.stretch(ctx, s.spec.Name, s.whole)
		if err != nil {
			return err
		}
		for _, lapse := range lapses {
			addNote(&s.result.Notes, "step "+s.spec.Name+" saw a fault that passed, "+lapse)
		}
		s.publish()
	}
	return nil
}

// unlessInterrupted cuts the stages short, with no error, at a pause or a skip. A fault that they have found by then stands.
func (s *soakStep) unlessInterrupted(ctx workflow.Context, stages ...stage) error {
	interrupted := func() bool { return s.run.status.Paused || s.run.unattended || s.endedEarly() }
	return unless(withTimesheet(ctx, &s.result.Time), interrupted, stages...)
}

func (s *soakStep) failure(ctx workflow.Context, err error) ending {
	end := judge(ctx, err)
	s.status.Summary = s.progress()
	if end.severity == failed {
		end.message = "step " + s.spec.Name + ": " + end.message
	}
	return end
}

// endedEarly reports whether a person has skipped the rest of this step, which is a soak.
func (s *stepRun) endedEarly() bool { return s.run.soakSkip.Step == s.spec.Name }
