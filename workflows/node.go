package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// turn is the state of a Node workflow.
type turn struct {
	// in.Node becomes the new node once this one has been replaced, and name stays.
	in   contract.NodeInput
	name string
	// baseline is kept out of in, since few activities need it.
	baseline   contract.Baseline
	held       contract.Held
	result     contract.Result
	commandRan bool
	surged     bool
	// commandErr is set if the activity that runs the command has failed, which leaves open whether that started.
	commandErr error
	// hooksRun has the indexes of the hooks that have run, and that no undo takes back.
	hooksRun []int
	// kubelet is the version that the node reported at its release.
	kubelet string
}

// node is the Node workflow. It upgrades one node, and releases it however that ends.
func node(ctx workflow.Context, in contract.NodeInput) (contract.Result, error) {
	n, ctx := newTurn(ctx, in)

	err := n.upgrade(ctx)
	if isInterrupted(err) {
		return n.startOver(ctx)
	}
	end := n.judgeUpgrade(ctx, err)
	upgraded := end.ok()

	// The uncordon comes first, since the evicted pods may have nowhere else to go.
	end = n.release(ctx, end)
	if end.ok() {
		end = judge(ctx, inOrder(ctx, n.awaitWorkloads, n.checks))
	}

	if end.ok() {
		end = judge(ctx, n.stamp(ctx))
	} else if upgraded {
		n.leave(ctx, contract.LeftUnchecked)
	}
	return n.close(end, upgraded)
}

// upgrade is the turn up to the node's release.
func (n *turn) upgrade(ctx workflow.Context) error {
	switch {
	case n.in.Vacancy != nil:
		return n.finishReplacement(ctx)
	case n.onlyWaitsLeft():
		return n.finishEarlierTurn(ctx)
	}
	if err := n.claim(ctx); err != nil || n.result.Skipped {
		return err
	}
	return inOrder(ctx,
		n.surge,
		n.cordon,
		n.hooks(spec.BeforeDrain),
		n.drain,
		n.hooks(spec.AfterDrain),
		n.upgradeAndValidate,
		n.hooks(spec.AfterUpgrade),
	)
}

// startNode starts node as a child.
func startNode(ctx workflow.Context, in contract.NodeInput) workflow.ChildWorkflowFuture {
	return workflow.ExecuteChildWorkflow(ctx, contract.WorkflowNode, in)
}

// newTurn also returns a context that keeps the turn's time.
func newTurn(ctx workflow.Context, in contract.NodeInput) (*turn, workflow.Context) {
	n := &turn{in: in, name: in.Node.Name, baseline: in.Baseline}
	n.in.Baseline = contract.Baseline{}
	workflow.SetCurrentDetails(ctx, nodeDetails(n.name))
	return n, withTimesheet(ctx, &n.result.Time)
}

// claim reads the fence that later writes must match. A node that is no longer due has none, and is skipped.
func (n *turn) claim(ctx workflow.Context) (err error) {
	n.in.Fence, err = callQuick(ctx, contract.ClaimNode, n.name, n.in)
	n.result.Skipped = err == nil && n.in.Fence == ""
	return err
}

// cordon holds the node, and notes what is on it.
func (n *turn) cordon(ctx workflow.Context) (err error) {
	n.held, err = call(ctx, contract.HoldNode, n.name, n.in)
	return err
}

func (n *turn) hooks(at spec.HookPoint) stage {
	return func(ctx workflow.Context) error {
		for i, hook := range n.in.Spec.Hooks {
			if hook.At != at || slices.Contains(n.in.HooksRun, i) {
				continue
			}
			in := contract.HookInput{NodeInput: n.in, Index: i}
			out, err := runWork(ctx, n, in.Work(), contract.RunHook, fmt.Sprintf("%s: hooks[%d]", n.name, i), in)
			if err := cmp.Or(err, failureOf(in.Work(), out)); err != nil {
				return err
			}
			if hook.Undo == nil {
				n.hooksRun = append(n.hooksRun, i)
			}
		}
		return nil
	}
}

func (n *turn) drain(ctx workflow.Context) error {
	policy := n.in.Spec.Drain
	if !*policy.Enabled {
		return nil
	}
	in := contract.DrainInput{NodeInput: n.in, Pods: n.held.Pods, Listed: n.held.Listed, Volumes: n.held.Volumes, Workloads: n.held.Workloads}
	in.Baseline = n.baseline
	drained, err := call(ctx, contract.DrainNode, n.name, in)
	addNotes(&n.result.Notes, drained.Notes)
	if err == nil && len(drained.Overdue) > 0 {
		addNote(&n.result.Notes, wording.PodsDeleted(drained.Overdue, n.name, policy.Timeout))
		in.Force, in.Overdue = true, drained.Overdue
		drained, err = call(ctx, contract.DrainNode, n.name, in)
	}
	if len(drained.Returned) > 0 {
		addNote(&n.result.Notes, fmt.Sprintf("%s came back to node %s despite the cordon, and stayed", text.List(drained.Returned, 3), n.name))
	}
	if err != nil || *policy.PostDelay == 0 {
		return err
	}
	return sleep(ctx, *policy.PostDelay, "waiting after the drain", "drain.postDelay")
}

