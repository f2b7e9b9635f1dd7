package rehearsal

import (
	"context"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// Guard judges the upgrade to a local chart, and changes nothing. It passes
// a chart that doesn't render yet, since Upgrade judges for itself.
func Guard(ctx context.Context, c *kube.Cluster, dir contract.Dir, r spec.Release, onDestroy spec.OnDestroy, approved []string) (contract.Verdict, error) {
	t, err := (&Rehearsal{Cluster: c, Dir: dir}).begin(ctx, r, Earlier{})
	if err != nil {
		return contract.Verdict{}, err
	}
	defer t.Close()
	var move dataloss.Move
	if t.Call(func() (err error) {
		move, err = t.moveToday()
		return err
	}) != nil {
		return contract.Verdict{}, t.Fence.Explain(nil)
	}
	losses, err := dataloss.LossesIn(t.Session, move, r.Test)
	return dataloss.PolicyOf(r, onDestroy, approved).Judge(losses), err
}

// moveToday renders the chart in the cluster as it is. Its error may quote values, so it is not for showing.
func (t *trial) moveToday() (dataloss.Move, error) {
	if t.spec.GoesBack() {
		return t.wayBackToday(), nil
	}
	loaded, values, err := t.prepare()
	if err != nil {
		return dataloss.Move{}, err
	}
	next, err := t.render(loaded, values, t.ahead.today)
	if err != nil {
		return dataloss.Move{}, err
	}
	move := dataloss.MoveFrom(t.history, next, !t.upgrades)
	move.UpToDate = t.upgrades && session.Unchanged(t.history.Newest(), next, charts.Digest(loaded, values, t.ahead.today)) && t.intact(next)
	return move, nil
}

// IsRepeatedAtStep is false for a run that started before a step's releases were rehearsed
// again at its start: that run could not be given the waivers any more. No such run goes back to a revision.
func IsRepeatedAtStep(step spec.Helm, pinned []spec.ReleaseChart) bool {
	return slices.ContainsFunc(step.Releases, spec.Release.GoesBack) || slices.ContainsFunc(pinned, func(c spec.ReleaseChart) bool { return c.Recheck })
}
