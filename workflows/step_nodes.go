package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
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

type nodesStep struct {
	*step
	// roll is part of the result.
	roll  *contract.RollProgress
	yield workflow.ReceiveChannel
	// nodes is the start of each question about the step's nodes.
	nodes  contract.NodesInput
	budget contract.RollBudget
	total  int
	// awaitedBaseline is true once this start of the step has waited for the cluster's workloads.
	awaitedBaseline bool
	// workersDone counts those that this run of the workflow has upgraded. Steered is true once it has tainted the rest.
	workersDone int
	steered     bool
	// handsOver is true in a batch whose turns may outlast this run of the workflow. Detached has the open ones that can.
	handsOver bool
	detached  []contract.OpenTurn
	// interrupted is true once a turn has ended early since a warden had released its node.
	interrupted bool
	// undrained describes the nodes that a provider has removed with their pods on them.
	undrained []string
	// lastLook has the selected nodes as a provider's roll was last seen to have them.
	lastLook []contract.Kubelets
	// end has the failures of the nodes so far.
	end ending
}

// rollNodes rolls the selected nodes until a new look finds none due. For a pause or
// a closed window it returns early, holding none, and the run starts it again later.
func rollNodes(ctx workflow.Context, s *step, _ contract.Opened) error {
	r := newNodesStep(ctx, s)
	r.roll.Downgrade = r.Spec.Downgrades()
	if r.Spec.Nodes.Upgrade.Managed != nil {
		return r.followProvider(ctx)
	}
	if err := r.finishReplacements(ctx); err != nil {
		return err
	}
	if len(r.roll.Open) == 0 {
		return r.rollBatches(ctx)
	}
	r.takeOver(ctx)
	err := r.rollBatches(ctx)
	if workflow.IsContinueAsNewError(err) {
		return err
	}
	r.awaitBusy(ctx)
	return r.end.and(judge(ctx, err)).asError()
}

func (r *nodesStep) rollBatches(ctx workflow.Context) error {
	for room := batchSize; room > 0 || ctx.Err() != nil || r.mustYield(ctx); {
		due, err := r.listDue(ctx, room)
		if err != nil {
			return err
		}
		if len(r.budget.Busy) > 0 && (due.Due == 0 || r.mustYield(ctx)) { // turns that were taken over
			r.awaitBusy(ctx)
			continue
		}
		if broken := r.leftDown(due.Nodes); len(broken) > 0 {
			due.Nodes = broken
		} else if err := r.awaitBaseline(ctx, due); err != nil {
			return err
		}

		switch {
		case !r.end.ok():
			return r.end
		case due.Due == 0:
			return r.audit(ctx, due)
		case r.mustYield(ctx):
			r.yieldNow()
			r.result.Summary = fmt.Sprintf("%d/%d done", len(r.roll.Rolled), len(r.roll.Rolled)+due.Due)
			return nil
		case r.roll.Passes == maxPasses:
			return ending{failed, fmt.Sprintf("nodes keep joining that need the upgrade: %s. Update what creates them, then run again", text.List(roll.Names(due.Nodes), 5))}
		}

		r.handsOver = len(due.Nodes) == room && r.mayHandOver(ctx, due)
		if end := r.rollBatch(ctx, due); !end.ok() {
			return end
		}
		if due.Due == len(due.Nodes)+due.KeptBack && len(r.budget.Queue) == 0 && !r.interrupted {
			r.roll.Passes++
		}
		room -= len(due.Nodes)
	}
	// Only the turns in r.roll.Open are open here: continuing as new would cancel any other.
	return workflow.NewContinueAsNewError(ctx, contract.WorkflowNodesStep, r.StepInput, r.result)
}

func newNodesStep(ctx workflow.Context, s *step) *nodesStep {
	return &nodesStep{
		step: s, roll: &s.result.Roll, yield: workflow.GetSignalChannel(ctx, contract.SignalYield),
		nodes: contract.NodesInput{Run: s.Run, Selection: roll.SelectionOf(s.Spec.Nodes, s.Version, s.Revision), Timeout: s.Spec.Validate.Timeout},
	}
}

// listDue returns the nodes that are next, once those that failed earlier have passed their checks.
func (r *nodesStep) listDue(ctx workflow.Context, limit int) (contract.DueNodes, error) {
	if len(r.budget.Busy) == 0 {
		r.workOn(ctx, "")
	}
	r.nodes.Selection.Again = r.roll.Again
	ask := r.nodes
	ask.Budget.Busy = r.budget.Busy
	ask.Rolled, ask.Limit, ask.Count = r.roll.Rolled, limit, r.Spec.Nodes.Expect.Has(spec.ExpectReplaced)
	due, err := call(ctx, contract.ListDueNodes, "", ask)
	if err == nil {
		err = r.recheck(ctx, due.Nodes)
	}
	if err == nil && !r.roll.Counted {
		r.roll.Sizes, r.roll.Counted = roll.WithSizes(r.roll.Sizes, due.Sizes...), true
	}
	return due, err
}

