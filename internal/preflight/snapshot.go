package preflight

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/node/snapshot"
	"github.com/refit-project/refit/spec"
)

// snapshot looks for the node that would give the snapshot, and tries the way there.
func (c *checker) snapshot(ctx context.Context, t target) {
	step := t.step.Snapshot
	var choice snapshot.Choice
	if step == nil || !c.read(ctx, t.stepObject(), func() (err error) {
		choice, err = snapshot.Choose(ctx, c.Cluster, *step)
		return err
	}) {
		return
	}
	if choice.Obstacle != "" {
		c.report(spec.FindingSnapshotWouldFail, t.stepObject(), choice.Remedy, "%s", choice.Obstacle)
	}
	if choice.Node != nil {
		t.due = []corev1.Node{*choice.Node}
	}
	s := c.actionSubject(t)
	s.Path, s.Action, s.Version = "snapshot", step.Action(), "" // a preset installs nothing here
	s.Checks = snapshot.Checks(*step)
	s.Fails = func(object, cause, remedy string) {
		report := c.report
		if slices.ContainsFunc(c.Upgrade.Steps[:c.stepIndex(t.step.Name)], mayMendNodes) {
			report, remedy = c.warn, remedy+" An earlier step may do that."
		}
		report(spec.FindingSnapshotWouldFail, object, remedy, "Step %s can't save a snapshot there. %s", t.step.Name, cause)
	}
	action.Foresee(ctx, s)
}
