package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	// A soak is watched in this many stretches, however long it is. A pause loses the one under way.
	stretches       = 20
	shortestStretch = 2 * time.Second
	// These bound the time between two looks.
	shortestLookGap, longestLookGap = 500 * time.Millisecond, 10 * time.Second
)

type soakStep struct {
	*stepRun
	watch          contract.SoakInput
	whole, watched time.Duration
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
	s := &soakStep{stepRun: step, whole: time.Duration(step.spec.Soak.For)}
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
	workloads := contract.WorkloadsInput{Run: in.Run, Baseline: before.Baseline, Validate: spec.Validate{Timeout: s.spec.Validate.Timeout}}
	if err := do(ctx, contract.AwaitBaseline, "", workloads); err != nil {
		return err
	}
	checks := stepChecks(in, in.Checks)
	checks.When = "of step " + s.spec.Name
	if err := awaitChecks(ctx, checks); err != nil {
		return err
	}
	// This adds the workloads that the run has installed. After a pause, they are known already.
	if !s.watch.Began.IsZero() {
		workloads.Baseline = s.watch.Baseline
	}
	now, err := call(ctx, contract.TakeBaseline, "", workloads)
	if err != nil {
		return err
	}
	now.Crashing = before.Baseline.Crashing
	s.watch = contract.SoakInput{
		ChecksInput: checks, Baseline: forSoak(now), Since: before.At, Began: workflow.Now(ctx), Every: min(max(s.whole/60, shortestLookGap), longestLookGap),
	}
	return nil
}

// forSoak leaves out what only a drain needs.
func forSoak(b contract.Baseline) contract.Baseline {
	return contract.Baseline{Newest: b.Newest, Short: b.Short, Lacking: b.Lacking, Crashing: b.Crashing}
}

func (s *soakStep) watchStretches(ctx workflow.Context) error {
	for s.watched < s.whole {
		left := s.whole - s.watched
		s.status.Summary, s.status.ExpectedEnd = s.progress(), workflow.Now(ctx).Add(left).UTC()
		s.watch.For = min(max(s.whole/stretches, shortestStretch), left)
		soaked, err := call(ctx, contract.WatchSoak, s.spec.Name, s.watch)
		if err != nil {
			return err
		}
		s.watched += soaked.Watched
		for _, lapse := range soaked.Lapses {
			addNote(&s.result.Notes, "step "+s.spec.Name+" saw a fault that passed, "+lapse)
		}
		s.publish()
	}
	return nil
}

// unlessInterrupted cuts the stages short, with no error, at a pause or a skip. A fault that they have found by then stands.
func (s *soakStep) unlessInterrupted(ctx workflow.Context, stages ...stage) error {
	interrupted := func() bool { return s.run.status.Paused || s.run.unattended || s.endedEarly() }
	if interrupted() {
		return nil
	}
	watching, stop := workflow.WithCancel(withTimesheet(ctx, &s.result.Time))
	defer stop()
	workflow.Go(watching, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, interrupted)
		stop()
	})
	if err := inOrder(watching, stages...); ctx.Err() != nil || judge(watching, err).severity != cancelled {
		return err
	}
	return nil
}

func (s *soakStep) progress() string {
	return fmt.Sprintf("well for %s of %s", text.Duration(s.watched.Truncate(time.Second)), s.spec.Soak.For)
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
