package apiusage

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/kube"
)

// Write is the trace that a client has left on an object by writing it through an API.
type Write struct {
	// Manager is the name that the client gives itself.
	Manager, Object string
	// At is its last change. It is zero if that is unknown.
	At time.Time
}

const (
	pageSize     = 500
	kubectlApply = "kubectl-client-side-apply"
)

// ReadWrites lists an API's objects through its stable version. With none, it finds nothing.
func ReadWrites(ctx context.Context, c *kube.Cluster, api API) (writes []Write, _ error) {
	if api.Stable == "" || !api.Stored {
		return nil, nil
	}
	objects := c.Metadata.Resource(api.GroupResource().WithVersion(api.Stable))
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := objects.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			writes = append(writes, writesTo(&page.Items[i].ObjectMeta, api.GroupVersion().String())...)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return writes, nil
		}
	}
}

// writesTo returns the clients whose last write to an object was in that apiVersion.
func writesTo(object *metav1.ObjectMeta, apiVersion string) (writes []Write) {
	name, applied := path.Join(object.Namespace, object.Name), lastApplied(object)
	for _, entry := range object.ManagedFields {
		// An update in another version gets an entry of its own, and the old one stays.
		movedOn := slices.ContainsFunc(object.ManagedFields, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.APIVersion != apiVersion && !other.Time.Before(entry.Time)
		})
		if entry.APIVersion != apiVersion || movedOn || isKubernetes(entry.Manager) || isHelm(entry.Manager, object) {
			continue
		}
		write := Write{Manager: entry.Manager, Object: name}
		if entry.Time != nil {
			write.At = entry.Time.Time
		}
		writes = append(writes, write)
	}
	// The annotation outlasts the entries, as in a restore from a backup.
	if applied == apiVersion && len(writes) == 0 {
		writes = append(writes, Write{Manager: kubectlApply, Object: name})
	}
	return writes
}

func lastApplied(object *metav1.ObjectMeta) (apiVersion string) {
	var applied metav1.TypeMeta
	_ = json.Unmarshal([]byte(object.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) // most objects have none
	return applied.APIVersion
}

// isKubernetes is true for the components that are upgraded with the cluster, and for the API server's own bookkeeping.
func isKubernetes(manager string) bool {
	return strings.HasPrefix(manager, "api-priority-and-fairness-") ||
		slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "k3s", "before-first-apply", "ancient-changes"}, manager)
}

// isHelm is true for a release's own writes. Its stored manifest tells more surely what it would write next.
func isHelm(manager string, object *metav1.ObjectMeta) bool {
	return strings.Contains(manager, "helm") && object.Annotations["meta.helm.sh/release-name"] != ""
}
