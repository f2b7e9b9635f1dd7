package apiusage

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	now     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	widgets = schema.GroupVersionResource{Group: "new.k8s.io", Version: "v1beta1", Resource: "widgets"}
)

func TestWhatTheMetricsSay(t *testing.T) {
	page := strings.ReplaceAll(`# HELP apiserver_request_total Counter of requests
apiserver_longrunning_requests{API,verb="WATCH"} 2
apiserver_request_total{code="200",dry_run="",API,verb="GET"} 1e+06
apiserver_request_total{code="404",dry_run="",API,verb="GET"} 1
apiserver_request_total{code="200",dry_run="All",API,verb="PATCH"} 7
apiserver_request_total{code="200",dry_run="",group="",resource="pods",verb="GET",version="v1"} 7
apiserver_request_total_other{API,verb="PUT"} 7
apiserver_requested_deprecated_apis{API,removed_release="1.50"} 1
process_start_time_seconds 1.7e+09
`, "API", `group="new.k8s.io",resource="widgets",version="v1beta1"`)
	got, err := parseMetrics(strings.NewReader(page), 10_000)
	assert.NoError(t, err)
	assert.Equal(t, Metrics{time.Unix(1.7e9, 0), map[schema.GroupVersionResource]Calls{widgets: {map[string]int{"GET": 1_000_001}, 2, "1.50"}}}, got)
}

func TestMetricsThatTellNothingAreNoPass(t *testing.T) {
	for _, page := range []string{strings.Repeat("apiserver_other 1\n", 100), "<html>Sign in</html>", ""} {
		_, err := parseMetrics(strings.NewReader(page), 1000)
		assert.Error(t, err, "%.30q", page)
	}
}

func TestWhichServedAPIsEnd(t *testing.T) {
	serves := func(apiVersion, kind, resource string) *metav1.APIResourceList {
		return &metav1.APIResourceList{GroupVersion: apiVersion, APIResources: []metav1.APIResource{{Name: resource, Kind: kind}, {Name: resource + "/status", Kind: kind}}}
	}
	served := []*metav1.APIResourceList{
		serves("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "flowschemas"), serves("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "flowschemas"),
		serves("networking.k8s.io/v1", "Ingress", "ingresses"), serves("networking.k8s.io/v1beta1", "ServiceCIDR", "servicecidrs"),
		serves("new.k8s.io/v1beta1", "Widget", "widgets"), serves("example.com/v1beta1", "Gadget", "gadgets"),
	}
	const flows = "flowcontrol.apiserver.k8s.io/v1beta3/flowschemas>v1"
	for end, want := range map[string][]string{
		"v1.31.9": nil,
		"v1.32.0": {flows},
		"1.50":    {flows, "networking.k8s.io/v1beta1/servicecidrs>", "new.k8s.io/v1beta1/widgets>"},
	} {
		var got []string
		for _, api := range ending(served, Metrics{Calls: map[schema.GroupVersionResource]Calls{widgets: {RemovedIn: "1.50"}}}, end) {
			got = append(got, api.Name()+">"+api.Stable)
		}
		assert.Equal(t, want, got, end)
	}
}

func TestTheSuccessorIsTheVersionThatTheServerPrefers(t *testing.T) {
	var served []*metav1.APIResourceList
	for _, version := range []string{"v2", "v1", "v2beta2"} {
		served = append(served, &metav1.APIResourceList{GroupVersion: "autoscaling/" + version, APIResources: []metav1.APIResource{{Name: "horizontalpodautoscalers", Kind: "HorizontalPodAutoscaler"}}})
	}
	assert.Equal(t, "autoscaling/v2", ending(served, Metrics{}, "1.26")[0].StableVersion())
}

