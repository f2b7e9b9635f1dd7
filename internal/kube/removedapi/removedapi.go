// Package removedapi knows which Kubernetes version stops serving which API.
package removedapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/refit-project/refit/internal/base/version"
)

// Removal is the end of one kind in one API version.
type Removal struct {
	// In is the first Kubernetes version without it, such as 1.25.
	In string
	// Successor is the apiVersion to use instead, if there is a stable one.
	Successor string
}

// Find returns the removal of a kind, past or scheduled.
func Find(apiVersion, kind string) (Removal, bool) {
	for _, row := range past {
		if row.apiVersion == apiVersion && (row.kinds == "" || slices.Contains(strings.Fields(row.kinds), kind)) {
			return Removal{row.in, row.successor}, true
		}
	}
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	object, _ := scheme.Scheme.New(gvk) // nil for a custom kind
	scheduled, ok := object.(interface{ APILifecycleRemoved() (major, minor int) })
	if !ok {
		return Removal{}, false
	}
	major, minor := scheduled.APILifecycleRemoved()
	r := Removal{In: fmt.Sprintf("%d.%d", major, minor)}
	gvk.Version = "v1"
	if scheme.Scheme.Recognizes(gvk) {
		r.Successor = gvk.GroupVersion().String()
	}
	return r, true
}

// By reports whether that Kubernetes version lacks the API. An unknown version doesn't.
func (r Removal) By(kubernetes string) bool {
	v, err := version.Parse(kubernetes)
	if err != nil {
		return false
	}
	relation, err := version.Compare(v.Minor()+".0", r.In)
	return err == nil && relation != version.Behind
}

// DeprecatedIn reports whether a server of that version flags calls to the API, as it does for the last three minors.
func (r Removal) DeprecatedIn(kubernetes string) bool {
	v, err := version.Parse(kubernetes)
	return err == nil && r.By(fmt.Sprint("1.", v.MinorNumber()+3))
}

// ServedBy returns the version whose APIs a server has: the one that it emulates, or else its own.
func ServedBy(server kubeversion.Info) string {
	own, _ := version.Parse(server.GitVersion)
	minor := "1." + strings.TrimSuffix(cmp.Or(server.EmulationMinor, server.Minor), "+")
	if emulated, err := version.Parse(minor); err == nil && emulated.MinorNumber() < own.MinorNumber() {
		return minor
	}
	return server.GitVersion
}

// past follows Kubernetes' Deprecated API Migration Guide, since client-go drops
// old types. A row without kinds covers the whole API version, and the first match wins.
var past = []struct{ in, apiVersion, kinds, successor string }{
	{"1.16", "apps/v1beta1", "", "apps/v1"},
	{"1.16", "apps/v1beta2", "", "apps/v1"},
	{"1.16", "extensions/v1beta1", "DaemonSet Deployment ReplicaSet", "apps/v1"},
	{"1.16", "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"},
	{"1.16", "extensions/v1beta1", "PodSecurityPolicy", ""},

	{"1.22", "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1"},
	{"1.22", "apiextensions.k8s.io/v1beta1", "", "apiextensions.k8s.io/v1"},
	{"1.22", "apiregistration.k8s.io/v1beta1", "", "apiregistration.k8s.io/v1"},
	{"1.22", "certificates.k8s.io/v1beta1", "CertificateSigningRequest", "certificates.k8s.io/v1"},
	{"1.22", "coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1"},
	{"1.22", "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"},
	{"1.22", "networking.k8s.io/v1beta1", "Ingress IngressClass", "networking.k8s.io/v1"},
	{"1.22", "rbac.authorization.k8s.io/v1beta1", "", "rbac.authorization.k8s.io/v1"},
	{"1.22", "scheduling.k8s.io/v1beta1", "PriorityClass", "scheduling.k8s.io/v1"},
	{"1.22", "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "storage.k8s.io/v1"},

	{"1.25", "autoscaling/v2beta1", "", "autoscaling/v2"},
	{"1.25", "batch/v1beta1", "CronJob", "batch/v1"},
	{"1.25", "discovery.k8s.io/v1beta1", "EndpointSlice", "discovery.k8s.io/v1"},
	{"1.25", "events.k8s.io/v1beta1", "Event", "events.k8s.io/v1"},
	{"1.25", "node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1"},
	{"1.25", "policy/v1beta1", "PodDisruptionBudget", "policy/v1"},
	{"1.25", "policy/v1beta1", "PodSecurityPolicy", ""},

	{"1.26", "autoscaling/v2beta2", "", "autoscaling/v2"},
	{"1.26", "flowcontrol.apiserver.k8s.io/v1beta1", "", "flowcontrol.apiserver.k8s.io/v1"},
	{"1.27", "storage.k8s.io/v1beta1", "CSIStorageCapacity", "storage.k8s.io/v1"},
	{"1.29", "flowcontrol.apiserver.k8s.io/v1beta2", "", "flowcontrol.apiserver.k8s.io/v1"},
	{"1.32", "flowcontrol.apiserver.k8s.io/v1beta3", "", "flowcontrol.apiserver.k8s.io/v1"},

	// The guide leaves out alpha APIs. Each goes at its own date, or with the release of k8s.io/api that drops it if that is sooner.
	{"1.29", "networking.k8s.io/v1alpha1", "ClusterCIDR", ""},
	{"1.31", "resource.k8s.io/v1alpha2", "", ""},
	{"1.32", "coordination.k8s.io/v1alpha1", "", ""},
	{"1.32", "resource.k8s.io/v1alpha3", "PodSchedulingContext", ""},
	{"1.33", "networking.k8s.io/v1alpha1", "IPAddress ServiceCIDR", "networking.k8s.io/v1"},
	{"1.34", "resource.k8s.io/v1alpha3", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", "resource.k8s.io/v1"},
	{"1.35", "certificates.k8s.io/v1alpha1", "PodCertificateRequest", ""},
	{"1.35", "storagemigration.k8s.io/v1alpha1", "", ""},
	{"1.36", "scheduling.k8s.io/v1alpha1", "Workload", ""},
	{"1.37", "scheduling.k8s.io/v1alpha2", "", ""},
}
