package addons

import (
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// Chart is a Helm chart with a kubeVersion.
type Chart spec.ChartVersion

// Name is the chart's.
func (c Chart) Name() string { return c.Chart }

func (c Chart) String() string { return c.Chart + " " + c.Version }

// On judges the version without its distribution's suffix, and a bare minor as any of its patches.
func (c Chart) On(kubernetes version.Version) Verdict {
	why := "has kubeVersion " + excerpt.Quoted(c.KubeVersion)
	constraint, err := semver.NewConstraint(c.KubeVersion)
	if err != nil {
		return Verdict{Why: why + ", which is not a range of versions"}
	}
	allows := func(text string) bool {
		v, err := semver.NewVersion(text)
		return err == nil && constraint.Check(v)
	}
	allowsAny := func(first, last int) bool {
		for minor := first; minor <= last; minor++ {
			if allows(fmt.Sprintf("1.%d.0", minor)) || allows(fmt.Sprintf("1.%d.99", minor)) {
				return true
			}
		}
		return false
	}
	switch minor := kubernetes.MinorNumber(); {
	case allows(kubernetes.Bare()) || kubernetes.Bare() == kubernetes.Minor() && allowsAny(minor, minor):
		return Verdict{Support: Supported}
	case !allowsAny(0, minor-1) && (allows(kubernetes.Minor()+".99") || allowsAny(minor+1, minor+30)):
		return Verdict{Support: BelowMin, Why: why}
	}
	return Verdict{Support: PastMax, Why: why}
}

// Least is empty: a release doesn't record where its chart's later versions are.
func (Chart) Least(version.Version) string { return "" }
