package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/kube/lock"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

// checkCluster is refit plan for one cluster of a fleet, on that cluster's worker.
func (s *set) checkCluster(ctx context.Context, in contract.ClusterInput) (look contract.ClusterLook, _ error) {
	run, busy, err := s.resolveIfFree(ctx, in)
	if err != nil || busy != "" {
		return contract.ClusterLook{Busy: busy}, err
	}
	written, err := upgradeOf(in)
	if err != nil {
		return look, err
	}
	plan, err := s.check(ctx, run, releasesOf(written), true)
	if err != nil {
		return look, err
	}
	look = contract.ClusterLook{Identity: run.Identity, From: plan.From, To: plan.To, Blockers: plan.Blockers(), Notify: run.Notify}
	look.Pins = pinsFound(written, plan)
	run.Upgrade = withPins(written, look.Pins)
	fetched, _ := s.fetchedCharts(ctx, run) // the plan has a blocker for a chart that is needed
	if look.Digest, err = digest(ctx, run, fetched); err != nil {
		return look, err
	}
	look.Done, err = s.doneEarlier(ctx, contract.Member{Campaign: in.Campaign, Digest: look.Digest})
	return look, err
}

// prepareTurn returns the input of the cluster's Upgrade, which must be what the fleet has checked.
func (s *set) prepareTurn(ctx context.Context, in contract.ClusterInput) (look contract.ClusterLook, _ error) {
	run, busy, err := s.resolveIfFree(ctx, in)
	if err != nil || busy != "" {
		return contract.ClusterLook{Busy: busy}, err
	}
	fetched, unusable := s.fetchedCharts(ctx, run)
	switch now, err := digest(ctx, run, fetched); {
	case err != nil:
		return look, err
	case now != in.Digest && unusable != nil:
		return look, fault.Refusef("%w\nMend that, and run the fleet again", unusable)
	case now != in.Digest:
		return look, fault.Refusef("its files, the charts that it fetches, or the cluster that its name stands for, have changed since the fleet's first check.\n" +
			"Put them back, and run the fleet again. Or run it again as they are, and each wave gets them in turn")
	}
	look.Input, err = specfile.Encode(run.Upgrade)
	return look, err
}

// resolveIfFree returns only the words for it if the cluster has a run of its own.
func (s *set) resolveIfFree(ctx context.Context, in contract.ClusterInput) (run contract.Resolved, busy string, err error) {
	// Such a run may have the API server down just now.
	if busy, err = s.openRun(ctx); err != nil || busy != "" {
		return run, busy, err
	}
	if run, err = s.reachMember(ctx, in); err != nil {
		return run, "", err
	}
	if busy, err = s.lockHolder(ctx); err != nil || busy != "" {
		return run, busy, err
	}
	err = s.pin(ctx, &run, in.Demands)
	run.Dir = s.checkouts().Locate(run.Dir)
	return run, "", err
}

func (s *set) reachMember(ctx context.Context, in contract.ClusterInput) (contract.Resolved, error) {
	u, err := upgradeOf(in)
	if err != nil {
		return contract.Resolved{}, err
	}
	return s.reach(ctx, withPins(u, in.Pins))
}

func upgradeOf(in contract.ClusterInput) (spec.Upgrade, error) {
	u, err := specfile.ForCluster(in.Upgrade, in.Cluster)
	if err != nil {
		return u, fault.Refusef("this cluster's worker can't read the fleet's upgrade: %w", err)
	}
	if in.Folder != "" && u.Source.Git == "" {
		u.Source.Dir = contract.Dir(in.Folder).Path(u.Source.Dir)
	}
	return u, nil
}

func (s *set) fetchedCharts(ctx context.Context, run contract.Resolved) (contract.Files, error) {
	return fetchedCharts(ctx, s.charts(run.Owner, pinChartsWithin), run.Dir, releasesOf(run.Upgrade))
}

// digest stands for what a run would do, and where. No run changes it.
func digest(ctx context.Context, run contract.Resolved, fetched contract.Files) (string, error) {
	encoded, err := specfile.Encode(run.Upgrade)
	var files contract.Files
	if run.Upgrade.Source.Git == "" { // or the commit stands for them
		files = inputs.Unwritten(ctx, run.Upgrade, run.Dir)
	}
	return contract.DigestFiles(contract.Files{"cluster": string(run.Identity), "upgrade": string(encoded)}, files, fetched), cmp.Or(err, ctx.Err())
}

