package workflows

import (
	"fmt"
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

// watch is the part of a soak that a step and a wave share. Only time that has been watched counts.
type watch struct {
	in             contract.SoakInput
	whole, watched time.Duration
	// upgradeRunID is set for a wave's soak.
	upgradeRunID string
}

// begin gives what came before the soak its usual time to settle.
func (w *watch) begin(ctx workflow.Context, checks contract.ChecksInput, before contract.Accepted) error {
	workloads := contract.WorkloadsInput{Run: checks.Run, Baseline: before.Baseline, Validate: spec.Validate{Timeout: checks.Validate.Timeout}}
	if err := do(ctx, contract.AwaitBaseline, "", workloads); err != nil {
		return err
	}
	if err := awaitChecks(ctx, checks); err != nil {
		return err
	}
	// This adds the workloads that the run has installed. After a pause, they are known already.
	if !w.in.Began.IsZero() {
		workloads.Baseline = w.in.Baseline
	}
	now, err := call(ctx, contract.TakeBaseline, "", workloads)
	if err != nil {
		return err
	}
	now.Crashing = before.Baseline.Crashing
	w.in = contract.SoakInput{
		ChecksInput: checks, Baseline: forSoak(now), Since: before.At, Began: workflow.Now(ctx), Every: min(max(w.whole/60, shortestLookGap), longestLookGap),
		UpgradeRunID: w.upgradeRunID,
	}
	return nil
}

// forSoak leaves out what only a drain needs.
func forSoak(b contract.Baseline) contract.Baseline {
	return contract.Baseline{Newest: b.Newest, Short: b.Short, Lacking: b.Lacking, Crashing: b.Crashing}
}

// stretch watches for a while, and returns the faults that passed in time.
func (w *watch) stretch(ctx workflow.Context, about string, longest time.Duration) (lapses []string, _ error) {
	w.in.For = min(max(w.whole/stretches, shortestStretch), w.whole-w.watched, longest)
	soaked, err := call(ctx, contract.WatchSoak, about, w.in)
	w.watched += soaked.Watched
	return soaked.Lapses, err
}

func (w *watch) progress() string {
	return fmt.Sprintf("well for %s of %s", text.Duration(w.watched.Truncate(time.Second)), spec.Duration(w.whole))
}
