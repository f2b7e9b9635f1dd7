package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/runner"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/wire"
)

type nodeRun struct {
	in         wire.Node
	held       wire.Held
	result     wire.Result
	commandRan bool
}

// node upgrades one node. However that ends, it settles the node.
func node(ctx workflow.Context, in wire.Node) (wire.Result, error) {
	n := &nodeRun{in: in}
	workflow.SetCurrentDetails(ctx, nodeDetails(in.Node.Name))
	ctx = withTimesheet(ctx, &n.result.Time)
	end := judge(ctx, n.upgrade(ctx))
	if !end.ok() && n.commandRan {
		n.result.Changes = []string{halfDone(in.Node.Name)}
	}

	self := wire.MarkedNode{Name: in.Node.Name, Seq: in.Seq, Holder: workflow.GetInfo(ctx).WorkflowExecution.ID}
	end = end.settled(settle.Node(cleanup(ctx), in.Run, self), &n.result.Undone, &n.result.Notes)

	// The node is schedulable by now: its pods may have nowhere else to go.
	if end.ok() && len(n.held.Workloads) > 0 {
		back := wire.HeldNode{Node: n.in, Held: wire.Held{Workloads: n.held.Workloads}}
		end = judge(ctx, do(ctx, wire.AwaitWorkloads, in.Node.Name, back))
	}
	if end.ok() && !n.result.Skipped {
		if end = judge(ctx, n.checks(ctx)); !end.ok() {
			n.result.Changes = []string{"node " + in.Node.Name + " was upgraded, but its checks did not pass"}
		}
	}
	return closeWith(end, n.result)
}

func (n *nodeRun) upgrade(ctx workflow.Context) (err error) {
	name := n.in.Node.Name
	if n.in.Fence, err = call[string](ctx, wire.ClaimNode, name, n.in); err != nil {
		return err
	}
	if n.result.Skipped = n.in.Fence == ""; n.result.Skipped {
		return nil
	}
	if n.held, err = call[wire.Held](ctx, wire.HoldNode, name, n.in); err != nil {
		return err
	}
	left, err := call[[]string](ctx, wire.DrainNode, name, wire.HeldNode{Node: n.in, Held: wire.Held{Pods: n.held.Pods}})
	if err != nil {
		return err
	}
	if len(left) > 0 {
		addNotes(&n.result.Notes, []string{fmt.Sprintf("%s came back to node %s despite the cordon, and stayed", text.List(left, 3), name)})
	}
	command, err := attach(ctx, n.in.Cluster, "", wire.UpgradeNode, name, n.in)
	switch n.commandRan = command.Phase != ""; {
	case err != nil:
		return err
	case command.Phase == runner.Lost:
		return n.lookAtTheCluster(ctx)
	case command.Error != "":
		return ending{failed, fmt.Sprintf("node %s: %s", name, command.Error)}
	}
	return do(ctx, wire.ValidateNode, name, n.in)
}

// lookAtTheCluster decides about a command whose runner was lost. Only a new
// version shows that it did its work: the node was Ready before it, too.
func (n *nodeRun) lookAtTheCluster(ctx workflow.Context) error {
	work, name := n.in.Work(), n.in.Node.Name
	unknown := ending{needsPerson, settle.Unknown(work)}
	if n.in.Version == "" {
		return unknown
	}
	if err := do(ctx, wire.ValidateNode, name, n.in); err != nil {
		return unknown.and(judge(ctx, err))
	}
	addNotes(&n.result.Notes, []string{fmt.Sprintf("the runner of %s was lost, but the node is Ready at %s", work.What, n.in.Version)})
	return do(ctx, wire.EndWork, name, wire.Work{Run: n.in.Run, Work: work, Node: name, Fence: n.in.Fence})
}

func halfDone(node string) string {
	return "node " + node + ": its command ran, but the node did not finish"
}
