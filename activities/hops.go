package activities

import (
	"context"
	"strings"

	"go.temporal.io/sdk/activity"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/checks/soak"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/preflight/hops"
	"github.com/refit-project/refit/internal/view/wording"
)

// layOutHops replaces a run's eachMinor step, if it has one. The history then has the hops for good.
func (s *set) layOutHops(ctx context.Context, run *contract.Resolved) error {
	if run.Upgrade.EachMinorAt() < 0 {
		return nil
	}
	layout, err := preflight.LayOutHops(ctx, s.Cluster, run.Upgrade)
	if err = s.Cluster.Explain(ctx, err); fault.KindOf(err) == fault.Unexpected && apierrors.IsForbidden(err) {
		return fault.Refusef("the hops could not be worked out: %w\nGive the worker's credentials that right", err)
	}
	if len(layout.Blockers) > 0 {
		return fault.Refusef("%s", strings.Join(text.Cap(wording.Findings(layout.Blockers), 10), "\n"))
	}
	run.Upgrade, run.Hops = layout.Upgrade, layout.Hops
	return err
}

// mayHop refuses a step of a hop for what has come up since preflight.
func (s *set) mayHop(ctx context.Context, in contract.StepInput) error {
	if !in.InHop || !in.Spec.Changes().Version() {
		return nil
	}
	run, err := s.temporal.Resolved(ctx, in.Owner)
	if err != nil {
		return err
	}
	blockers, err := preflight.BeforeHop(ctx, preflight.Subject{Upgrade: run.Upgrade, Hops: run.Hops, Cluster: s.Cluster}, in.Spec)
	if err != nil || len(blockers) == 0 {
		return err
	}
	return fault.Refusef("the hop to %s was stopped before step %s:\n%s", in.Version, in.Spec.Name, text.Indent(text.Lines(wording.Findings(blockers), 5)))
}

func (s *set) recordHop(ctx context.Context, in contract.RecordHopInput) error {
	me := activity.GetInfo(ctx)
	return hops.WriteRecord(ctx, s.Cluster, in.Record, func() error {
		return s.temporal.CheckAwaited(ctx, me.WorkflowExecution.ID, me.WorkflowExecution.RunID, me.ActivityID)
	})
}

func (s *set) awaitHop(ctx context.Context, in contract.AwaitHopInput) error {
	return preflight.AwaitHop(ctx, s.Cluster, in)
}

func (s *set) watchSoak(ctx context.Context, in contract.SoakInput) (contract.Soaked, error) {
	site, err := s.checkSite(ctx, in.ChecksInput)
	if err != nil {
		return contract.Soaked{}, err
	}
	soaked, err := soak.Watch(ctx, site, in)
	for i, lapse := range soaked.Lapses {
		soaked.Lapses[i] = s.redact(lapse)
	}
	if err == nil && in.UpgradeRunID != "" {
		err = s.failIfTakenBack(ctx, in.UpgradeRunID)
	}
	return soaked, err
}
