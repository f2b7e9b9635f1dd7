package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

const (
	// One run starts at most this many children, which keeps its history short.
	batchSize = 200
	// Nodes that join at the old version are rolled too, but not for ever.
	maxPasses = 5
	// maxReports bounds the signals that a roll adds to the run's history.
	maxReports = 100
)

type nodesRun struct {
	*step
	// roll is part of the result.
	roll   *wire.Roll
	yield  workflow.ReceiveChannel
	nodes  wire.Nodes
	budget roll.Budget
	total  int
	end    ending
}

// nodesStep rolls the selected nodes until a new look finds none due. For a pause or
// a closed window it returns early, holding none, and the run starts it again later.
func nodesStep(ctx workflow.Context, in wire.Step, earlier wire.Result) (wire.Result, error) {
	s, ctx := newStep(ctx, in, earlier)
	r := &nodesRun{step: s, roll: &s.result.Roll, yield: workflow.GetSignalChannel(ctx, wire.SignalYield)}
	r.nodes = wire.Nodes{Run: in.Run, Selection: roll.Of(in.Spec.Nodes, in.Version), Timeout: in.Spec.Validate.Timeout}
	return r.run(ctx, func(wire.Opened) error {
		for room := batchSize; room > 0 || ctx.Err() != nil || r.mustYield(ctx); {
			r.workOn(ctx, "")
			ask := r.nodes
			ask.Rolled, ask.Limit = r.roll.Rolled, room
			due, err := call[wire.Due](ctx, wire.ListDueNodes, "", ask)
			if err == nil {
				err = r.recheck(ctx, due.Nodes)
			}
			if err != nil {
				return err
			}
			if due.Due == 0 {
				return r.audit(ctx, due)
			}
			if r.roll.Yielded = r.mustYield(ctx); r.roll.Yielded {
				r.yield.ReceiveAsync(nil)
				r.result.Summary = fmt.Sprintf("%d/%d done", len(r.roll.Rolled), len(r.roll.Rolled)+due.Due)
				return nil
			}
			if r.roll.Passes == maxPasses {
				return ending{failed, fmt.Sprintf("nodes keep joining that need the upgrade: %s. Update what creates them, then run again", text.List(roll.Names(due.Nodes), 5))}
			}
			if end := r.batch(ctx, due); !end.ok() {
				return end
			}
			if due.Due == len(due.Nodes)+due.KeptBack && len(r.budget.Queue) == 0 {
				r.roll.Passes++
			}
			room -= len(due.Nodes)
		}
		// No child is open here: continuing as new would cancel it.
		return workflow.NewContinueAsNewError(ctx, wire.WorkflowNodesStep, in, r.result)
	})
}

// mustYield leaves the signal in its channel, where it is seen the moment it arrives.
func (r *nodesRun) mustYield(ctx workflow.Context) bool {
	return r.yield.Len() > 0 || (!r.Until.IsZero() && !workflow.Now(ctx).Before(r.Until))
}

// audit accepts an empty selection after a roll, since an upgrade may relabel its node.
func (r *nodesRun) audit(ctx workflow.Context, due wire.Due) error {
	if due.Selected+len(r.roll.Rolled) == 0 && !r.NodesSkipped {
		return ending{failed, fmt.Sprintf("the selector %q no longer matches any node. Compare with: kubectl get nodes --show-labels", r.Spec.Nodes.Selector)}
	}
	r.result.Summary = rollSummary(len(r.roll.Upgraded), due.Selected, r.Version)
	return do(ctx, wire.AwaitNodes, "", r.nodes)
}

// batch starts nodes as the budget allows. After a failure it starts no more,
// and lets the others finish.
func (r *nodesRun) batch(ctx workflow.Context, due wire.Due) ending {
	r.total = len(r.roll.Rolled) + due.Due
	r.budget = roll.Budget{Queue: due.Nodes, Limit: r.Spec.Nodes.MaxUnavailable.Of(due.Selected), Canary: *r.Spec.Nodes.Canary && !r.roll.CanaryDone}
	r.result.Changed = true
	r.progress(ctx)
	patient := cleanup(ctx).ctx
	for len(r.budget.Queue) > 0 && r.end.ok() && !r.mustYield(ctx) {
		finished := len(r.roll.Rolled)
		end := judge(ctx, r.startSome(ctx))
		r.end = r.end.and(end)
		_ = workflow.Await(patient, func() bool { return len(r.budget.Busy) == 0 || len(r.roll.Rolled) > finished || !r.end.ok() })
	}
	_ = workflow.Await(patient, func() bool { return len(r.budget.Busy) == 0 })
	return r.end
}

