package activities

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// goodRevisions checks again what preflight did, which may be hours ago.
func (s *set) goodRevisions(ctx context.Context, step spec.Helm) ([]contract.ReleaseBefore, error) {
	var marks []contract.ReleaseBefore
	for _, r := range step.Releases {
		state, err := helm.InspectFor(ctx, s.Cluster, r)
		if err != nil {
			return nil, err
		}
		if f, blocked := preflight.Release(s.Cluster.Name, r, state); blocked {
			return nil, fault.Refusef("%s: %s\n%s", f.Object, f.Message, f.Remedy)
		}
		marks = append(marks, state.Mark(r, step.Rollback))
	}
	return marks, nil
}

func (s *set) upgradeRelease(ctx context.Context, in contract.ReleaseInput) (changed bool, err error) {
	local, err := s.withChart(ctx, in)
	if err != nil {
		return false, err
	}
	client, err := s.helmClient(in.Run, in.Approved).TakeOver(ctx, writer(ctx))
	if err != nil {
		return false, err
	}
	run, err := s.temporal.Resolved(ctx, in.Owner)
	if err != nil {
		return false, err
	}
	client.Keep = contract.RevisionsNamed(run.Upgrade, in.Spec)
	changed, err = client.Upgrade(ctx, in.Dir, local, in.Before)
	return changed, s.charts(in.Owner, 0).NoteEdits(ctx, in, err)
}

// helmClient may only read, until it takes the step over.
func (s *set) helmClient(run contract.Run, approved []string) helm.Client {
	return helm.Client{Cluster: s.Cluster, Owner: run.Owner, Seq: run.Seq, Log: s.Log, Approved: approved}
}

func (s *set) commitReleases(ctx context.Context, run contract.Run) (contract.Committed, error) {
	return s.helmClient(run, nil).Commit(ctx)
}

func (s *set) rollBackRelease(ctx context.Context, in contract.RollBackInput) (contract.RolledBack, error) {
	return s.RollBack(ctx, in, writer(ctx), func(other contract.HelmWriter) (bool, error) {
		return s.temporal.IsOpen(ctx, other.WorkflowID, other.RunID)
	})
}

func writer(ctx context.Context) contract.HelmWriter {
	execution := activity.GetInfo(ctx).WorkflowExecution
	return contract.HelmWriter{WorkflowID: execution.ID, RunID: execution.RunID, Token: rand.Text()}
}

func (s *set) applyCRDs(ctx context.Context, in contract.ReleaseInput) (contract.AppliedCRDs, error) {
	local, err := s.withChart(ctx, in)
	if err != nil {
		return contract.AppliedCRDs{}, err
	}
	client, err := s.helmClient(in.Run, in.Approved).TakeOver(ctx, writer(ctx))
	if err != nil {
		return contract.AppliedCRDs{}, err
	}
	names, err := client.ApplyCRDs(ctx, in.Dir, local, in.Before)
	if len(names) > 0 && fault.KindOf(err) == fault.Failed { // an error would lose the names
		return contract.AppliedCRDs{Names: names, Failure: s.redact(err.Error())}, nil
	}
	return contract.AppliedCRDs{Names: names}, err
}

// How long a repository that is down is waited for. Giving up costs little before the first change.
const (
	pinChartsWithin  = time.Minute
	fetchChartWithin = 5 * time.Minute
)

func (s *set) charts(owner contract.Owner, patience time.Duration) *charts.Store {
	return &charts.Store{Folder: s.checkouts().Charts(owner.Key()), Patience: patience}
}

// withChart checks the run's files out, and returns the release with its pinned chart as a local archive.
func (s *set) withChart(ctx context.Context, in contract.ReleaseInput) (spec.Release, error) {
	if _, err := s.checkOut(ctx, in.Owner); err != nil {
		return in.Spec, err
	}
	return s.charts(in.Owner, fetchChartWithin).Ensure(ctx, in.Dir, in.Spec, in.Chart)
}

// guardReleases judges all of a step's releases, so that none is changed before another is refused.
func (s *set) guardReleases(ctx context.Context, in contract.GuardInput) (all contract.Verdict, _ error) {
	for _, r := range in.Spec.Helm.Releases {
		local, err := s.withChart(ctx, contract.ReleaseInput{Run: in.Run, Spec: r, Dir: in.Dir, Chart: in.Chart(r)})
		if err != nil {
			return all, err
		}
		v, err := rehearsal.Guard(ctx, s.Cluster, in.Dir, local, in.Spec.Helm.OnDestroy, in.Approved)
		if err != nil {
			return all, err
		}
		v.Refusal, v.Question = s.secrets.Hide(v.Refusal), s.secrets.Hide(v.Question)
		all = dataloss.Join(all, v)
		if dataloss.IsFull(all) {
			break
		}
	}
	return all, nil
}

func (s *set) listDeleted(ctx context.Context, in contract.ReleasesInput) (lines []string, _ error) {
	for _, r := range in.Before {
		more, err := s.helmClient(in.Run, nil).Deleted(ctx, r)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

// rehearseAgain refuses a Helm step for what preflight would refuse it now.
func (s *set) rehearseAgain(ctx context.Context, in contract.StepInput) error {
	if !rehearsal.IsRepeatedAtStep(*in.Spec.Helm, in.Charts) {
		return nil
	}
	run, err := s.temporal.Resolved(ctx, in.Owner)
	if err != nil {
		return err
	}
	var releases []contract.ReleaseInput
	var local []spec.Release
	for _, r := range in.Spec.Helm.Releases {
		release := contract.ReleaseInput{Run: in.Run, Spec: r, Dir: in.Dir, Chart: in.Chart(r)}
		if r, err = s.withChart(ctx, release); err != nil {
			return err
		}
		releases, local = append(releases, release), append(local, r)
	}
	blockers, err := preflight.BeforeHelmStep(ctx, preflight.Subject{Upgrade: run.Upgrade, Dir: in.Dir, Source: run.Source, Cluster: s.Cluster}, in.Spec, local)
	if err != nil || len(blockers) == 0 {
		return err
	}
	err = fault.Refusef("%s", strings.Join(text.Cap(wording.Findings(preflight.TrimForHistory(blockers)), 10), "\n"))
	for _, release := range releases {
		err = s.charts(in.Owner, 0).NoteEdits(ctx, release, err)
	}
	return err
}