func TestWhoHasWrittenAnObject(t *testing.T) {
	type entries = []metav1.ManagedFieldsEntry
	by := func(manager, apiVersion string, at time.Time) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, APIVersion: apiVersion, Time: &metav1.Time{Time: at}}
	}
	applied := func(text string) map[string]string {
		return map[string]string{corev1.LastAppliedConfigAnnotation: text}
	}
	earlier := now.Add(-time.Hour)
	for name, c := range map[string]struct {
		entries     entries
		annotations map[string]string
		want        []Write
	}{
		"a client":             {entries{by("tuner", "old", now), by("other", "new", now)}, nil, []Write{{"tuner", "a", now}}},
		"it has moved on":      {entries{by("tuner", "old", earlier), by("tuner", "new", now)}, nil, nil},
		"it has gone back":     {entries{by("tuner", "old", now), by("tuner", "new", earlier)}, nil, []Write{{"tuner", "a", now}}},
		"the API server":       {entries{by("api-priority-and-fairness-config-producer-v1", "old", now)}, nil, nil},
		"a release":            {entries{by("helm", "old", now)}, map[string]string{"meta.helm.sh/release-name": "a"}, nil},
		"kubectl, said once":   {entries{by(kubectlApply, "old", now)}, applied(`{"apiVersion":"old"}`), []Write{{kubectlApply, "a", now}}},
		"only the annotation":  {nil, applied(`{"apiVersion":"old"}`), []Write{{Manager: kubectlApply, Object: "a"}}},
		"a damaged annotation": {nil, applied(`{`), nil},
	} {
		assert.Equal(t, c.want, writesTo(&metav1.ObjectMeta{Name: "a", ManagedFields: c.entries, Annotations: c.annotations}, "old"), name)
	}
}

func TestWhichUseIsOngoing(t *testing.T) {
	counted := func(verb string, n int, over time.Duration) Use {
		return Use{Calls: Calls{ByVerb: map[string]int{verb: n}}, Counted: over}
	}
	for name, c := range map[string]struct {
		use     Use
		ongoing bool
	}{
		"an open watch":          {Use{Calls: Calls{Watches: 1}}, true},
		"a write last night":     {Use{Writes: []Write{{At: now.Add(-12 * time.Hour)}}}, true},
		"a write last week":      {Use{Writes: []Write{{At: now.Add(-170 * time.Hour)}}}, false},
		"a write with no time":   {Use{Writes: []Write{{}}}, false},
		"a poller":               {counted("GET", 600, 10*time.Hour), true},
		"a few calls":            {counted("PATCH", 5, time.Minute), false},
		"a burst in a long life": {counted("GET", 600, 1000*time.Hour), false},
		"a scanner":              {counted("LIST", 600, 100*time.Hour), false},
		"a list each minute":     {counted("LIST", 600, 10*time.Hour), true},
		"lists at no known rate": {counted("LIST", 600, 0), false},
	} {
		c.use.Now = now
		assert.False(t, c.use.Ongoing(), "%s may be Kubernetes' own while there is no stable version", name)
		c.use.API.Stable = "v1"
		assert.Equal(t, c.ongoing, c.use.Ongoing(), name)
		assert.NotEmpty(t, c.use.Evidence(), name)
	}
}

func TestEvidenceNamesTheLatestWriterFirst(t *testing.T) {
	use := Use{
		Calls:  Calls{ByVerb: map[string]int{"PATCH": 2, "GET": 9}, Watches: 1},
		Writes: []Write{{Manager: "old", Object: "c"}, {"tuner", "b", now}, {"tuner", "a", now.Add(-time.Hour)}},
	}
	assert.Equal(t, []string{
		`Written through it by "tuner" (a, b, last at 2026-03-01T12:00:00Z); "old" (c, at an unknown time).`,
		"Open watches: 1.", "Requests since the API server started: 9 GET, 2 PATCH.",
	}, use.Evidence())
	assert.Empty(t, Use{Calls: Calls{RemovedIn: "1.32"}}.Evidence(), "only dry runs have flagged it")
}
