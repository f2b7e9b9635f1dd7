package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/refit-project/refit/internal/kube/apiusage"
	"github.com/refit-project/refit/spec"
)

const (
	metricsObject = "the API server's metrics"
	searchAudit   = "k8s.io/removed-release in the audit log"
	// A server that is younger than this may not have met a client that calls once an hour.
	countedLongEnough = time.Hour
)

// removedAPICalls looks for clients of the APIs that are gone by the version end.
// It needs only c.Cluster and c.served. With c.movers, it names the step that removes each.
func (c *checker) removedAPICalls(ctx context.Context, end string) {
	if c.outage != nil || c.served == "" || minor(end) == minor(c.served) {
		return
	}
	metrics, metricsErr := apiusage.ReadMetrics(ctx, c.Cluster)
	var apis []apiusage.API
	c.read(ctx, "the cluster's APIs", func() (err error) {
		apis, err = apiusage.Ending(ctx, c.Cluster, metrics, end)
		return err
	})
	if len(apis) == 0 {
		return
	}
	use := apiusage.Use{Now: time.Now()}
	if !metrics.Started.IsZero() {
		use.Counted = use.Now.Sub(metrics.Started)
	}
	for _, api := range apis {
		use.API, use.Calls, use.Writes = api, metrics.Calls[api.GroupVersionResource], c.apiWrites(ctx, api)
		c.judgeAPIUse(use)
	}
	if metricsErr != nil {
		c.report(spec.FindingAPICallsNotChecked, metricsObject, "Grant get on the non-resource URL /metrics, or look for "+searchAudit+".",
			"It is unknown whether anything still calls an API that %s removes: %v", minor(end), metricsErr)
		return
	}
	servers, _ := apiusage.CountServers(ctx, c.Cluster) // with none counted, the warning says so
	if gaps := unseenCalls(servers, metrics.Started, use.Now); len(gaps) > 0 {
		c.report(spec.FindingAPICallsNotChecked, metricsObject, "To see every call, look for "+searchAudit+".",
			"Calls to APIs that are gone by %s may have been missed. %s", minor(end), strings.Join(gaps, " "))
	}
}

func (c *checker) apiWrites(ctx context.Context, api apiusage.API) (writes []apiusage.Write) {
	c.read(ctx, "API "+api.Name(), func() (err error) {
		if writes, err = apiusage.ReadWrites(ctx, c.Cluster, api); !apierrors.IsForbidden(err) {
			return err
		}
		c.report(spec.FindingAPICallsNotChecked, "API "+api.Name(), "Grant list on "+api.GroupResource().String()+".",
			"It is unknown who has written through it: these credentials may not list its objects.")
		return nil
	})
	return writes
}

func (c *checker) judgeAPIUse(use apiusage.Use) {
	evidence := use.Evidence()
	if len(evidence) == 0 {
		return
	}
	api, object := use.API, "API "+use.API.Name()
	removal := api.In + " removes it"
	mover := c.stepThatRemoves(api)
	if mover != "" {
		removal += ", in step " + mover
	}
	find := ""
	if use.Calls.Watches > 0 || len(use.Calls.ByVerb) > 0 {
		find = " To find out who made a request, look for " + searchAudit + "."
	}
	said := strings.Join(evidence, " ")
	switch helm := c.helmBeforeRecheck(mover); {
	case helm != "" && use.OnlyWatched():
		c.warn(spec.FindingRemovedAPICalled, object,
			fmt.Sprintf("Move its clients to %s, unless step %s or one before it does. The run looks again before step %s, and stops there if it is still in use.%s", api.StableVersion(), helm, mover, find),
			"It is in use, and %s. %s", removal, said)
	case use.Ongoing():
		c.report(spec.FindingRemovedAPICalled, object,
			fmt.Sprintf("Move its clients and manifests to %s.%s If that is done, or an earlier step does it, add: %s", api.StableVersion(), find, waiverLine(spec.FindingRemovedAPICalled, object)),
			"It is in use, and %s. %s", removal, said)
	case api.Stable == "":
		c.warn(spec.FindingRemovedAPICalled, object, "Check that none of your own clients needs it."+find,
			"It has been used, and %s. It has no stable version here yet, so the callers may be Kubernetes' own. %s", removal, said)
	default:
		c.warn(spec.FindingRemovedAPICalled, object, fmt.Sprintf("Stored objects are safe. Move any client or manifest that you still use to %s.%s", api.StableVersion(), find),
			"It has been used, and %s. Nothing shows that this goes on. %s", removal, said)
	}
}

// stepThatRemoves is the first that takes the control plane to a version without the API, if that is known.
func (c *checker) stepThatRemoves(api apiusage.API) string {
	for _, step := range c.Upgrade.Steps {
		if slices.Contains(c.movers, step.Name) && api.By(versionAimedAt(c.Upgrade, step)) {
			return step.Name
		}
	}
	return ""
}

// unseenCalls says what one server's counts can't show.
func unseenCalls(servers int, started, now time.Time) (gaps []string) {
	switch {
	case servers == 0:
		gaps = append(gaps, "refit has read the counts of one API server, and can't tell from the Leases in kube-system whether there are others.")
	case servers > 1:
		gaps = append(gaps, fmt.Sprintf("refit has read the counts of only one of the %d API servers.", servers))
	}
	if now.Sub(started) < countedLongEnough {
		gaps = append(gaps, "The API server started less than an hour ago, and knows of no call before that.")
	}
	return gaps
}
