package dataloss

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"

	"github.com/refit-project/refit/internal/helm/fence"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube/removedapi"
)

// Inspector reads a release's live objects. It remembers its lists, so it serves one judgement.
type Inspector struct {
	session *session.Session
	// brief is for custom kinds, whose conversion webhook may be down until a rollback has restored it.
	brief    context.Context //nolint:containedctx // Helm's calls take none
	mapper   meta.RESTMapper
	listed   map[listing]dependents
	unlisted map[listing]error
}

type listing struct {
	api       schema.GroupVersionResource
	namespace string
}

// dependents has the names of objects by the UID of their owner.
type dependents map[types.UID][]string

var claimsAPI = corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")

// NewInspector makes no request.
func NewInspector(s *session.Session) *Inspector {
	return &Inspector{session: s, brief: fence.Briefly(s.Ctx), mapper: s.NewMapper(), listed: map[listing]dependents{}, unlisted: map[listing]error{}}
}

// Mapping returns nil for a kind that isn't served.
func (in *Inspector) Mapping(o manifest.Object) (*meta.RESTMapping, error) {
	kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
	mapping, err := in.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	// A call to a deprecated version would have the API server flag it as in use.
	if _, ends := removedapi.Find(o.APIVersion, o.Kind); ends || meta.IsNoMatchError(err) {
		mapping, err = in.mapper.RESTMapping(kind.GroupKind())
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return mapping, err
}

// place gives each object the namespace that Helm puts it in, and leaves out those with no fixed name.
func (in *Inspector) place(objects []manifest.Object) (placed []manifest.Object, _ error) {
	for _, o := range objects {
		mapping, err := in.Mapping(o)
		if err != nil {
			return nil, fmt.Errorf("looking up the kind %s: %w", o.Kind, err)
		}
		o.Namespace = cmp.Or(o.Namespace, in.session.Namespace)
		if mapping != nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
			o.Namespace = ""
		}
		if o.Name != "" {
			placed = append(placed, o)
		}
	}
	return placed, nil
}

// Read returns nil for a placed object that is gone, or on its way out.
func (in *Inspector) Read(o manifest.Object) (*unstructured.Unstructured, error) {
	mapping, err := in.Mapping(o)
	if mapping == nil {
		return nil, err
	}
	ctx := in.session.Ctx
	if in.session.Undoing() && manifest.IsCustomKind(o.GroupKind()) {
		ctx = in.brief
	}
	live, err := in.session.Dynamic.Resource(mapping.Resource).Namespace(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && live.GetDeletionTimestamp() != nil) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", o.Title(), err)
	}
	return live, nil
}

// OtherRelease names the release that has taken an object over from this one, if any.
func (in *Inspector) OtherRelease(live *unstructured.Unstructured) string {
	if owner := manifest.ReleaseOf(live.GetAnnotations()); owner != in.session.Release && strings.Contains(owner, "/") {
		return owner
	}
	return ""
}

// owned names the objects of one API that an object owns.
func (in *Inspector) owned(owner *unstructured.Unstructured, api schema.GroupVersionResource) ([]string, error) {
	key := listing{api, owner.GetNamespace()}
	if in.listed[key] == nil {
		found := dependents{}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return in.session.Metadata.Resource(api).Namespace(key.namespace).List(ctx, options)
		})
		ctx := in.brief
		if api == claimsAPI {
			ctx = in.session.Ctx
		}
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err != nil {
				return err
			}
			for _, ref := range object.GetOwnerReferences() {
				found[ref.UID] = append(found[ref.UID], api.Resource+"/"+object.GetName())
			}
			return nil
		})
		if err != nil && !apierrors.IsNotFound(err) {
			in.unlisted[key] = fmt.Errorf("listing %s: %w", api.GroupResource(), err)
		}
		in.listed[key] = found
	}
	return in.listed[key][owner.GetUID()], in.unlisted[key]
}

// ownedOfAnyKind passes over the APIs that are down or forbidden, except that of claims:
// even a namespace's admin may not list them all.
func (in *Inspector) ownedOfAnyKind(owner *unstructured.Unstructured) (names []string, _ error) {
	apis, err := DeletableAPIs(in.session.Discovery, owner.GetNamespace() != "")
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	for api := range apis {
		if api.Resource == "events" {
			continue
		}
		owned, err := in.owned(owner, api)
		if err != nil && (api == claimsAPI || !outOfReach(err)) {
			return nil, err
		}
		names = slices.Concat(names, owned)
	}
	return names, nil
}

// outOfReach is true for the answer of an API that is forbidden, or down.
func outOfReach(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && (apierrors.IsForbidden(err) || status.Status().Code >= http.StatusInternalServerError)
}

// DeletableAPIs returns the others too if some groups can't be discovered.
func DeletableAPIs(client discovery.DiscoveryInterface, onlyNamespaced bool) (map[schema.GroupVersionResource]struct{}, error) {
	preferred := discovery.ServerPreferredResources
	if onlyNamespaced {
		preferred = discovery.ServerPreferredNamespacedResources
	}
	lists, err := preferred(client)
	apis, parseErr := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	return apis, cmp.Or(parseErr, err)
}