// doneEarlier returns the cluster as its latest run has left it, if that made the whole of the same upgrade in the same campaign, and none of it was taken back.
func (s *set) doneEarlier(ctx context.Context, want contract.Member) (*spec.ClusterStatus, error) {
	id := spec.WorkflowID(s.Cluster.Name)
	d, err := s.temporal.Client.DescribeWorkflow(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil, nil
	} else if err != nil {
		return nil, fault.Transientf("waiting for Temporal: %w", err)
	}
	var was contract.Member
	if err := fromMemo(d, contract.MemoMember, &was); err != nil {
		return nil, err
	}
	if d.Status != enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED || was.Campaign != want.Campaign || was.Digest != want.Digest {
		return nil, nil
	}
	var status spec.Status
	if err := s.temporal.Client.GetWorkflow(ctx, id, d.WorkflowExecution.RunID).Get(ctx, &status); err != nil {
		return nil, fault.Transientf("waiting for Temporal: %w", err)
	}
	if len(status.Skipped) > 0 {
		return nil, nil
	}
	if back, err := s.takenBack(ctx, d.WorkflowExecution.RunID); err != nil || len(back) > 0 {
		return nil, err
	}
	done := spec.ClusterStatus{Name: s.Cluster.Name, RunID: status.RunID, StartedAt: status.StartedAt}.Ended(status)
	done.Earlier, done.Changed = true, false
	return &done, nil
}

func (s *set) awaitCluster(ctx context.Context, in contract.AwaitClusterInput) error {
	if !in.UntilFree {
		return nil
	}
	return await.Until(ctx, await.Wait{Recheck: time.Second}, func() (string, error) {
		if busy, err := s.openRun(ctx); err != nil || busy != "" {
			return busy, err
		}
		return s.lockHolder(ctx)
	})
}

func (s *set) openRun(ctx context.Context) (busy string, _ error) {
	id := spec.WorkflowID(s.Cluster.Name)
	if open, err := s.temporal.IsOpen(ctx, id, ""); err != nil || !open {
		return "", err
	}
	return "waiting for the end of its own run, workflow " + id, nil
}

// lockHolder names a run with another workflow ID, or of another Temporal. A lock that can't be read is left to preflight.
func (s *set) lockHolder(ctx context.Context) (busy string, _ error) {
	mark, err := lock.Read(ctx, s.Cluster)
	if mark != nil {
		if err := s.repairAbandoned(ctx); err != nil {
			return "", err
		}
		mark, err = lock.Read(ctx, s.Cluster)
	}
	if err = s.Cluster.Explain(ctx, err); fault.KindOf(err) == fault.Transient {
		return "", err
	}
	if mark == nil {
		return "", nil
	}
	return fmt.Sprintf("waiting, since it is %s.\n%s", lock.Describe(*mark), lock.Remedy(s.Cluster.Name)), nil
}

// awaitRepair sees a cluster's run that was terminated through its repair.
func (s *set) awaitRepair(ctx context.Context, cluster spec.ClusterStatus) (spec.ClusterStatus, error) {
	run, err := starter.Lookup(ctx, s.temporal.Client, spec.WorkflowID(cluster.Name), cluster.RunID)
	var status spec.Status
	if err == nil {
		status, err = run.Follow(ctx, func(status spec.Status) { await.Say(ctx, status.Waiting) })
	}
	if err != nil && !errors.Is(err, starter.ErrNoRun) {
		err = fault.Transientf("waiting for Temporal: %w", err)
	}
	return cluster.Ended(status), err
}

func (s *set) resolveSoak(ctx context.Context, in contract.WaveSoakInput) (soak contract.SoakResolved, err error) {
	if soak.Resolved, err = s.reachMember(ctx, in.ClusterInput); err != nil {
		return soak, err
	}
	soak.OnlyWatches = true
	if err := s.pin(ctx, &soak.Resolved, spec.SourceDemands{}); err != nil {
		return soak, err
	}
	soak.Before, err = s.temporal.Accepted(ctx, spec.WorkflowID(s.Cluster.Name), in.UpgradeRunID)
	return soak, err
}
