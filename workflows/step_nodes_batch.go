package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// rollBatch starts nodes as the budget allows. After a failure it starts no more,
// and lets the others finish.
func (r *nodesStep) rollBatch(ctx workflow.Context, due contract.DueNodes) ending {
	r.total = len(r.roll.Rolled) + len(r.budget.Busy) + due.Due
	r.budget = contract.RollBudget{Queue: due.Nodes, Busy: r.budget.Busy, Limit: r.Spec.Nodes.AtOnce(due.Selected), Canary: *r.Spec.Nodes.Canary && !r.roll.CanaryDone}
	r.result.Changed = true
	r.showProgress(ctx)
	patient := uncancellable(ctx)
	for len(r.budget.Queue) > 0 && r.mayStartMore(ctx) {
		finished := len(r.roll.Rolled)
		end := judge(ctx, r.startSome(ctx))
		r.end = r.end.and(end)
		if r.handsOver && len(r.budget.Queue) == 0 && r.handOver(ctx) {
			return r.end
		}
		_ = workflow.Await(patient, func() bool { return len(r.budget.Busy) == 0 || len(r.roll.Rolled) > finished || !r.end.ok() })
	}
	r.awaitBusy(ctx)
	return r.end
}

func (r *nodesStep) mayStartMore(ctx workflow.Context) bool { return r.end.ok() && !r.mustYield(ctx) }

// startSome starts the nodes that may start, or else waits until one may.
func (r *nodesStep) startSome(ctx workflow.Context) error {
	if err := r.awaitInterval(ctx); err != nil {
		return err
	}
	if err := r.steerPods(ctx); err != nil {
		return err
	}
	ask := r.nodes
	ask.Fresh = r.budget.Queue[0].ControlPlane // the node before it may have restarted the API server, and stalled the watches
	picked, err := r.pick(ctx, ask)
	if err != nil || !r.mayStartMore(ctx) {
		return err
	}
	if picked.Blocked {
		ask.Budget = r.budget
		return r.unlessYielding(ctx, func(ctx workflow.Context) error { return do(ctx, contract.AwaitBudget, "", ask) })
	}
	for _, n := range picked.Start {
		in := r.input(n)
		r.budget.Queue, r.budget.Busy = without(r.budget.Queue, n), append(r.budget.Busy, n)
		workflow.Go(ctx, func(ctx workflow.Context) { r.rollNode(ctx, in) })
	}
	return nil
}

// pick goes down the queue where one node goes at a time. Otherwise it looks for nodes that can drain together.
func (r *nodesStep) pick(ctx workflow.Context, ask contract.NodesInput) (contract.Picked, error) {
	several := r.budget.Limit > 1 && !r.budget.Canary && !r.budget.Queue[0].ControlPlane
	if several && workflow.GetVersion(ctx, "pick-nodes", workflow.DefaultVersion, 1) == 1 {
		ask.Budget = r.budget
		n := r.Spec.Nodes
		return callQuick(ctx, contract.PickNodes, "", contract.PickInput{NodesInput: ask, Drain: n.DrainRules(), AddsNodes: n.Surge != nil, Storage: r.Baseline.Storage.Systems})
	}
	list := callQuick[contract.NodesInput, []contract.Node]
	if ask.Fresh {
		list = call
	}
	down, err := list(ctx, contract.ListDownNodes, "", ask)
	start, blockers := roll.NextToStart(r.budget, down)
	return contract.Picked{Start: start, Blocked: len(blockers) > 0}, err
}

// steerPods has evicted pods prefer the nodes that are done. It waits until those are as many as
// are out at once, or all the evicted pods would crowd onto a few.
func (r *nodesStep) steerPods(ctx workflow.Context) error {
	pointless := !*r.Spec.Nodes.Drain.Enabled || r.total-len(r.roll.Rolled) <= r.budget.Limit
	if r.steered || pointless || r.workersDone < r.budget.Limit || workflow.GetVersion(ctx, "steer-pods", workflow.DefaultVersion, 1) != 1 {
		return nil
	}
	r.steered = true
	ask := r.nodes
	ask.Rolled, ask.Budget.Busy = r.roll.Rolled, r.budget.Busy
	return do(ctx, contract.SteerPods, "", ask)
}

