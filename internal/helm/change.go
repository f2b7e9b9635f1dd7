package helm

import (
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/spec"
)

// changeOf compares the revision at which a step found a release with its newest. It is nil if the step has made none.
func changeOf(h records.History, before contract.ReleaseBefore) *spec.ReleaseChange {
	if len(h.After(before.Newest)) == 0 {
		return nil
	}
	good, _ := h.Last(func(r records.Revision) bool { return r.Version == before.Good })
	change, newest := before.Change(), h.Newest()
	change.From.ChartVersion = good.ChartVersion()
	change.To = spec.ReleaseRevision{Revision: newest.Version, ChartVersion: newest.ChartVersion()}
	change.Unfinished = newest.Info.Status != release.StatusDeployed
	return &change
}
