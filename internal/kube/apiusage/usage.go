// Package apiusage finds out who uses the APIs that a later Kubernetes removes.
// It never calls one of them itself, since that would count as a use.
package apiusage

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/removedapi"
)

// API is a resource that the cluster serves today, in a version that has an end.
type API struct {
	schema.GroupVersionResource
	removedapi.Removal
	// Stable is the version in which the same objects are served for good, if there is one yet.
	Stable string
	// Stored is false for a kind that has no objects, such as a review.
	Stored bool
}

// Name is such as flowcontrol.apiserver.k8s.io/v1beta3/flowschemas.
func (a API) Name() string { return path.Join(a.Group, a.Version, a.Resource) }

// StableVersion is the apiVersion to use instead.
func (a API) StableVersion() string { return path.Join(a.Group, a.Stable) }

// Ending returns the served APIs that the Kubernetes version end lacks.
func Ending(ctx context.Context, c *kube.Cluster, metrics Metrics, end string) ([]API, error) {
	_, served, err := c.Client.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // an aggregated API that is down is not Kubernetes' to remove
		return nil, fmt.Errorf("listing the cluster's APIs: %w", err)
	}
	return ending(served, metrics, end), nil
}

var stableVersion = regexp.MustCompile(`^v\d+$`)

func ending(served []*metav1.APIResourceList, metrics Metrics, end string) (apis []API) {
	stable := map[schema.GroupResource]string{}
	for _, list := range served {
		for _, r := range list.APIResources {
			resource := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind).GroupVersion().WithResource(r.Name)
			removal, known := removedapi.Find(list.GroupVersion, r.Kind)
			if !known { // the server may be newer than refit
				removal.In = metrics.Calls[resource].RemovedIn
			}
			switch {
			case strings.Contains(r.Name, "/"): // a subresource goes with its resource
			case removal.By(end):
				apis = append(apis, API{GroupVersionResource: resource, Removal: removal, Stored: slices.Contains(r.Verbs, "list")})
			case removal.In == "" && stableVersion.MatchString(resource.Version) && stable[resource.GroupResource()] == "": // the preferred one comes first
				stable[resource.GroupResource()] = resource.Version
			}
		}
	}
	for i := range apis {
		apis[i].Stable = stable[apis[i].GroupResource()]
	}
	return apis
}

// CountServers returns how many API servers are up, by the Leases that they renew. It is 0 if they keep none.
func CountServers(ctx context.Context, c *kube.Cluster) (int, error) {
	leases, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "apiserver.kubernetes.io/identity=kube-apiserver"})
	if err != nil {
		return 0, err
	}
	var renewals []time.Time
	for _, lease := range leases.Items {
		if lease.Spec.RenewTime != nil {
			renewals = append(renewals, lease.Spec.RenewTime.Time)
		}
	}
	if len(renewals) == 0 {
		return 0, nil
	}
	// A server renews every ten seconds, and its Lease outlasts it by an hour.
	newest := slices.MaxFunc(renewals, time.Time.Compare)
	return len(slices.DeleteFunc(renewals, func(at time.Time) bool { return newest.Sub(at) > time.Minute })), nil
}
