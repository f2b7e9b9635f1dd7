// Package cleanup is the I/O of a settle, apart from what needs Temporal. Package settle
// has the order of the calls, and every one can be repeated. A new undo is a row in undos.go.
package cleanup

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/lock"
	"github.com/refit-project/refit/internal/node/hold"
)

// Undoer acts on one cluster, from one state folder.
type Undoer struct {
	Cluster *kube.Cluster
	// Folder is nil for a warden, and Silence is set. Each of its undos then ends once the run shows life after that time.
	Folder  *runner.Folder
	Silence time.Time
	Log     *zap.Logger
	// Search says how pending Helm revisions are looked for.
	Search records.Search
}

// Lock is the run's handle on the cluster lock.
func (u Undoer) Lock(run contract.Run) lock.Lock {
	return lock.Lock{Cluster: u.Cluster, Owner: run.Owner, Silence: u.Silence}
}

// Forbid stops the step or the run from starting anything more, and returns its
// marks. The nodes are listed second: a claim that the list misses can no longer
// become a hold.
func (u Undoer) Forbid(ctx context.Context, scope contract.Run) (marks contract.Marks, err error) {
	left, err := u.Lock(scope).Forbid(ctx, scope.Seq)
	if err != nil {
		return marks, err
	}
	marks.Step, marks.Undos, marks.Problems, marks.Notes = left.Step, left.Undos, left.Problems, left.Warden.Notes
	nodes, err := hold.OwnedBy(ctx, u.Cluster, scope.Owner)
	for _, n := range nodes.Unreadable {
		marks.Unreadable = append(marks.Unreadable, n.Cause.Error())
	}
	for _, n := range nodes.Marked {
		if scope.Seq == 0 || n.Mark.Seq <= scope.Seq {
			marks.Nodes = append(marks.Nodes, contract.MarkedNode{Name: n.Name, Seq: n.Mark.Seq, Holder: n.Mark.Holder})
		}
	}
	if left.Step == nil {
		return marks, err
	}
	for _, p := range left.Step.Priors { // a node that has registered anew has no mark
		if !slices.ContainsFunc(marks.Nodes, func(n contract.MarkedNode) bool { return n.Name == p.Node }) {
			marks.Nodes = append(marks.Nodes, contract.MarkedNode{Name: p.Node, Seq: left.Step.Seq, Holder: p.Holder})
		}
	}
	return marks, err
}

// ReleaseNode restores a node, unless work on it may still be running or a hook's undo is due.
func (u Undoer) ReleaseNode(ctx context.Context, in contract.ReleaseNodeInput) (contract.Released, error) {
	lock := u.Lock(in.Run)
	entries, err := lock.OfNode(ctx, in.Seq, in.Node)
	if err != nil {
		return contract.Released{}, err
	}
	released, err := hold.Release{
		Node: in.Node, Owner: in.Owner, Seq: in.Seq, Stopped: in.Stopped, Failed: in.Failed, Unstarted: in.Unstarted, Prior: entries.Prior,
		Undos:  slices.DeleteFunc(entries.Undos, func(undo contract.Undo) bool { return slices.Contains(in.Stopped, undo.Work.Key) }),
		Record: func(problem string) error { return lock.Record(ctx, problem) },
	}.Do(ctx, u.Cluster)
	if err == nil && entries.ToDrop && len(released.Running)+len(released.Undos) == 0 {
		err = lock.DropNode(ctx, in.Seq, in.Node)
	}
	return released, err
}

// DropUndo takes an undo that has been dealt with out of the lock's mark.
func (u Undoer) DropUndo(ctx context.Context, in contract.UndoInput) error {
	return u.Lock(in.Run).DropUndo(ctx, in.Undo.Work.Key)
}

// RecordProblem keeps a problem in the lock's mark.
func (u Undoer) RecordProblem(ctx context.Context, in contract.ProblemInput) error {
	return u.Lock(in.Run).Record(ctx, in.Text)
}

// ForgetProblem takes it out again.
func (u Undoer) ForgetProblem(ctx context.Context, in contract.ProblemInput) error {
	return u.Lock(in.Run).Forget(ctx, in.Text)
}

// Runs returns every run that has a mark in the cluster, open or not, and words the marks that can't be read.
// ListNodes is hold.All or hold.Labelled.
func (u Undoer) Runs(ctx context.Context, listNodes func(context.Context, *kube.Cluster) (hold.Listing, error)) (runs []contract.Run, unreadable []string, err error) {
	identity, err := u.Cluster.Identity(ctx)
	if err != nil {
		return nil, nil, err
	}
	add := func(owner contract.Owner) {
		if run := (contract.Run{Cluster: u.Cluster.Name, Identity: identity, Owner: owner}); !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	holders, err := lock.Holders(ctx, u.Cluster)
	if contract.IsUnreadableMark(err) {
		unreadable = append(unreadable, err.Error())
	} else if err != nil {
		return nil, nil, err
	}
	for _, h := range holders {
		add(h.Owner)
	}
	nodes, err := listNodes(ctx, u.Cluster)
	if err != nil {
		return nil, nil, err
	}
	for _, n := range nodes.Marked {
		add(n.Mark.Owner)
	}
	for _, n := range nodes.Unreadable {
		unreadable = append(unreadable, n.Cause.Error())
	}
	for _, row := range undos {
		if row.find == nil {
			continue
		}
		owners, err := row.find(ctx, u)
		for _, owner := range owners {
			add(owner)
		}
		if err != nil {
			return runs, unreadable, err
		}
	}
	return runs, unreadable, nil
}
