package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
)

// takeSnapshot saves the datastore, once. It holds no node, and a failure leaves nothing to undo.
func takeSnapshot(ctx workflow.Context, s *step, _ contract.Opened) error {
	if s.result.Snapshot != nil { // only its checks have failed
		return nil
	}
	place, err := call(ctx, contract.PlaceSnapshot, "", s.StepInput)
	if err != nil {
		return err
	}
	in := contract.SnapshotInput{StepInput: s.StepInput, Place: place}
	s.workOn(ctx, place.Node)
	out, err := attach(ctx, s.Cluster, "", contract.TakeSnapshot, place.Node, in)
	if err != nil {
		return err
	}
	if saved := out.Snapshot; saved != nil {
		s.result.Snapshot, s.result.Summary = saved, text.Bytes(saved.Bytes)+" saved on "+in.Where()
	}
	if err := do(ctx, contract.EndWork, place.Node, contract.WorkInput{Run: s.Run, Work: in.Work()}); err != nil {
		return err
	}
	switch {
	case out.Phase == contract.WorkLost:
		return ending{failed, settle.SnapshotUnknown(in.Work())}
	case out.Error != "":
		return ending{failed, "step " + s.Spec.Name + ": the snapshot failed on " + in.Where() + ": " + out.Error}
	}
	return nil
}
