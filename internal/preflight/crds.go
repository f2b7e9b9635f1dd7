package preflight

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// crds compares the crds folder of a release's local chart with the cluster.
// An install creates those that are missing, whatever crds says.
func (c *checker) crds(ctx context.Context, object string, r spec.Release, installs bool) {
	apply := r.CRDs == spec.CRDsApply
	var crds []helm.CRD
	c.read(ctx, object, func() (err error) {
		crds, err = helm.CompareCRDs(ctx, c.Cluster, c.Dir, r)
		switch badFiles := fault.KindOf(err) == fault.Refused; {
		case badFiles && apply:
			c.report(badChart, object, "Mend the chart, or set crds to skip.", "The chart's CRDs can't be read: %v", err)
		case badFiles || apierrors.IsForbidden(err) && !apply: // the upgrade itself doesn't need them
			c.report(crdsUnchecked, object, "Compare them yourself, with helm show crds.", "The chart's CRDs could not be compared with the cluster's: %v", err)
		default:
			return err
		}
		return nil
	})
	var due []string
	for _, crd := range crds {
		switch {
		case crd.Differs && apply && crd.Owner != "":
			c.report(crdOwned, object, "Upgrade it there, and set crds to skip here.", "CRD %s belongs to release %s.", crd.Name, crd.Owner)
		case crd.Differs:
			due = append(due, crd.Name+" (differs)")
		case crd.Missing && (apply || !installs):
			due = append(due, crd.Name+" (new)")
		}
	}
	switch {
	case len(due) == 0:
	case apply:
		c.report(crdsApplied, object, "Check that the release's present version works with them.",
			"These CRDs will be applied, and stay even if the release is rolled back: %s.", text.List(due, 5))
	default:
		c.report(crdsSkipped, object, "Set crds to apply, or apply them yourself first.",
			"The cluster lacks these CRDs as the chart has them, and an upgrade skips them: %s.", text.List(due, 5))
	}
}
