package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/spec"
)

// rehearsed is a release of one step, whose records could be read.
type rehearsed struct {
	step spec.Step
	// written is the release as the file has it, and local has its pinned chart.
	written, local spec.Release
	// usable is true if its chart and values files could be read.
	usable bool
	// started is nil unless it was tried, and trial until that has ended well.
	started *rehearsal.Started
	trial   *rehearsal.Trial
}

// rehearse judges each release as it will be at its step.
func (c *checker) rehearse(ctx context.Context, _ target) {
	c.rehearsal = &rehearsal.Rehearsal{Cluster: c.Cluster, Dir: c.Dir, Quote: c.inRun(), Details: c.Details, Diff: c.Diff}
	for _, r := range c.rehearsed {
		c.earlier = c.earlierThan(c.stepIndex(r.step.Name), c.movers)
		outline := c.startTrial(ctx, r)
		c.releaseRecords(ctx, r.step, releaseObject(r.local.Namespace, r.local.Name), r.local, outline)
	}
	c.judgeTrials(ctx)
}

// BeforeHelmStep judges a step's releases once more, since preflight may be hours ago and could not
// see what the steps before would do. Local has the step's releases with their pinned charts.
func BeforeHelmStep(ctx context.Context, s Subject, step spec.Step, local []spec.Release) (blockers []spec.Finding, _ error) {
	c := &checker{Subject: s, midRun: true, rehearsal: &rehearsal.Rehearsal{Cluster: s.Cluster, Dir: s.Dir, Quote: true}}
	for i, r := range local {
		c.storedRelease(ctx, r) // for its other owners
		c.rehearsed = append(c.rehearsed, &rehearsed{step: step, written: step.Helm.Releases[i], local: r, usable: c.valuesFiles(r)})
		c.startTrial(ctx, c.rehearsed[i])
	}
	c.judgeTrials(ctx)
	if c.outage != nil {
		return nil, c.outage
	}
	blockers = c.sorted().Blockers()
	if i := slices.IndexFunc(blockers, func(f spec.Finding) bool { return f.ID == spec.FindingCheckFailed }); i >= 0 { // another try may work
		return nil, fmt.Errorf("%s: %s", blockers[i].Object, blockers[i].Message)
	}
	return blockers, nil
}

// startTrial returns what is known before the dry runs, or nil if the release can't be tried.
func (c *checker) startTrial(ctx context.Context, r *rehearsed) *rehearsal.Trial {
	if !r.usable {
		c.rehearsal.Skip()
		return nil
	}
	if !c.read(ctx, releaseObject(r.local.Namespace, r.local.Name), func() (err error) {
		r.started, err = c.rehearsal.Start(ctx, r.local, c.earlier)
		return err
	}) {
		return nil
	}
	return &r.started.Outline
}

// judgeTrials waits for all the dry runs, also after an outage.
func (c *checker) judgeTrials(ctx context.Context) {
	for _, r := range c.rehearsed {
		if r.started == nil {
			continue
		}
		t, err := r.started.Wait()
		if c.read(ctx, releaseObject(r.local.Namespace, r.local.Name), func() error { return err }) {
			r.trial = &t
			c.apply(ctx, onRehearsed, target{step: r.step, release: r.written, trial: t})
		}
	}
}

func (c *checker) leftOverValues(_ context.Context, t target) {
	if t.release.ValuesMode == "" && len(t.trial.LeftOver) > 0 {
		c.report(spec.FindingValuesLeftOver, t.releaseObject(), "To drop them, write valuesMode: replace. To keep them, write valuesMode: merge.",
			"It has values that its valuesFiles and values lack, and that would stay in force: %s.", text.List(t.trial.LeftOver, 12))
	}
}

func (c *checker) refusals(_ context.Context, on target) {
	object, step, t := on.releaseObject(), on.step, on.trial
	if c.inRun() {
		t.Refused = append(t.Refused, t.Forbidden...)
	} else if len(t.Forbidden) > 0 {
		c.lacks("write the objects of "+object+", even as a dry run", "")
	}
	if len(t.Refused) > 0 {
		c.report(spec.FindingReleaseRefused, object, "Mend the chart, its values or the object in the way. If an earlier step does that, add: "+waiverLine(spec.FindingReleaseRefused, object),
			"Step %s would fail: %s.", step.Name, sentences(t.Refused))
	}
	if len(t.Unsure) > 0 {
		c.report(spec.FindingReleaseChangesNotChecked, object, "Nothing is wrong if that passes, or an earlier step or release mends it.",
			"It could not be checked in full, and step %s may fail: %s.", step.Name, sentences(t.Unsure))
	}
}

func sentences(reasons []string) string {
	return strings.TrimSuffix(strings.Join(text.Cap(reasons, 3), "; "), ".")
}

// waiverLine consents to one finding about one object.
func waiverLine(id spec.FindingID, object string) string {
	return fmt.Sprintf("waive: [%s %s]", id, object)
}
