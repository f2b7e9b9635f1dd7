// Package manifest reads the objects of a rendered chart, as text or as Helm has built them.
package manifest

import (
	"path"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// Object names one document of a manifest.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// Hook lists the events of a hook, and is empty for any other object.
	Hook string
	// Kept is true if Helm never deletes it.
	Kept bool
	// Images are those of a workload's containers, less the init containers.
	Images []string

	// deletePolicy is a hook's.
	deletePolicy string
	Shape        Shape
}

// GroupKind leaves out the version.
func (o Object) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind()
}

// RunsAt is true for a hook of one of the events.
func (o Object) RunsAt(events []release.HookEvent) bool {
	return slices.ContainsFunc(hookWords(o.Hook), func(event string) bool {
		return slices.Contains(events, release.HookEvent(strings.TrimSuffix(event, "-success"))) // Helm 2's name for a test
	})
}

// ReplacesItself is true for a hook whose earlier object Helm deletes, as it does by default.
func (o Object) ReplacesItself() bool {
	return o.deletePolicy == "" || slices.Contains(hookWords(o.deletePolicy), release.HookBeforeHookCreation.String())
}

func hookWords(annotation string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation), ",", " "))
}

// IsCRD is true for a CustomResourceDefinition that a rollback would change.
func (o Object) IsCRD() bool {
	return o.Kind == "CustomResourceDefinition" && strings.HasPrefix(o.APIVersion, "apiextensions.k8s.io/") && o.Hook == ""
}

// NeededToMove is true if an upgrade from its revision, or a rollback to it, must resolve the object's API.
func (o Object) NeededToMove() bool { return o.Hook == "" || strings.Contains(o.Hook, "rollback") }

type document struct {
	metav1.TypeMeta
	Metadata struct {
		Namespace, Name string
		Annotations     struct {
			Hook         string `json:"helm.sh/hook"`
			Policy       string `json:"helm.sh/resource-policy"`
			DeletePolicy string `json:"helm.sh/hook-delete-policy"`
		}
	}
	Spec struct {
		Shape
		Template struct {
			Spec struct{ Containers []struct{ Image string } }
		}
	}
	Items []document
}

func (d document) images() (images []string) {
	for _, container := range d.Spec.Template.Spec.Containers {
		images = append(images, container.Image)
	}
	return images
}

// Objects needs no API server, which may no longer know the kinds.
func Objects(manifest string) (objects []Object) {
	var add func(document)
	add = func(d document) {
		if strings.HasSuffix(d.Kind, "List") && len(d.Items) > 0 {
			for _, item := range d.Items {
				// Helm looks for a hook's annotations only on the list.
				own, list := &item.Metadata.Annotations, d.Metadata.Annotations
				own.Hook, own.DeletePolicy = list.Hook, list.DeletePolicy
				add(item)
			}
		} else if m := d.Metadata; d.Kind != "" {
			objects = append(objects, Object{
				APIVersion: d.APIVersion, Kind: d.Kind, Namespace: m.Namespace, Name: m.Name,
				Hook: m.Annotations.Hook, Kept: m.Annotations.Policy == helmkube.KeepPolicy, deletePolicy: m.Annotations.DeletePolicy, Shape: d.Spec.Shape,
				Images: d.images(),
			})
		}
	}
	// Helm splits at the same places, with a regular expression that takes longer than the parsing.
	for part := range strings.SplitSeq("\n"+strings.TrimSpace(manifest), "\n---") {
		var d document
		_ = yaml.Unmarshal([]byte(strings.TrimSpace(part)), &d) // a field of another shape leaves the others usable
		add(d)
	}
	return objects
}

// ObjectsAndHooks is Objects for all of a revision.
func ObjectsAndHooks(manifest string, hooks []*release.Hook) []Object {
	objects := Objects(manifest)
	for _, hook := range hooks {
		if hook != nil {
			objects = append(objects, Objects(hook.Manifest)...)
		}
	}
	return objects
}

// Title is how messages name a placed object.
func (o Object) Title() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// ID is for an object that has been given its namespace.
func (o Object) ID() ID {
	return ID{Group: o.GroupKind().Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// ID stays the same when an object moves to another version of its API.
type ID struct{ Group, Kind, Namespace, Name string }

// HookEvents returns those around an install, the way back to a revision, or else an upgrade.
func HookEvents(installs, goesBack bool) (pre, post release.HookEvent) {
	if goesBack {
		return release.HookPreRollback, release.HookPostRollback
	}
	if installs {
		return release.HookPreInstall, release.HookPostInstall
	}
	return release.HookPreUpgrade, release.HookPostUpgrade
}

// The kinds that may hold data of their own.
var (
	ClaimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ServiceKind     = schema.GroupKind{Kind: "Service"}
	StatefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	CRDKind         = apiextensionsv1.Kind("CustomResourceDefinition")
)

// IsCustomKind is true for a kind that is not Kubernetes' own.
func IsCustomKind(kind schema.GroupKind) bool {
	return !scheme.Scheme.IsGroupRegistered(kind.Group) && kind.Group != CRDKind.Group && kind.Group != "apiregistration.k8s.io"
}
