// Package review says how a release's objects change, for a person who must approve that. It hides
// secrets and leaves other values readable. It does no I/O.
package review

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/spec"
)

// maxFields bounds what is kept of one object.
const maxFields = 500

// Objects are those of one side. An empty one stands for an object that was changed in the cluster.
type Objects map[manifest.ID]*unstructured.Unstructured

// Review compares the two sides of one release.
type Review struct {
	Secrets *Secrets
	// Fields asks for each changed field.
	Fields bool
	// Again is a second render of the new side, if there is one.
	Again Objects
	// Versions are those of the new chart and its app.
	Versions []string
}

// Changes lists the objects that differ.
func (r Review) Changes(before, after Objects) *spec.ObjectChanges {
	changes := &spec.ObjectChanges{Added: []spec.ObjectName{}, Changed: []spec.ObjectName{}, Removed: []spec.ObjectName{}}
	var added, changed []spec.ObjectDetail
	for _, id := range inOrder(after) {
		if old, o := before[id], after[id]; old == nil {
			added, changes.Added = append(added, r.detail(id, nil, o)), append(changes.Added, r.nameOf(o))
		} else if !reflect.DeepEqual(old, o) {
			changed, changes.Changed = append(changed, r.detail(id, old, o)), append(changes.Changed, r.nameOf(o))
		}
	}
	for _, id := range inOrder(before) {
		if after[id] == nil && !manifest.IsKept(before[id]) {
			changes.Removed = append(changes.Removed, r.nameOf(before[id]))
		}
	}
	changes.Details = slices.Concat(added, changed)
	return changes
}

// Hook describes one that will run. Old is nil if the deployed revision has none of its name.
func (r Review) Hook(id manifest.ID, old, hook *unstructured.Unstructured, events []string) spec.PlannedHook {
	planned := spec.PlannedHook{ObjectDetail: r.detail(id, old, hook), Events: events}
	planned.Highlights, planned.Restarts = nil, false
	for _, d := range differences(nil, hook.Object) {
		if !isImage(d) {
			continue
		}
		if image := r.Secrets.show(hook, d, nil).New; !slices.Contains(planned.Images, image) {
			planned.Images = append(planned.Images, image)
		}
	}
	return planned
}

func inOrder(objects Objects) (ids []manifest.ID) {
	for id := range objects {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b manifest.ID) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
	return ids
}

func (r Review) nameOf(o *unstructured.Unstructured) spec.ObjectName {
	return spec.ObjectName{
		APIVersion: o.GetAPIVersion(), Kind: o.GetKind(),
		Namespace: r.Secrets.hideInName(o.GetNamespace()), Name: r.Secrets.hideInName(cmp.Or(o.GetName(), o.GetGenerateName())),
	}
}

func (r Review) detail(id manifest.ID, old, o *unstructured.Unstructured) spec.ObjectDetail {
	detail := spec.ObjectDetail{ObjectName: r.nameOf(o), Added: old == nil, Drifted: old != nil && len(old.Object) == 0}
	if detail.Drifted {
		return detail
	}
	if old == nil { // its name is shown anyway
		old = &unstructured.Unstructured{}
		old.SetGroupVersionKind(o.GroupVersionKind())
		old.SetNamespace(o.GetNamespace())
		old.SetName(o.GetName())
	}
	all := differences(old.Object, o.Object)
	if !detail.Added {
		detail.VersionLabelsOnly = len(all) > 0 && !slices.ContainsFunc(all, func(d difference) bool { return !r.isVersionLabel(d) })
		detail.Restarts = rollsItsPods(o) && slices.ContainsFunc(all, func(d difference) bool { return strings.HasPrefix(d.path, "spec.template.") })
	}
	random := map[string]any{}
	if again := r.Again[id]; again != nil {
		for _, d := range differences(again.Object, o.Object) {
			random[d.path] = d.old
		}
	}
	for _, d := range all {
		if !isCRD(o) && len(detail.Highlights) < maxFields && (isImage(d) || replicasPath.MatchString(d.path) || !detail.Added && resourcesPath.MatchString(d.path)) {
			detail.Highlights = append(detail.Highlights, r.Secrets.show(o, d, random[d.path]))
		}
	}
	if r.Fields {
		if isCRD(o) {
			all = proseLast(all)
		}
		for _, d := range all[:min(len(all), maxFields)] {
			detail.Fields = append(detail.Fields, r.Secrets.show(o, d, random[d.path]))
		}
		detail.MoreFields = len(all) - len(detail.Fields)
	}
	return detail
}

var (
	// A custom resource may have its image in parts.
	imagePath     = regexp.MustCompile(`^spec\.(.*\.)?(image|imageName|image\.(registry|repository|name|tag|digest))$`)
	replicasPath  = regexp.MustCompile(`^spec\.(.*\.)?(replicas|(min|max)Replica(s|Count))$`)
	resourcesPath = regexp.MustCompile(`^spec\.(.*\.)?resources\.(requests|limits)\b`)
	versionLabels = strings.Fields("helm.sh/chart app.kubernetes.io/version app.kubernetes.io/chart chart chart-version chartVersion app-version appVersion")
)

func isImage(d difference) bool { return imagePath.MatchString(d.path) }

func isCRD(o *unstructured.Unstructured) bool {
	return o.GroupVersionKind().GroupKind() == manifest.CRDKind
}

// isVersionLabel is false for one that comes or goes. A label named version may steer traffic, so it must have the chart's.
func (r Review) isVersionLabel(d difference) bool {
	n := len(d.names)
	if n < 3 || d.names[n-3] != "metadata" || d.names[n-2] != "labels" || d.old == nil || d.new == nil {
		return false
	}
	return slices.Contains(versionLabels, d.names[n-1]) || d.names[n-1] == "version" && slices.Contains(r.Versions, plain(d.new))
}

// rollsItsPods is true if a change of an object's pod template replaces the pods that it has.
func rollsItsPods(o *unstructured.Unstructured) bool {
	strategy, _, _ := unstructured.NestedString(o.Object, "spec", "updateStrategy", "type")
	return len(manifest.MapsAt(o.Object, "spec", "template", "spec", "containers")) > 0 && strategy != "OnDelete" &&
		!slices.Contains([]string{"Job", "ReplicaSet", "ReplicationController"}, o.GetKind())
}

// proseLast keeps a schema's descriptions from crowding out its rules.
func proseLast(all []difference) []difference {
	var rules, prose []difference
	for _, d := range all {
		if strings.HasSuffix(d.path, ".description") {
			prose = append(prose, d)
		} else {
			rules = append(rules, d)
		}
	}
	return append(rules, prose...)
}
