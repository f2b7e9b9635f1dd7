package session

import (
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/helm/records"
)

// IsAt is true if going back to the target would change nothing, in Helm's records or in the cluster.
func (s *Session) IsAt(newest, target records.Revision) (bool, error) {
	if newest.Info.Status != release.StatusDeployed || !newest.Holds(target.Release) {
		return false, nil
	}
	missing, changed, err := s.Drift(newest.Manifest)
	return err == nil && len(missing)+len(changed) == 0, err
}
