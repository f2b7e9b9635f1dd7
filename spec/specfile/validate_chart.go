package specfile

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

const (
	maxChartURLBytes     = 1000
	maxChartVersionBytes = 128

	ociForm     = "write oci://HOST/PATH/NAME"
	repoForms   = "write https://HOST/PATH, oci://HOST/PATH, or a name that helm repo list shows on the worker"
	noHelmLogin = "has credentials in it; the file lands in Temporal's history, so leave them out, and use helm repo add or helm registry login on the worker"
)

var (
	urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	chartWord = regexp.MustCompile(`^\w[\w.-]*$`)
	ociPath   = regexp.MustCompile(`^(/[a-z0-9][a-z0-9._-]*)+(:\w[\w.+-]*)?(@sha256:[0-9a-f]{64})?$`)
	// userInfo also finds a password with a character that keeps the URL from parsing.
	userInfo = regexp.MustCompile(`^([\w+.-]+://)?[^/]*@`)
)

// validateChart never quotes an address, which may hold a password.
func (d *decoder) validateChart(r spec.Release, path string) {
	isURL := urlScheme.MatchString(r.Chart)
	if r.Repo != "" {
		if problem := repoProblem(r.Repo); problem != "" {
			d.invalid(path+".repo", "%s", problem)
		}
	}
	switch {
	case r.Chart == "":
		d.invalid(path+".chart", "missing; give the path of the chart's folder or archive, an oci:// address, or its name in repo, or else a revision to go back to")
	case isURL && userInfo.MatchString(r.Chart):
		d.invalid(path+".chart", noHelmLogin)
	case r.Repo != "" && (len(r.Chart) > maxChartURLBytes || !chartWord.MatchString(r.Chart)):
		d.invalid(path+".chart", "not the name of a chart; with repo, give only the name, such as argo-cd")
	case isURL:
		if problem := ociProblem(r.Chart); problem != "" {
			d.invalid(path+".chart", "%s", problem)
		} else if r.Version != "" && strings.Contains(r.Chart[strings.LastIndex(r.Chart, "/"):], ":") {
			d.invalid(path+".version", "chart has a tag or a digest already; keep one of the two")
		}
	case r.Repo == "" && r.Version != "":
		d.invalid(path+".version", "a chart at a path has only one version; remove this, or set repo")
	}
	if r.Version != "" && !isVersionRange(r.Version) {
		d.invalid(path+".version", "%s is not a chart version or a range; write one such as 1.2.3, ~1.2 or \">=1.2 <2\"", excerpt.Quoted(r.Version))
	}
}

// validateGoingBack refuses each field that a stored revision leaves no say.
func (d *decoder) validateGoingBack(r spec.Release, path string) {
	const ownChart, ownValues = "the revision has its own chart", "the revision has its own values"
	for _, field := range []struct {
		name string
		set  bool
		why  string
	}{
		{"chart", r.Chart != "", ownChart},
		{"repo", r.Repo != "", ownChart},
		{"version", r.Version != "", ownChart},
		{"values", len(r.Values) > 0, ownValues},
		{"valuesFiles", len(r.ValuesFiles) > 0, ownValues},
		{"valuesMode", r.ValuesMode != "", ownValues},
		{"install", r.Install, "only an installed release has revisions"},
		{"crds", r.CRDs != "", "going back leaves the CRDs of a crds folder as they are"},
	} {
		if field.set {
			d.invalid(path+"."+field.name, "can't be used with revision, since %s; remove one of the two", field.why)
		}
	}
}

func isVersionRange(s string) bool {
	if len(s) > maxChartVersionBytes {
		return false
	}
	_, err := semver.NewConstraint(s)
	return err == nil
}

func ociProblem(address string) string {
	u, err := url.Parse(address)
	switch {
	case !strings.HasPrefix(address, "oci://"):
		return "only an oci:// address can stand here; for a repository, put its URL in repo and the chart's name here"
	case err != nil || len(address) > maxChartURLBytes || u.Host == "" || !ociPath.MatchString(u.Path) || strings.ContainsAny(address, "?#%"):
		return "not the address of a chart; " + ociForm + ", in lower case"
	}
	return ""
}

func repoProblem(repo string) string {
	u, err := url.Parse(repo)
	switch {
	case len(repo) > maxChartURLBytes:
		return "too long for the URL of a repository; " + repoForms
	case chartWord.MatchString(repo):
		return ""
	case userInfo.MatchString(repo) && !strings.HasPrefix(repo, "@"):
		return noHelmLogin
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "oci" || !strings.HasPrefix(repo, u.Scheme):
		return "not a repository; " + repoForms
	case strings.ContainsAny(repo, "?#"):
		return "has a ? or a #, which can hide a token; add the repository with helm repo add on the worker, and give its name"
	}
	return ""
}
