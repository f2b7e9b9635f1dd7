package records

import (
	"os"
	"slices"
	"strconv"

	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
)

// MaxHistory is how many revisions a release keeps, as for the helm CLI. Zero or less is for all.
func MaxHistory() int {
	if limit, err := strconv.Atoi(os.Getenv("HELM_MAX_HISTORY")); err == nil {
		return limit
	}
	return 10
}

// Surplus returns the oldest revisions, as many as must go for one more to fit the limit. File has the next one's values.
// It spares all from good on, which a rollback reads, and the last that shows what a null in the file removes.
// It also spares the targets in keep.
func (h History) Surplus(limit, good int, file map[string]any, keep []int) (surplus []int) {
	var spared []int
	for _, number := range keep {
		if target, whyNot := h.Target(number); whyNot == "" {
			spared = append(spared, target.Version)
		}
	}
	for _, path := range removingNulls(file, h) {
		last, _ := h.Last(func(r Revision) bool { return r.overrides(path) })
		spared = append(spared, last.Version)
	}
	for _, r := range h {
		if limit <= 0 || len(h)-len(surplus) < limit || r.Version >= good {
			break
		}
		if !r.Stuck() && r.Info.Status != release.StatusDeployed && !slices.Contains(spared, r.Version) {
			surplus = append(surplus, r.Version)
		}
	}
	return surplus
}

// GoodBefore returns the last revision that worked before the run's first, or 0 if there is none or the run has made none.
func (h History) GoodBefore(run contract.Owner) int {
	first := slices.IndexFunc(h, func(r Revision) bool { return r.Stamp != nil && r.Stamp.Owner == run })
	if good, ok := h[:max(first, 0)].Last(Revision.worked); ok {
		return good.Version
	}
	return 0
}
