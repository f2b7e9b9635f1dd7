package session

import (
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/records"
)

// History reads all the revisions. It is empty for a release that has none.
func (s *Session) History() (records.History, error) {
	stored, err := s.Config.Releases.History(s.Name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.Fence.Explain(fmt.Errorf("reading the history of release %s: %w", s.Release, err))
	}
	return s.Records.History(stored)
}

// IsOwn is true for a revision that this session's step created.
func (s *Session) IsOwn(r records.Revision) bool {
	return r.Stamp != nil && r.Stamp.Owner == s.Records.Stamp.Owner && r.Stamp.Seq == s.Records.Stamp.Seq
}

// FailOwnPending ends the step's own pending revisions as failed, in h too.
// Helm leaves them after a crash, and after some failures of a rollback.
func (s *Session) FailOwnPending(h records.History) error {
	for _, r := range h {
		if s.IsOwn(r) && r.Stuck() {
			if err := s.MarkFailed(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// MarkFailed ends a revision that did not finish.
func (s *Session) MarkFailed(r records.Revision) error {
	r.SetStatus(release.StatusFailed, records.DidNotFinish)
	if err := s.Config.Releases.Update(r.Release); err != nil {
		return s.Fence.Explain(fmt.Errorf("marking revision %d of release %s as failed: %w", r.Version, s.Release, err))
	}
	return nil
}

// ForeignRevision returns the last revision since the step's mark that the step didn't
// create. The ones before it may have been the step's: Helm drops a record's stamp
// when it supersedes it.
func (s *Session) ForeignRevision(h records.History, before contract.ReleaseBefore) (records.Revision, bool) {
	return h.Last(func(r records.Revision) bool { return r.Version > before.Newest && !s.IsOwn(r) })
}

// HideValues hides every revision's, since an upgrade reuses the last ones and a rollback older ones.
func (s *Session) HideValues(h records.History) {
	for _, r := range h {
		s.Censor.LearnValues(r.Config)
	}
}

// Prune makes room for one more revision. It spares those in keep, and the one that the run found deployed,
// which a revert goes back to. No upgrade fails for a record that can't be deleted.
func (s *Session) Prune(h records.History, good int, file map[string]any, keep []int) {
	keep = append(slices.Clip(keep), h.GoodBefore(s.Records.Stamp.Owner))
	for _, version := range h.Surplus(records.MaxHistory(), good, file, keep) {
		if _, err := s.Config.Releases.Delete(s.Name, version); err != nil {
			s.Log("could not prune revision %d of release %s: %v", version, s.Release, err)
			return
		}
	}
}
