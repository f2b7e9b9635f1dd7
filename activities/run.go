package activities

import (
	"context"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/activity"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/internal/view/notify"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

// Nothing is held yet, so a cluster that can't be reached is refused rather than waited for.
const firstContact = 20 * time.Second

const versionWithin = 2 * time.Second

func (s *set) resolve(ctx context.Context, input json.RawMessage) (contract.Resolved, error) {
	u, err := specfile.DecodeInput(input)
	if err != nil {
		return contract.Resolved{}, fault.Refusef("the upgrade is not valid: %w", err)
	}
	if u.Cluster != s.Cluster.Name {
		return contract.Resolved{}, fault.Refusef("the upgrade is for cluster %s, but was started on the task queue of %s. Start it on %s",
			u.Cluster, s.Cluster.Name, spec.TaskQueue(u.Cluster))
	}
	run, err := s.reach(ctx, u)
	if err != nil {
		return contract.Resolved{}, err
	}
	demands, member, err := s.readMemo(ctx, run.Owner)
	if err != nil {
		return run, err
	}
	run.Fleet = member.Fleet
	if err := s.pin(ctx, &run, demands); err != nil {
		return run, err
	}
	if err := s.layOutHops(ctx, &run); err != nil {
		return run, err
	}
	run.Files = inputs.Read(run.Upgrade, s.checkouts().Locate(run.Dir))
	return run, nil
}

// reach makes the first contact with the cluster, for the workflow that runs this activity.
func (s *set) reach(ctx context.Context, u spec.Upgrade) (contract.Resolved, error) {
	identity, err := s.Cluster.Reach(ctx, firstContact)
	execution := activity.GetInfo(ctx).WorkflowExecution
	owner := contract.Owner{Temporal: s.temporal.ID, Namespace: s.temporal.Namespace, WorkflowID: execution.ID, RunID: execution.RunID}
	run := contract.Run{Cluster: u.Cluster, Identity: identity, Owner: owner}
	return contract.Resolved{Run: run, Upgrade: u, Notify: notify.Wanted(), RecordsVersions: true}, err
}

// lock refuses the run if it has no right to take the lock.
func (s *set) lock(ctx context.Context, run contract.Run) error {
	err := s.Cluster.Explain(ctx, s.repairAndLock(ctx, run))
	if fault.KindOf(err) == fault.Unexpected && apierrors.IsForbidden(err) {
		return fault.Refusef("%w\nGive the worker's credentials that right", err)
	}
	return err
}

// repairAndLock first has what a closed run left repaired, rather than be refused for it.
func (s *set) repairAndLock(ctx context.Context, run contract.Run) error {
	if err := s.stillOpen(ctx, run); err != nil {
		return err
	}
	if err := s.repairAbandoned(ctx); err != nil {
		return err
	}
	return s.Lock(run).Acquire(ctx)
}

func (s *set) repairAbandoned(ctx context.Context) error {
	found, err := s.findAbandoned(ctx, spec.Repair{Cluster: s.Cluster.Name})
	if err != nil {
		return err
	}
	if len(found.Runs) > 0 {
		await.Say(ctx, "waiting for the repair of "+found.Runs[0].Owner.String())
		repaired, err := starter.Repair(ctx, s.temporal.Client, s.Cluster.Name)
		if err != nil {
			return fault.Transientf("waiting for the repair of an earlier run: %w", err)
		}
		if len(repaired.Problems) > 0 {
			return fault.NeedsPersonf("this run did not start, since the repair of an earlier one needs a person:\n%s", text.Indent(text.Lines(repaired.Problems, 10)))
		}
	}
	return nil
}

func (s *set) preflight(ctx context.Context, in contract.Resolved) (spec.Plan, error) {
	if _, err := s.checkOut(ctx, in.Owner); err != nil {
		return spec.Plan{}, err
	}
	return s.check(ctx, in, nil, false)
}

func (s *set) check(ctx context.Context, in contract.Resolved, written []spec.Release, details bool) (spec.Plan, error) {
	plan, err := preflight.Check(ctx, preflight.Subject{
		Upgrade: in.Upgrade, Dir: in.Dir, Source: in.Source, UnsavedStates: s.checkouts().Unsaved(), Cluster: s.Cluster, Self: in.Owner,
		Charts: s.charts(in.Owner, pinChartsWithin), Hops: in.Hops, Written: written, Details: details,
	})
	for i := range plan.Findings {
		plan.Findings[i].Message = s.redact(plan.Findings[i].Message)
	}
	plan.Findings = preflight.TrimForHistory(plan.Findings)
	return plan, err
}

// forbid also looks at the control plane, since a settle follows all work. A cleanup does without the answer.
func (s *set) forbid(ctx context.Context, scope contract.Run) (contract.Marks, error) {
	marks, err := s.Forbid(ctx, scope)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, versionWithin)
		defer cancel()
		marks.ControlPlane, _ = s.Cluster.Version(ctx)
	}
	return marks, err
}

func (s *set) findAbandoned(ctx context.Context, _ spec.Repair) (contract.Abandoned, error) {
	runs, unreadable, err := s.Runs(ctx, hold.All)
	if err != nil {
		return contract.Abandoned{}, err
	}
	found, err := s.temporal.Sort(ctx, runs)
	found.Left, found.Notify = append(found.Left, unreadable...), notify.Wanted()
	return found, err
}

// waivers reads the file's from the run's history, and only when asked, so that no node's payload carries them.
func (s *set) waivers(ctx context.Context, in contract.Run) preflight.ReadWaivers {
	return func() (spec.Waivers, error) {
		run, err := s.temporal.Resolved(ctx, in.Owner)
		return run.Upgrade.Waive, err
	}
}
