package preflight

import (
	"context"
	"slices"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/action/foresee"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// actions checks that each of a step's actions could start, for the nodes that are due.
func (c *checker) actions(ctx context.Context, t target) {
	step := t.step
	if step.Snapshot != nil { // its own rule knows the node
		return
	}
	s := c.actionSubject(t)
	for s.Path, s.Action = range contract.Actions(step) {
		action.Foresee(ctx, s)
	}
	for _, check := range slices.Concat(c.Upgrade.Validate.Checks, step.Validate.Checks) {
		if step.Nodes != nil && check.OnNode() {
			s.Path, s.Action = "check "+check.Name, check.Action()
			action.Foresee(ctx, s)
		}
	}
}

// preset repeats a preset's checks on the node whose turn has come.
func (c *checker) preset(ctx context.Context, t target) {
	if upgrade := t.step.Nodes.Upgrade; upgrade.Preset() != "" {
		s := c.actionSubject(t)
		s.Path, s.Action = "nodes.upgrade", upgrade
		action.Foresee(ctx, s)
	}
}

func (c *checker) actionSubject(t target) foresee.Subject {
	return foresee.Subject{
		Cluster: c.Cluster, Dir: c.Dir, Version: c.Upgrade.Target(t.step), Downgrade: t.step.Downgrades(), Due: t.due, InRun: c.inRun(), MidRun: c.midRun,
		Object: t.stepObject(), PathHint: c.pathHint(), Read: c.read,
		Report: func(id spec.FindingID, object, remedy, format string, args ...any) {
			switch {
			case id != spec.FindingPresetWouldFail:
				c.report(id, object, remedy, format, args...)
			case !c.midRun && slices.ContainsFunc(c.Upgrade.Steps[:c.stepIndex(t.step.Name)], mayMendNodes):
				c.warn(id, object, remedy+" An earlier step may do that, so refit looks again before the node's cordon.", format, args...)
			case slices.ContainsFunc(t.step.Nodes.Hooks, func(h spec.Hook) bool { return h.At != spec.AfterUpgrade }):
				c.report(id, object, remedy+" If a hook does that, waive this finding.", format, args...)
			default:
				c.report(id, object, remedy, format, args...)
			}
		},
	}
}

// mayMendNodes is true for a step that may bring a node what a preset lacks there, such as its binaries or a new key.
func mayMendNodes(step spec.Step) bool {
	if n := step.Nodes; n != nil {
		return n.Upgrade.Preset() == "" || n.Upgrade.Preset() == spec.PresetReboot || len(n.Hooks) > 0
	}
	return step.Helm == nil && step.Changes() != spec.ChangesNothing
}
