package simulation

import (
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const saving deedKind = "the snapshot"

func snapshotStep() spec.Step {
	return spec.Step{Snapshot: &spec.Snapshot{Exec: []string{"save"}, Dir: "/backups"}}
}

func (s *simulation) takeSnapshot(a *attempt, in contract.SnapshotInput) (contract.Outcome, error) {
	out, err := s.runOnce(a, launch{WorkInput: contract.WorkInput{Run: in.Run, Work: in.Work()}, deed: deed{saving, in.Spec.Name}, assign: s.inStep(a, in.Run)})
	if out.Phase == contract.WorkEnded && out.Error == "" {
		out.Snapshot = &spec.SavedSnapshot{Step: in.Spec.Name}
	}
	return out, err
}