// recheck is for the nodes that failed and are at the target all the same. They get
// no second turn, so without it a retry would take the next node down unchecked.
func (r *nodesStep) recheck(ctx workflow.Context, due []contract.Node) error {
	for len(r.roll.Unchecked) > 0 {
		name := r.roll.Unchecked[0]
		if !slices.Contains(roll.Names(due), name) && !slices.Contains(r.Spec.Nodes.Skip, name) {
			if err := awaitChecks(ctx, nodeChecks(r.input(contract.Node{Name: name}))); err != nil {
				r.roll.Failed = append(r.roll.Failed, name)
				return err
			}
		}
		r.roll.Unchecked = r.roll.Unchecked[1:]
	}
	return nil
}

// mustYield leaves the signal in its channel, where it is seen the moment it arrives.
func (r *nodesStep) mustYield(ctx workflow.Context) bool {
	return r.interrupted || r.yield.Len() > 0 || (!r.Until.IsZero() && !workflow.Now(ctx).Before(r.Until))
}

// yieldNow takes the signal, and has the run start the step again.
func (r *nodesStep) yieldNow() {
	r.roll.Yielded = true
	r.yield.ReceiveAsync(nil)
}

// unlessYielding cuts a wait short, with no error, at a pause.
func (r *nodesStep) unlessYielding(ctx workflow.Context, wait func(workflow.Context) error) error {
	waiting, stop := workflow.WithCancel(ctx)
	defer stop()
	workflow.Go(waiting, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, func() bool { return r.yield.Len() > 0 })
		stop()
	})
	if err := wait(waiting); ctx.Err() != nil || waiting.Err() == nil {
		return err
	}
	return nil
}

// leftDown returns the nodes that a failed turn left down. Their retry goes first and
// waits for no workload, which may have no other node to run on.
func (r *nodesStep) leftDown(due []contract.Node) []contract.Node {
	return slices.DeleteFunc(slices.Clone(due), func(n contract.Node) bool {
		return !n.Down || (n.Left == "" && !slices.Contains(r.roll.Again, n.Name)) || n.ControlPlane != due[0].ControlPlane
	})
}

// awaitBaseline holds nothing. Each node waits likewise before it gives up its place, so this is
// for what broke before the roll, or in a node's failed turn.
func (r *nodesStep) awaitBaseline(ctx workflow.Context, due contract.DueNodes) error {
	if r.awaitedBaseline || (due.Due == 0 && !r.result.Changed) {
		return nil
	}
	r.awaitedBaseline = true
	if due.Due == 0 { // the roll ends next, so a pause must not pass for a success
		return r.awaitWorkloads(ctx)
	}
	return r.unlessYielding(ctx, r.awaitWorkloads)
}

func (r *nodesStep) awaitWorkloads(ctx workflow.Context) error {
	return do(ctx, contract.AwaitBaseline, "", contract.WorkloadsInput{Run: r.Run, Baseline: r.Baseline, Validate: r.Spec.Validate})
}

// audit accepts an empty selection after a roll, since an upgrade may relabel its node.
func (r *nodesStep) audit(ctx workflow.Context, due contract.DueNodes) error {
	if due.Selected+len(r.roll.Rolled) == 0 && !r.NodesSkipped {
		return ending{failed, fmt.Sprintf("the selector %q no longer matches any node. Compare with: kubectl get nodes --show-labels", r.Spec.Nodes.Selector)}
	}
	addNotes(&r.result.Notes, roll.Resized(r.roll.Sizes, due.Sizes))
	r.result.Summary = rollSummary(len(r.roll.Upgraded), due, r.nodes.Selection.Target())
	if r.Spec.Downgrades() {
		r.result.Summary = fmt.Sprintf("%d of %d taken back to %s", len(r.roll.Upgraded), due.Selected, r.Version)
	}
	return do(ctx, contract.AwaitNodes, "", r.nodes)
}

func rollSummary(upgraded int, due contract.DueNodes, target string) string {
	others := due.Selected - upgraded
	switch {
	case others <= 0 || target == "":
		return fmt.Sprintf("%d upgraded", upgraded)
	case due.Past >= others:
		return fmt.Sprintf("%d upgraded, %d already past %s", upgraded, others, target)
	case due.Past > 0:
		return fmt.Sprintf("%d upgraded, %d already at or past %s", upgraded, others, target)
	}
	return fmt.Sprintf("%d upgraded, %d already at %s", upgraded, others, target)
}
