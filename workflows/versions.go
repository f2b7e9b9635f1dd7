package workflows

import (
	"cmp"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/spec"
)

// The record of versions has no activity of its own. It is put together from what the others return.

// record adds to the run's record, if it keeps one.
func (r *run) record(later spec.Versions) {
	if r.status.Versions != nil {
		r.status.Versions = new(r.status.Versions.Then(later))
	}
}

func (s *step) record(later spec.Versions) { s.result.Versions = s.result.Versions.Then(later) }

func controlPlaneAfter(report settle.Report) spec.Versions {
	return spec.Versions{ControlPlane: spec.VersionChange{To: report.ControlPlane}}
}

// recordSettled adds the control plane, and the releases that the step's settle has left changed.
func (s *step) recordSettled(report settle.Report) {
	stay := slices.DeleteFunc(s.upgraded, func(r spec.ReleaseChange) bool { return slices.Contains(report.RolledBack, r.ID()) })
	for _, left := range slices.Backward(report.NotRolledBack) {
		stay = withRelease(stay, left)
	}
	for i := range stay {
		stay[i].Step = s.Spec.Name
	}
	later := controlPlaneAfter(report)
	later.Releases = stay
	s.record(later)
}

// withRelease puts a closer look at a release in place of an earlier one.
func withRelease(all []spec.ReleaseChange, r spec.ReleaseChange) []spec.ReleaseChange {
	if i := slices.IndexFunc(all, func(known spec.ReleaseChange) bool { return known.ID() == r.ID() }); i >= 0 {
		all[i] = r
		return all
	}
	return append(all, r)
}

// recordUpgrade doesn't wait for the commit, which has nothing to tell if it is repeated.
func (h *helmStep) recordUpgrade(release contract.ReleaseInput) {
	change := release.Before.Change()
	change.To.Chart, change.To.Version = release.Chart.Name, release.Chart.Version
	h.upgraded = append(h.upgraded, change)
}

func (h *helmStep) recordCommit(committed contract.Committed) {
	for _, change := range committed.Changes {
		h.upgraded = withRelease(h.upgraded, change)
	}
}

// outcome is nil for a turn that has not come as far as the node's command.
func (n *turn) outcome(end ending) *spec.NodeOutcome {
	passed := n.result.Registered != "" && !n.result.Skipped
	if !passed && !n.commandRan && n.commandErr == nil {
		return nil
	}
	outcome := spec.NodeOutcome{Replaced: n.in.Spec.Expect.Has(spec.ExpectReplaced), Unfinished: !end.ok()}
	outcome.To = n.kubelet
	if outcome.To == "" && passed {
		outcome.To = n.in.Target.Version
	}
	return &outcome
}

func (r *nodesStep) recordTurn(n contract.Node, outcome *spec.NodeOutcome) {
	if outcome == nil || n.Version == "" {
		return
	}
	change := spec.NodeChange{NodeOutcome: *outcome, Names: []string{n.Name}}
	change.Step, change.From, change.ControlPlane = r.Spec.Name, n.Version, n.ControlPlane
	r.record(spec.Versions{Nodes: []spec.NodeChange{change}})
}

// recordFailedTurn takes a turn with no result for one that was terminated, perhaps after its command.
func (r *nodesStep) recordFailedTurn(n contract.Node, result contract.Result, report settle.Report) {
	if result.Node == nil && len(result.Time) > 0 {
		return
	}
	outcome := *cmp.Or(result.Node, &spec.NodeOutcome{Unfinished: true})
	outcome.To = cmp.Or(outcome.To, report.Kubelet)
	r.recordTurn(n, &outcome)
}

// recordLook adds what a provider has changed since the last look at all of the step's nodes.
func (r *nodesStep) recordLook(now []contract.Kubelets) {
	if r.lastLook != nil && now != nil {
		r.record(spec.Versions{Nodes: roll.ChangesBetween(r.Spec.Name, r.lastLook, now)})
	}
	r.lastLook = now
}
