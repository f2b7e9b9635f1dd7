package apiusage

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/refit-project/refit/internal/kube"
)

// Metrics is what one API server has counted since it started.
type Metrics struct {
	// Started is zero if the server doesn't say.
	Started time.Time
	// Calls has only alpha and beta APIs, as no others are removed.
	Calls map[schema.GroupVersionResource]Calls
}

// Calls are the requests for one resource and its subresources.
type Calls struct {
	// ByVerb counts those that have ended, less dry runs.
	ByVerb map[string]int
	// Watches are open now. A server counts a request, and flags its API as called, only when it ends.
	Watches int
	// RemovedIn is the server's own word on the API's end.
	RemovedIn string
}

const (
	// A large cluster's metrics come to tens of megabytes.
	maxMetricsBytes = 256 << 20
	maxCalledAPIs   = 20_000
)

// ReadMetrics asks the API server that answers.
func ReadMetrics(ctx context.Context, c *kube.Cluster) (Metrics, error) {
	page, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Stream(ctx)
	if err != nil {
		return Metrics{}, err
	}
	defer page.Close()
	return parseMetrics(page, maxMetricsBytes)
}

func parseMetrics(page io.Reader, limit int64) (Metrics, error) {
	bounded := &io.LimitedReader{R: page, N: limit}
	lines := bufio.NewScanner(bounded)
	lines.Buffer(nil, 1<<20)
	m, fromAPIServer := Metrics{Calls: map[schema.GroupVersionResource]Calls{}}, false
	for lines.Scan() {
		line := lines.Text()
		fromAPIServer = fromAPIServer || strings.HasPrefix(line, "apiserver_")
		m.add(line)
		if len(m.Calls) > maxCalledAPIs {
			return Metrics{}, errors.New("the metrics name more APIs than a cluster can have")
		}
	}
	switch {
	case lines.Err() != nil:
		return Metrics{}, lines.Err()
	case bounded.N == 0:
		return Metrics{}, errors.New("the metrics are too large to read")
	case !fromAPIServer:
		return Metrics{}, errors.New("the answer has none of an API server's metrics")
	}
	return m, nil
}

var (
	sampleLine  = regexp.MustCompile(`^(apiserver_request_total|apiserver_longrunning_requests|apiserver_requested_deprecated_apis|process_start_time_seconds)(\{.*\})? (\S+)`)
	sampleLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func (m *Metrics) add(line string) {
	sample := sampleLine.FindStringSubmatch(line)
	if sample == nil {
		return
	}
	name := sample[1]
	value, err := strconv.ParseFloat(sample[3], 64)
	if err != nil || value <= 0 {
		return
	}
	if name == "process_start_time_seconds" {
		m.Started = time.Unix(int64(value), 0)
		return
	}
	labels := map[string]string{}
	for _, label := range sampleLabel.FindAllStringSubmatch(sample[2], -1) {
		labels[label[1]] = label[2]
	}
	resource := schema.GroupVersionResource{Group: labels["group"], Version: labels["version"], Resource: labels["resource"]}
	if resource.Resource == "" || stableVersion.MatchString(resource.Version) {
		return
	}
	calls := m.Calls[resource]
	switch {
	case name == "apiserver_requested_deprecated_apis":
		calls.RemovedIn = labels["removed_release"]
	case name == "apiserver_longrunning_requests" && labels["verb"] == "WATCH":
		calls.Watches += int(value)
	case name == "apiserver_request_total" && labels["dry_run"] == "":
		if calls.ByVerb == nil {
			calls.ByVerb = map[string]int{}
		}
		calls.ByVerb[labels["verb"]] += int(value)
	}
	m.Calls[resource] = calls
}
