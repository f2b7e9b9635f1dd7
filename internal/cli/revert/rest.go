package revert

import (
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// Matters is false for a run that changed nothing, and for one that only repeated what any run of its file does, such as a command.
func (r Run) Matters() bool {
	if r.Report.Versions == nil {
		return len(r.Report.Changed) > 0
	}
	return r.Report.Versions.Changed() || slices.ContainsFunc(r.Upgrade.Steps, func(step spec.Step) bool {
		changes := r.changesOf(step)
		alwaysActs := step.Run != nil || (step.Nodes != nil && step.Nodes.Upgrade.Managed == nil)
		return slices.Contains(changes, wording.NoAccount) || (len(changes) > 0 && step.Changes().ByRefit() && !alwaysActs)
	})
}

func (r Run) changesOf(step spec.Step) (changes []string) {
	for _, change := range r.Report.Changed {
		if change.Step == step.Name {
			changes = append(changes, change.Text)
		}
	}
	return changes
}

// otherChanges says what a step has done that the record of versions doesn't have.
func (w *Way) otherChanges(step spec.Step) {
	changes := w.run.changesOf(step)
	switch {
	case len(changes) == 0:
	case slices.Contains(changes, wording.NoAccount):
		w.stays("Step %s was stopped before it could say what it had changed, so its work is not in this account. If it has yet to be cleaned up, run refit repair, and then this command again.", step.Name)
	case step.Terraform != nil:
		w.stays("What Terraform applied in step %s stays, with any nodes and releases that it changed. Apply the old configuration yourself.", step.Name)
	case step.Run != nil:
		w.stays("What %s did in step %s stays, unless its undo has run.", step.Run.Exec[0], step.Name)
	case step.Nodes != nil && step.Nodes.Upgrade.Managed != nil:
		w.stays("What the provider did in step %s stays.", step.Name)
	}
	for _, change := range changes {
		if step.Helm != nil && (strings.HasPrefix(change, wording.CRDsOf) || strings.Contains(change, " was not rolled back")) {
			w.stays("Step %s: %s", step.Name, change)
		}
	}
}

func (w *Way) snapshots() {
	for _, s := range w.run.Report.Snapshots {
		w.stays("The snapshot of step %s, taken at %s, stays in %s on %s. This file doesn't restore it: refit report has the commands that do.", s.Step, s.Version, s.Path, s.Place())
	}
}
