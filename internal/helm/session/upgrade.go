package session

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/spec"
)

// RunUpgrade is helm upgrade, or its dry run. It also returns the chart that it has loaded.
func (s *Session) RunUpgrade(dir contract.Dir, r spec.Release, dryRun bool) (*release.Release, *chart.Chart, error) {
	loaded, values, err := s.Load(dir, r)
	if err != nil {
		return nil, nil, err
	}
	h, err := s.History()
	if err != nil {
		return nil, nil, err
	}
	if values, err = records.NextValues(dir, r, values, h); err != nil {
		return nil, nil, err
	}
	// MaxHistory stays 0: Helm's pruning could remove the revision to go back to. See Prune.
	a := action.NewUpgrade(s.Config)
	a.Namespace, a.Timeout = r.Namespace, time.Duration(r.Timeout)
	a.Wait, a.ResetValues = true, true // the values include the old overrides that stay
	if dryRun {
		a.DryRunOption = "server"
	}
	next, err := a.Run(r.Name, loaded, values)
	return next, loaded, err
}

// Load returns a release's chart and the file's values for it, which the session then hides.
func (s *Session) Load(dir contract.Dir, r spec.Release) (*chart.Chart, chartutil.Values, error) {
	loaded, err := charts.Load(dir, r)
	if err != nil {
		return nil, nil, err
	}
	values, err := charts.Values(dir, r)
	s.Censor.LearnValues(values.AsMap())
	return loaded, values, err
}

// Intact is true if an upgrade to the same chart and values would leave the live objects as they are.
func (s *Session) Intact(dir contract.Dir, r spec.Release, newest records.Revision, preview *release.Release) (bool, error) {
	missing, changed, err := s.Drift(newest.Manifest)
	if err != nil || len(missing)+len(changed) > 0 {
		return false, err
	}
	outdated, err := s.outdatedLookups(dir, r, newest, preview)
	return !outdated, err
}

// Unchanged is true if the upgrade would add nothing. Charts that draw random
// values never render the same twice, so equal inputs count too, unless the chart
// now renders a new kind, as it may once the cluster serves that.
func Unchanged(newest records.Revision, preview *release.Release, inputs string) bool {
	if newest.Info.Status != release.StatusDeployed {
		return false
	}
	if newest.Stamp != nil && newest.Stamp.Inputs == inputs {
		had := manifest.Objects(newest.Manifest)
		return !slices.ContainsFunc(manifest.Objects(preview.Manifest), func(o manifest.Object) bool {
			return !slices.ContainsFunc(had, func(old manifest.Object) bool { return old.APIVersion == o.APIVersion && old.Kind == o.Kind })
		})
	}
	return newest.Holds(preview)
}

var (
	callsLookup = regexp.MustCompile(`\{\{[^}]*\blookup\s`)
	// These differ from one revision to the next, with no change in the cluster.
	tellsTime = regexp.MustCompile(`\{\{[^}]*(\.Release\.(Revision|IsInstall|IsUpgrade)|\bnow\b)`)
)

// outdatedLookups is true if a template that looks into the cluster would now change a live object.
// What two renders don't agree on is random, and doesn't count.
func (s *Session) outdatedLookups(dir contract.Dir, r spec.Release, newest records.Revision, preview *release.Release) (bool, error) {
	sources := lookupTemplates(preview.Chart)
	var fresh []string
	for _, document := range releaseutil.SplitManifests(preview.Manifest) {
		header, _, _ := strings.Cut(document, "\n")
		if sources[strings.TrimPrefix(header, "# Source: ")] && !strings.Contains(newest.Manifest, document+"\n") {
			fresh = append(fresh, document)
		}
	}
	if len(fresh) == 0 {
		return false, nil
	}
	again, _, err := s.RunUpgrade(dir, r, true)
	if err != nil {
		return false, err
	}
	var steady strings.Builder
	for _, document := range fresh {
		if strings.Contains(again.Manifest, document) {
			steady.WriteString("---\n" + document + "\n")
		}
	}
	missing, changed, err := s.Drift(steady.String())
	return len(missing)+len(changed) > 0, err
}

// lookupTemplates has the paths, as a manifest names them, of the templates that call lookup themselves.
func lookupTemplates(c *chart.Chart) map[string]bool {
	found := map[string]bool{}
	for charts := []*chart.Chart{c}; len(charts) > 0; charts = append(charts[1:], charts[0].Dependencies()...) {
		for _, t := range charts[0].Templates {
			found[path.Join(charts[0].ChartFullPath(), t.Name)] = callsLookup.Match(t.Data) && !tellsTime.Match(t.Data)
		}
	}
	return found
}
