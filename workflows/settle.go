package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/wire"
)

// effects settles through activities.
type effects struct{ ctx workflow.Context }

// cleanup returns effects that a cancel doesn't reach.
func cleanup(ctx workflow.Context) effects {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return effects{ctx}
}

func undo[O any](fx effects, name, about string, in any) (O, error) {
	out, err := call[O](fx.ctx, name, about, in)
	return out, judge(fx.ctx, err).asError()
}

func (fx effects) Forbid(scope wire.Run) (wire.Marks, error) {
	return undo[wire.Marks](fx, wire.Forbid, "", scope)
}

func (fx effects) StopHolder(workflowID string) error {
	if workflowID == workflow.GetInfo(fx.ctx).WorkflowExecution.ID {
		return nil
	}
	_, err := undo[struct{}](fx, wire.StopHolder, workflowID, workflowID)
	return err
}

func (fx effects) StopWork(in wire.Work) (wire.Outcome, error) {
	out, err := attach(fx.ctx, in.Cluster, in.Work.Folder, wire.StopWork, in.Work.What, in)
	return out, judge(fx.ctx, err).asError()
}

func (fx effects) ReleaseNode(in wire.Unhold) (hold.Released, error) {
	return undo[hold.Released](fx, wire.ReleaseNode, in.Node, in)
}

func (fx effects) RollBack(in wire.RollBack) (wire.RolledBack, error) {
	return undo[wire.RolledBack](fx, wire.RollBackRelease, in.Release.String(), in)
}

func (fx effects) SettleApplied(scope wire.Run) ([]string, error) {
	return undo[[]string](fx, wire.SettleApplied, "", scope)
}

func (fx effects) RunUndo(in wire.Undo) (wire.Outcome, error) {
	out, err := attach(fx.ctx, in.Cluster, in.Undo.Work.Folder, wire.RunUndo, in.Undo.Step, in)
	return out, judge(fx.ctx, err).asError()
}

func (fx effects) DropUndo(in wire.Undo) error {
	_, err := undo[struct{}](fx, wire.DropUndo, in.Undo.Step, in)
	return err
}

func (fx effects) Record(in wire.Problem) error { return do(fx.ctx, wire.RecordProblem, "", in) }

func (fx effects) Finish(scope wire.Run) ([]string, error) {
	return undo[[]string](fx, wire.Finish, "", scope)
}

func (fx effects) Together(tasks []func(settle.Effects)) {
	group := workflow.NewWaitGroup(fx.ctx)
	for _, task := range tasks {
		group.Go(fx.ctx, func(ctx workflow.Context) { task(effects{ctx}) })
	}
	group.Wait(fx.ctx)
}
