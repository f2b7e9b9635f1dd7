package preflight

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/spec"
)

// otherReleases reads, once, the releases that are not in c.releases. Their absence matters only if the minor changes.
func (c *checker) otherReleases(ctx context.Context, minorChanges bool) []records.Stored {
	if c.others != nil {
		return *c.others
	}
	c.others = &[]records.Stored{}
	var known []string
	for _, release := range c.releases {
		known = append(known, release.stored.Namespace+"/"+release.stored.Name)
	}
	c.read(ctx, "Helm releases", func() (err error) {
		*c.others, err = records.ReadReleases(ctx, c.Cluster, "", "", known...)
		if !apierrors.IsForbidden(err) {
			return err
		}
		if minorChanges {
			c.report(spec.FindingReleasesNotChecked, "Helm releases", "Run refit plan with credentials that may.",
				"Only the file's releases were checked for removed APIs and their kubeVersion: these credentials may not list Secrets in all namespaces.")
		}
		return nil
	})
	return *c.others
}