// awaitInterval waits out the interval after the last node that ended.
func (r *nodesStep) awaitInterval(ctx workflow.Context) error {
	left := func() time.Duration {
		return r.roll.LastEnd.Add(time.Duration(*r.Spec.Nodes.Interval)).Sub(workflow.Now(ctx))
	}
	for left() > 0 && r.mayStartMore(ctx) {
		done := timed(ctx, "waiting for the interval")
		options := workflow.AwaitOptions{Timeout: left(), TimerOptions: workflow.TimerOptions{Summary: "interval"}}
		_, err := workflow.AwaitWithOptions(ctx, options, func() bool { return !r.end.ok() || r.yield.Len() > 0 })
		done()
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *nodesStep) input(n contract.Node) contract.NodeInput {
	target, steps := r.nodes.Selection, *r.Spec.Nodes
	target.Skip, steps.Skip, target.Only, steps.Only = nil, nil, nil, nil // they may be long, and a node has no use for them
	return contract.NodeInput{
		Run: r.Run, Step: r.Spec.Name, Node: n, Target: target, Dir: r.Dir, Spec: steps, First: !r.roll.ServerDone,
		Validate: dueAt(spec.MomentNode, r.Spec.Validate, r.Checks), Baseline: r.Baseline, Sizes: r.roll.Sizes, HooksRun: r.roll.HooksRun[n.UID],
	}
}

// rollNode gives one node its turn, as a child workflow.
func (r *nodesStep) rollNode(ctx workflow.Context, in contract.NodeInput) {
	turn := contract.OpenTurn{Node: in.Node, WorkflowID: workflow.GetInfo(ctx).WorkflowExecution.ID + "/" + in.Node.Name, Started: workflow.Now(ctx)}
	r.follow(ctx, in, turn, func() (contract.Result, ending) {
		asNode := asChild(ctx, turn.WorkflowID, in.Node.Name)
		if !r.handsOver {
			return awaitChild(ctx, startNode(asNode, in), contract.Result{})
		}
		// If this workflow is terminated, it is then the run's settle that stops the child.
		options := workflow.GetChildWorkflowOptions(asNode)
		options.ParentClosePolicy = enumspb.PARENT_CLOSE_POLICY_ABANDON
		child := startNode(workflow.WithChildOptions(asNode, options), in)
		if child.GetChildWorkflowExecution().Get(ctx, nil) == nil {
			r.detached = append(r.detached, turn)
		}
		return awaitChild(ctx, child, contract.Result{})
	})
}

// follow waits for the end of a turn, and records it.
func (r *nodesStep) follow(ctx workflow.Context, in contract.NodeInput, turn contract.OpenTurn, await func() (contract.Result, ending)) {
	name := in.Node.Name
	work := spec.Work{Object: name, WorkflowID: turn.WorkflowID}
	r.active = append(r.active, work)
	result, end := await()
	took := workflow.Now(ctx).Sub(turn.Started)
	r.addResult(name, result, took)
	r.end = r.end.and(end)
	delete(r.roll.HooksRun, in.Node.UID)
	switch {
	case end.ok() && result.Roll.Yielded:
		r.noteInterruption(in.Node, result)
	case end.ok():
		r.recordTurn(in.Node, result.Node)
		r.noteSuccess(ctx, in.Node, result, took)
	default:
		r.noteFailure(in, result)
		// It may have been terminated, and must not wait for the others to be released.
		report := settle.Node(cleanup(ctx), r.Run, contract.MarkedNode{Name: name, Seq: r.Seq, Holder: work.WorkflowID})
		r.recordFailedTurn(in.Node, result, report)
		r.end = r.end.settled(report, &r.result.Undone, &r.result.Notes)
	}
	r.active, r.budget.Busy, r.detached = without(r.active, work), without(r.budget.Busy, in.Node), without(r.detached, turn)
}

func (r *nodesStep) addResult(name string, node contract.Result, took time.Duration) {
	addNotes(&r.result.Changes, node.Changes)
	addNotes(&r.result.Undone, node.Undone)
	addNotes(&r.result.Notes, node.Notes)
	for _, span := range node.Time {
		r.result.Time = addSpan(r.result.Time, span)
	}
	r.result.Slowest = slowest(r.result.Slowest, name, took)
}

func (r *nodesStep) noteSuccess(ctx workflow.Context, n contract.Node, result contract.Result, took time.Duration) {
	r.roll.Rolled = append(r.roll.Rolled, roll.Key(cmp.Or(result.Registered, n.UID)))
	r.roll.Again = without(r.roll.Again, n.Name)
	r.result.Changes = wording.WithNodeFinished(r.result.Changes, n.Name)
	if !result.Skipped {
		r.roll.Upgraded = append(r.roll.Upgraded, n.Name)
		r.roll.LastEnd, r.roll.TurnSeconds = workflow.Now(ctx), r.roll.TurnSeconds+took.Seconds()
		if !n.ControlPlane {
			r.workersDone++
		}
		r.roll.ServerDone = r.roll.ServerDone || (n.ControlPlane && !n.EtcdOnly)
		r.roll.CanaryDone = r.roll.CanaryDone || !n.ControlPlane
		r.budget.Canary = r.budget.Canary && !r.roll.CanaryDone
	}
	r.showProgress(ctx)
}

// noteInterruption has the roll yield. Work keys name the step's start, so only the next one can give the node another turn.
func (r *nodesStep) noteInterruption(n contract.Node, result contract.Result) {
	r.interrupted = true
	if r.roll.HooksRun == nil {
		r.roll.HooksRun = map[types.UID][]int{}
	}
	r.roll.HooksRun[n.UID] = result.Roll.HooksRun[n.UID]
}

// noteFailure keeps what a retry must know.
func (r *nodesStep) noteFailure(in contract.NodeInput, result contract.Result) {
	name := in.Node.Name
	r.roll.Failed, r.roll.Unchecked = append(r.roll.Failed, name), append(r.roll.Unchecked, name)
	if vacancy := cmp.Or(result.Vacancy, in.Vacancy); vacancy != nil {
		r.roll.Vacancies = append(r.roll.Vacancies, *vacancy)
	}
	if result.NeedsAnotherTurn(name) {
		r.roll.Again = append(without(r.roll.Again, name), name)
	}
}

func (r *nodesStep) showProgress(ctx workflow.Context) {
	done := len(r.roll.Rolled)
	if r.total == 0 { // a turn that was taken over has ended before the rest was counted
		return
	}
	r.result.Summary = fmt.Sprintf("%d/%d done", done, r.total)
	if upgraded := len(r.roll.Upgraded); upgraded > 0 && r.roll.TurnSeconds > 0 && r.budget.Limit > 0 {
		turn := time.Duration(r.roll.TurnSeconds/float64(upgraded)*float64(time.Second)) + time.Duration(*r.Spec.Nodes.Interval)
		b := r.budget
		b.Busy = slices.DeleteFunc(slices.Clone(b.Busy), func(n contract.Node) bool { return n.Name == r.roll.Upgraded[upgraded-1] })
		r.expectedEnd = workflow.Now(ctx).Add(roll.TimeLeft(b, r.total-done, turn)).UTC()
	}
	if done%(r.total/maxReports+1) == 0 {
		r.report(ctx, r.result.Summary)
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}