// startSome starts the nodes that may start, or else waits until one may.
func (r *nodesRun) startSome(ctx workflow.Context) error {
	down, err := call[[]roll.Node](ctx, wire.ListDownNodes, "", r.nodes)
	if err != nil || !r.end.ok() || r.mustYield(ctx) {
		return err
	}
	start, blockers := r.budget.Next(down)
	if len(blockers) > 0 {
		return r.awaitBudget(ctx)
	}
	for _, n := range start {
		in := wire.Node{
			Run: r.Run, Node: n, Version: r.Version, Dir: r.Dir, First: len(r.roll.Upgraded)+len(r.budget.Busy) == 0,
			Drain: r.Spec.Nodes.Drain, Upgrade: r.Spec.Nodes.Upgrade, Validate: dueAt(spec.MomentNode, r.Spec.Validate, r.Checks),
		}
		r.budget.Queue, r.budget.Busy = without(r.budget.Queue, n), append(r.budget.Busy, n)
		workflow.Go(ctx, func(ctx workflow.Context) { r.rollNode(ctx, in) })
	}
	return nil
}

func (r *nodesRun) awaitBudget(ctx workflow.Context) error {
	waiting, stop := workflow.WithCancel(ctx)
	defer stop()
	workflow.Go(waiting, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, func() bool { return r.yield.Len() > 0 })
		stop()
	})
	ask := r.nodes
	ask.Budget = r.budget
	if err := do(waiting, wire.AwaitBudget, "", ask); ctx.Err() != nil || waiting.Err() == nil {
		return err
	}
	return nil
}

func (r *nodesRun) rollNode(ctx workflow.Context, in wire.Node) {
	name := in.Node.Name
	work := spec.Work{Object: name, WorkflowID: workflow.GetInfo(ctx).WorkflowExecution.ID + "/" + name}
	r.active = append(r.active, work)
	started := workflow.Now(ctx)
	result, end := awaitChild(ctx, startChild(ctx, wire.WorkflowNode, work.WorkflowID, name, in), wire.Result{})
	r.absorb(name, result, workflow.Now(ctx).Sub(started))
	r.end = r.end.and(end)
	if end.ok() {
		r.finished(ctx, in.Node, result)
	} else { // it may have been terminated, and must not wait for the others to be released
		r.roll.Failed, r.roll.Unchecked = append(r.roll.Failed, name), append(r.roll.Unchecked, name)
		report := settle.Node(cleanup(ctx), r.Run, wire.MarkedNode{Name: name, Seq: r.Seq, Holder: work.WorkflowID})
		r.end = r.end.settled(report, &r.result.Undone, &r.result.Notes)
	}
	r.active, r.budget.Busy = without(r.active, work), without(r.budget.Busy, in.Node)
}

func (r *nodesRun) absorb(name string, node wire.Result, took time.Duration) {
	addNotes(&r.result.Changes, node.Changes)
	addNotes(&r.result.Undone, node.Undone)
	addNotes(&r.result.Notes, node.Notes)
	for _, span := range node.Time {
		r.result.Time = addSpan(r.result.Time, span)
	}
	r.result.Slowest = slowest(r.result.Slowest, name, took)
}

func (r *nodesRun) finished(ctx workflow.Context, n roll.Node, result wire.Result) {
	r.roll.Rolled = append(r.roll.Rolled, n.Name)
	r.result.Changes = slices.DeleteFunc(r.result.Changes, func(change string) bool { return change == halfDone(n.Name) }) // after a retry
	if !result.Skipped {
		r.roll.Upgraded = append(r.roll.Upgraded, n.Name)
		r.roll.CanaryDone = r.roll.CanaryDone || !n.ControlPlane
		r.budget.Canary = r.budget.Canary && !r.roll.CanaryDone
	}
	r.progress(ctx)
}

func (r *nodesRun) progress(ctx workflow.Context) {
	done := len(r.roll.Rolled)
	r.result.Summary = fmt.Sprintf("%d/%d done", done, r.total)
	if done%(r.total/maxReports+1) == 0 {
		r.report(ctx)
	}
}

func rollSummary(upgraded, selected int, version string) string {
	if others := selected - upgraded; others > 0 && version != "" {
		return fmt.Sprintf("%d upgraded, %d already at %s", upgraded, others, version)
	}
	return fmt.Sprintf("%d upgraded", upgraded)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}
