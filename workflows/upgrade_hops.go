package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// stepInTurn is step, with the bookkeeping of the hop that the step is part of, if any.
func (r *run) stepInTurn(ctx workflow.Context, i int) ending {
	step := r.in.Upgrade.Steps[i]
	at := slices.IndexFunc(r.in.Hops, func(hop contract.Hop) bool { return slices.Contains(hop.Steps, step.Name) })
	if at < 0 {
		return r.step(ctx, i)
	}
	hop := r.in.Hops[at]
	if step.Name == hop.Steps[0] {
		if err := r.recordHop(ctx, r.firstRecord(hop)); err != nil {
			return r.unlessChanged(judge(ctx, err).beforeAnyChange())
		}
	}
	if end := r.step(ctx, i); !end.ok() {
		return end
	}

	// What has ended well is recorded even after a cancel, or the next run would repeat it.
	record := r.hopRecord
	if !r.skippedAnyOf(hop) {
		record.Done = hop.Digests[:hop.Completes[step.Name]]
	}
	if err := r.recordHop(uncancellable(ctx), record); err != nil || step.Name != hop.Steps[len(hop.Steps)-1] {
		return judge(ctx, err)
	}
	return judge(ctx, r.finishHop(ctx, hop, step, at == len(r.in.Hops)-1))
}

// maxRecorded keeps a hop's record well inside what an annotation may hold.
const maxRecorded = 4000

func (r *run) firstRecord(hop contract.Hop) contract.HopRecord {
	record, b := hop.Record, r.baseline
	if !record.Finished && record.Before.At.IsZero() && len(b.Short)+len(b.Lacking)+len(b.Crashing) <= maxRecorded {
		record.Before = contract.Accepted{At: r.baselineAt.UTC(), Baseline: forSoak(b)}
	}
	return record
}

// acceptedBefore is what a soak compares the cluster with. After a skip, whatever the failure broke has been accepted.
func (r *run) acceptedBefore(soak spec.Step) contract.Accepted {
	for _, hop := range r.in.Hops {
		if slices.Contains(hop.Steps, soak.Name) && !hop.Record.Before.At.IsZero() && len(r.status.Skipped) == 0 {
			return hop.Record.Before
		}
	}
	return contract.Accepted{At: r.baselineAt, Baseline: r.baseline}
}

// finishHop lets no hop follow one that has not moved the control plane. After the last, an answer may have accepted that.
func (r *run) finishHop(ctx workflow.Context, hop contract.Hop, last spec.Step, isLastHop bool) error {
	if isLastHop && r.moverSkipped {
		return nil
	}
	if err := r.awaitHop(ctx, hop, last); err != nil {
		return err
	}
	r.moverSkipped = false // whatever was skipped has not held the control plane back, so it excuses no later hop
	record := r.hopRecord
	record.Finished, record.Before = true, contract.Accepted{}
	return r.recordHop(uncancellable(ctx), record)
}

func (r *run) awaitHop(ctx workflow.Context, hop contract.Hop, step spec.Step) error {
	in := contract.AwaitHopInput{Run: r.in.Run, Version: hop.Version, RollsNodes: hop.RollsNodes, Timeout: time.Duration(step.Validate.Timeout)}
	return do(ctx, contract.AwaitHop, hop.Version, in)
}

// commitHop records the steps of the last hop whose undos the run has given up. If that fails, a later run only repeats them.
func (r *run) commitHop(ctx workflow.Context) {
	if len(r.in.Hops) == 0 {
		return
	}
	if hop, record := r.in.Hops[len(r.in.Hops)-1], r.hopRecord; record.Finished && !r.skippedAnyOf(hop) {
		record.Done = hop.Digests
		_ = r.recordHop(uncancellable(ctx), record)
	}
}

func (r *run) recordHop(ctx workflow.Context, record contract.HopRecord) error {
	known := r.hopRecord
	if record.Version == known.Version && len(record.Done) == len(known.Done) && record.Finished == known.Finished {
		return nil
	}
	r.hopRecord = record
	return do(ctx, contract.RecordHop, record.Version, contract.RecordHopInput{Run: r.in.Run, Record: record})
}

// skippedAnyOf reports whether an answer has left a step of the hop unfinished.
func (r *run) skippedAnyOf(hop contract.Hop) bool {
	return slices.ContainsFunc(hop.Steps, func(name string) bool { return slices.Contains(r.status.Skipped, "step "+name) })
}

// isInHop is true for the steps that eachMinor has made.
func (r *run) isInHop(step spec.Step) bool {
	return slices.ContainsFunc(r.in.Hops, func(hop contract.Hop) bool {
		return slices.Contains(hop.Steps, step.Name) || slices.Contains(hop.RollsFirst, step.Name)
	})
}

func (r *run) showHops() {
	r.status.Hops = contract.PublicHops(r.in.Hops)
	for _, hop := range r.in.Hops {
		if len(hop.Done) > 0 {
			addNote(&r.status.Notes, "an earlier run has made these steps of the hop to "+hop.Version+": "+text.List(hop.Done, 10))
		}
	}
}
