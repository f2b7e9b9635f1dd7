package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/spec"
)

// RollBack puts a release back as the step's mark has it, if the mark's scope says so.
// It leaves alone a release that the step didn't change, and one that someone
// else has changed since. A repeat carries on. Even a failed rollback doesn't
// stay pending.
func (c Client) RollBack(ctx context.Context, before contract.ReleaseBefore) (out contract.RolledBack, err error) {
	s, h, err := c.open(ctx, before.Namespace, before.Name, before.Timeout)
	if err != nil {
		return out, err
	}
	defer s.Close()
	if err := s.FailOwnPending(h); err != nil {
		return out, err
	}
	deleted, err := dataloss.Deleted(s, h.After(before.Newest))
	if err != nil {
		return out, err
	}
	if other, ok := s.ForeignRevision(h, before); ok {
		why := fmt.Sprintf("release %s was not rolled back: someone else made revision %d during the run", before, other.Version)
		return contract.RolledBack{Notes: append([]string{why}, deleted...)}, nil
	}
	if len(h.After(before.Newest)) == 0 {
		if before.Good == 0 {
			return removeNamespace(s)
		}
		return out, nil
	}
	if why := whyNotUndone(h.Newest(), before); why != "" {
		return contract.RolledBack{Notes: append([]string{why}, deleted...), Stays: changeOf(h, before)}, nil
	}
	s.BeginHooks("undo", before.Timeout)
	overdue, err := s.AwaitOwnHooks(h)
	if err != nil {
		return out, err
	}
	undone := h.After(cmp.Or(before.Good, before.Newest))
	s.Records.Stamp.Rollback = true
	u := newUndo(s, undone[0].Created)
	for _, hook := range overdue {
		u.note("hook %s was still running after %s, and was waited for no longer", hook, before.Timeout)
	}
	u.notes = slices.Concat(u.notes, deleted, hooksThatRan(s.Namespace, s.Release, undone))
	if before.Good == 0 {
		return u.uninstall(h, before)
	}
	return u.rollBack(h, before)
}

func (u *undoClient) rollBack(h records.History, before contract.ReleaseBefore) (out contract.RolledBack, err error) {
	done := fmt.Sprintf("release %s was rolled back to revision %d", before, before.Good)
	finish := func() (contract.RolledBack, error) {
		err := u.noteKeptData(h, before.Good)
		return contract.RolledBack{Undone: append([]string{done}, u.deletions("rollback")...), Notes: u.notes}, err
	}
	if newest := h.Newest(); newest.Stamp.Rollback {
		if newest.Info.Status == release.StatusDeployed {
			return finish()
		}
		// Helm patches from the newest record. From an unfinished rollback's it
		// would see no difference, and leave what the failed upgrade added.
		if _, err := u.Config.Releases.Delete(before.Name, newest.Version); err != nil {
			return out, u.Fence.Explain(fmt.Errorf("removing the unfinished rollback of release %s: %w", before, err))
		}
		h = h[:len(h)-1]
	}

	good, _ := h.Last(func(r records.Revision) bool { return r.Version == before.Good })
	u.Records.Stamp.Given = good.Given() // its values come back
	// An upgrade that failed early still has the objects that its manifest drops.
	err = u.Fence.Explain(u.Call(func() error { return u.restore(h, before.Good, before.Newest, before.Timeout) }))
	if err == nil {
		return finish()
	}
	if u.Ctx.Err() != nil || fault.KindOf(err) == fault.Transient {
		return out, err
	}
	if _, err := u.endFailedAttempt(); err != nil {
		return out, err
	}
	return out, u.rollbackFailure(before, err, slices.Concat(u.deletions("rollback"), u.notes))
}

func (u *undoClient) rollbackFailure(before contract.ReleaseBefore, cause error, notes []string) error {
	why, unready := cause.Error(), fault.KindOf(cause) == fault.Failed
	if !unready {
		why = u.Censor.Hide(why)
	}
	why = strings.Join(append([]string{why}, notes...), "\n")
	message := fmt.Sprintf("release %s could not be rolled back to revision %d: %s\nMend the cause, then run: helm rollback -n %s %s %d",
		before, before.Good, why, before.Namespace, before.Name, before.Good)
	if unready { // it has had its whole timeout, so another try would only cost as much again
		return fault.Failf("%s", message)
	}
	return errors.New(message)
}

// FailPending ends the step's pending revisions of a release as failed, and
// changes nothing else. It is for a record whose creation was still in flight
// when the step was settled: the fence has kept its manifest from being applied.
func (c Client) FailPending(ctx context.Context, namespace, name string) error {
	s, h, err := c.open(ctx, namespace, name, 0)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.FailOwnPending(h)
}

// whyNotUndone says why the step's newest revision is not undone, or nothing if it is.
// It needs only the mark and Helm's record, so every cleanup decides alike.
func whyNotUndone(newest records.Revision, before contract.ReleaseBefore) string {
	deployed := newest.Info.Status == release.StatusDeployed
	finished := deployed && (!before.Test || testsPassed(newest))
	if newest.Stamp.Rollback || (before.Scope != spec.RollbackNever && (before.Scope != spec.RollbackRelease || !finished)) {
		return ""
	}
	state, undo := "upgraded", fmt.Sprintf("helm rollback -n %s %s %d", before.Namespace, before.Name, before.Good)
	if before.Good == 0 {
		state, undo = "installed", fmt.Sprintf("helm uninstall -n %s %s", before.Namespace, before.Name)
	}
	if !deployed {
		state = "failed"
	}
	return fmt.Sprintf("release %s stays %s at revision %d (rollback: %s). To undo that, run: %s", before, state, newest.Version, before.Scope, undo)
}

func testsPassed(r records.Revision) bool {
	return !slices.ContainsFunc(r.Hooks, func(h *release.Hook) bool {
		return slices.Contains(h.Events, release.HookTest) && h.LastRun.Phase != release.HookPhaseSucceeded
	})
}

// hooksThatRan names the hooks of the revisions that have done work, which no undo takes back.
func hooksThatRan(namespace, title string, revisions records.History) (lines []string) {
	finished := map[string]bool{}
	for _, r := range revisions {
		events := []release.HookEvent{release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade}
		if r.Stamp != nil && !r.Stamp.Rollback { // it may be a step's way back to a revision
			events = append(events, release.HookPreRollback, release.HookPostRollback)
		}
		for _, hook := range r.Hooks {
			// A rollback's record copies its hooks, with their last runs, from an older one.
			if hook.LastRun.StartedAt.Before(r.Info.LastDeployed) {
				continue
			}
			for _, o := range manifest.Objects(hook.Manifest) {
				works := o.Kind == "Job" || o.Kind == "Pod" || manifest.IsCustomKind(o.GroupKind())
				if works && o.RunsAt(events) {
					o.Namespace, o.Name = cmp.Or(o.Namespace, namespace), cmp.Or(o.Name, hook.Path)
					finished[o.Title()] = finished[o.Title()] || hook.LastRun.Phase == release.HookPhaseSucceeded
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(finished)) {
		ran := "has run"
		if !finished[name] {
			ran = "has run at least in part"
		}
		lines = append(lines, fmt.Sprintf("hook %s of release %s %s, and what it did, such as a migration, is not undone", name, title, ran))
	}
	return lines
}
