package rehearsal

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/helm/manifest"
)

// chartError is why Helm would not get as far as a manifest.
type chartError struct {
	text string
	// mayPass is true if the cause may be gone by the step.
	mayPass bool
}

func (e *chartError) Error() string { return e.text }

var (
	templatePlace = regexp.MustCompile(`^(?:template: |(?:execution|parse) error at \()([\w./-]+:\d+)[:\d]*\)?:? ?`)
	yamlPlace     = regexp.MustCompile(`^YAML parse error on ([\w./-]+):(?:.*?yaml: (line \d+))?`)
	versionSuffix = regexp.MustCompile(`[-+].*`)
	prerelease    = regexp.MustCompile(`-(alpha|beta|rc)`)
	namedAPI      = regexp.MustCompile(`"([a-z0-9.-]+/v\d\w*(?:/\w+)?)"`)
)

// render does what Helm does before an upgrade or an install, for a cluster that doesn't exist yet.
func (t *trial) render(loaded *chart.Chart, values chartutil.Values, kubernetes string) (*release.Release, error) {
	capabilities, err := t.capabilities(kubernetes)
	if err != nil {
		return nil, err
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, &chartError{text: fmt.Sprintf("the chart's kubeVersion is %s, and the cluster has %s at that step", wanted, capabilities.KubeVersion.Version)}
	}
	next := t.nextRelease(loaded, values)
	options := chartutil.ReleaseOptions{Name: next.Name, Namespace: next.Namespace, Revision: next.Version, IsInstall: !t.upgrades, IsUpgrade: t.upgrades}
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, values, options, capabilities, true)
	if err != nil {
		return nil, &chartError{text: "the values don't fit the chart: " + t.Censor.Hide(err.Error())}
	}
	all, _ := scope["Values"].(chartutil.Values)
	if err := chartutil.ValidateAgainstSchema(loaded, all); err != nil {
		return nil, &chartError{
			text:    "the values don't meet values.schema.json: " + t.Censor.Hide(schemaComplaints(err.Error())),
			mayPass: strings.Contains(err.Error(), `failing loading "http`), // a schema that it refers to
		}
	}
	files, err := t.execute(loaded, scope)
	if err != nil {
		failure := t.templateFailure(loaded, err)
		failure.mayPass = failure.mayPass || t.wantsAnAPI(loaded, options, capabilities, values, err)
		return nil, failure
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil { // its message can quote what was rendered
		place := "a template"
		if found := yamlPlace.FindStringSubmatch(err.Error()); found != nil {
			place = strings.TrimSpace(found[1] + " " + found[2])
		}
		return nil, &chartError{text: "the chart renders to YAML that is not valid (" + place + ")", mayPass: t.ahead.missed && t.ahead.changesObjects()}
	}
	var rendered strings.Builder
	for _, m := range manifests {
		fmt.Fprintf(&rendered, "---\n# Source: %s\n%s\n", m.Name, m.Content)
	}
	next.Manifest, next.Hooks = rendered.String(), hooks
	return next, nil
}

func (t *trial) capabilities(kubernetes string) (*chartutil.Capabilities, error) {
	parsed, err := chartutil.ParseKubeVersion(kubernetes)
	if err != nil {
		return nil, err
	}
	// A chart sees the version as the server reports it, which Helm's parser would trim.
	parsed.Version = asReported(kubernetes, t.ahead.today)
	if kubernetes == t.ahead.today {
		server, err := t.Discovery.ServerVersion()
		if err != nil {
			return nil, err
		}
		parsed.Major, parsed.Minor = server.Major, server.Minor
	}
	apis, err := action.GetVersionSet(t.Discovery)
	return &chartutil.Capabilities{
		KubeVersion: *parsed, APIVersions: t.ahead.apis(apis, kubernetes), HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}, err
}

// asReported gives a file's version the v, and the distribution's suffix that today's has.
func asReported(kubernetes, today string) string {
	kubernetes = version.WithV(kubernetes)
	if strings.ContainsAny(kubernetes, "-+") || prerelease.MatchString(today) {
		return kubernetes
	}
	return kubernetes + versionSuffix.FindString(today)
}

func (t *trial) execute(loaded *chart.Chart, scope chartutil.Values) (map[string]string, error) {
	config, err := t.Getter.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lookups{t, next} })
	return engine.RenderWithClient(loaded, scope, config)
}

// templateFailure keeps a template's message out of a plan: it can hold a secret in a form that no one would recognise.
func (t *trial) templateFailure(loaded *chart.Chart, err error) *chartError {
	failure, message := &chartError{text: "the chart doesn't render"}, err.Error()
	if place := templatePlace.FindStringSubmatch(message); place != nil {
		failure.text, message = failure.text+" ("+place[1]+")", message[len(place[0]):]
	}
	parses := !strings.HasPrefix(err.Error(), "parse error")
	if t.quote || !parses || strings.Contains(templateText(loaded), `required "`+message+`"`) {
		failure.text += ": " + t.Censor.Quote(message)
	}
	failure.mayPass = parses && (strings.Contains(message, "error calling lookup") || t.ahead.looked && t.ahead.changesObjects())
	return failure
}

// wantsAnAPI reports whether a template fails for want of an API that may come. It tries with all that the templates name.
func (t *trial) wantsAnAPI(loaded *chart.Chart, options chartutil.ReleaseOptions, capabilities *chartutil.Capabilities, values chartutil.Values, failure error) bool {
	if !t.ahead.bringsKinds() && !t.ahead.changesMinor() {
		return false
	}
	for _, api := range namedAPI.FindAllStringSubmatch(templateText(loaded), -1) {
		capabilities.APIVersions = append(capabilities.APIVersions, api[1])
	}
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, values, options, capabilities, true)
	if err == nil {
		_, err = t.execute(loaded, scope)
	}
	return err == nil || err.Error() != failure.Error()
}

func templateText(c *chart.Chart) string {
	var all strings.Builder
	for _, file := range c.Templates {
		all.Write(file.Data)
	}
	for _, subchart := range c.Dependencies() {
		all.WriteString(templateText(subchart))
	}
	return all.String()
}

// lookups notes what the templates ask of the cluster, and hides the Secrets that they get.
type lookups struct {
	trial *trial
	next  http.RoundTripper
}

func (l lookups) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	ahead := &l.trial.ahead
	ahead.looked, ahead.missed = true, ahead.missed || resp.StatusCode == http.StatusNotFound
	if !slices.Contains(strings.Split(req.URL.Path, "/"), "secrets") {
		return resp, nil
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	secrets, _ := manifest.Documents(string(body)) // the template's own read reports a broken answer
	for _, secret := range secrets {
		l.trial.Censor.LearnSecret("Secret", secret)
	}
	l.trial.lookedUp = append(l.trial.lookedUp, secrets...)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