// upgradeAndValidate runs the node's command at most once, and waits until the node shows that it worked.
func (n *turn) upgradeAndValidate(ctx workflow.Context) error {
	if n.in.Spec.Expect.Has(spec.ExpectReplaced) {
		return n.replace(ctx)
	}
	if n.commandDone() {
		n.commandRan = true
		return n.validate(ctx)
	}
	command, err := runWork(ctx, n, n.in.Work(), contract.UpgradeNode, n.name, n.leaving(contract.LeftInterrupted))
	n.commandRan, n.commandErr = command.Phase != "", err
	switch {
	case err != nil:
		return err
	case command.Phase == contract.WorkLost:
		return n.recoverLostCommand(ctx)
	case command.Dropped && n.in.Spec.Expect.Has(spec.ExpectReboot): // as a reboot does to ssh
		if err := n.validate(ctx); err != nil {
			return n.commandFailed(command).and(judge(ctx, err))
		}
		return nil
	case command.Error != "":
		return n.commandFailed(command)
	}
	return n.validate(ctx)
}

func (n *turn) commandFailed(command contract.Outcome) ending {
	return ending{failed, fmt.Sprintf("node %s: %s", n.name, command.Error)}
}

func (n *turn) validate(ctx workflow.Context) (err error) {
	in := contract.ValidateInput{NodeInput: n.leaving(contract.LeftInterrupted), Before: n.held.Before, Prior: n.held.Prior}
	n.result.Registered, err = call(ctx, contract.ValidateNode, n.name, in)
	if err == nil && n.result.Registered != n.in.Node.UID {
		n.in.Fence = "" // the hold went with the old registration
	}
	return err
}

// release settles the node: it ends its work, runs the undos that are due, and uncordons it.
func (n *turn) release(ctx workflow.Context, end ending) ending {
	names := []string{n.name}
	if n.in.Node.Name != n.name { // its replacement was never held, but that one's hooks may have undos
		names = []string{n.in.Node.Name, n.name}
	}
	for _, name := range names {
		marked := contract.MarkedNode{Name: name, Seq: n.in.Seq, Holder: workflow.GetInfo(ctx).WorkflowExecution.ID}
		report := settle.Node(cleanup(ctx), n.in.Run, marked)
		n.kubelet = cmp.Or(n.kubelet, report.Kubelet)
		end = end.settled(report, &n.result.Undone, &n.result.Notes)
	}
	return end
}

// awaitWorkloads waits until those that had pods on the node are whole again.
func (n *turn) awaitWorkloads(ctx workflow.Context) error {
	if n.result.Skipped && len(n.held.Workloads) == 0 {
		return nil
	}
	return do(ctx, contract.AwaitWorkloads, n.name, contract.WorkloadsInput{
		Run: n.in.Run, Node: n.name, Evicted: n.held.Workloads, Baseline: n.baseline,
		Validate: spec.Validate{Timeout: n.in.Validate.Timeout, StableFor: n.in.Validate.StableFor},
	})
}

// checks waits for the file's own checks that are due after a node.
func (n *turn) checks(ctx workflow.Context) error {
	if n.result.Skipped {
		return nil
	}
	err := awaitChecks(ctx, nodeChecks(n.in))
	if err != nil {
		n.result.Changes = append(n.result.Changes, wording.NodeFailedChecks(n.name))
	}
	return err
}

// stamp ends the turn: from here on the node counts as done.
func (n *turn) stamp(ctx workflow.Context) error {
	in := contract.StampInput{Run: n.in.Run, Node: n.in.Node.Name}
	if !n.result.Skipped {
		in.UID, in.Version, in.Revision = n.result.Registered, n.in.Target.Version, n.in.Target.Revision
	}
	if v := n.in.Vacancy; v != nil && v.Since.Pool != "" { // format 1 recorded none
		in.Replaced = &v.Node
	}
	if in.Revision == "" && in.Replaced == nil && (n.result.Skipped || !n.held.Tracked) {
		return nil
	}
	return do(ctx, contract.StampNode, n.name, in)
}

// close passes on what a retry, and a reader of the report, must know of an unfinished turn.
func (n *turn) close(end ending, upgraded bool) (contract.Result, error) {
	if !end.ok() {
		if upgraded && !n.result.Skipped && len(n.result.Changes) == 0 {
			n.result.Changes = []string{wording.NodeUnconfirmed(n.name)}
		}
		n.result.Vacancy = n.in.Vacancy
		if n.surged && n.result.Registered == "" {
			n.result.Changes = append(n.result.Changes, wording.NodeSpareStays(n.name))
		}
	}
	n.result.Node = n.outcome(end)
	return closeWith(end, n.result)
}
