package rehearsal

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/review"
	"github.com/refit-project/refit/spec"
)

// sides returns the objects of the deployed revision and of the next. Absent are those that the dry runs didn't find.
func (t *trial) sides(absent []planned) (before, after manifestObjects) {
	before, after = contents(t.parsed.stored, t.spec.Namespace), contents(t.parsed.next, t.spec.Namespace)
	if t.UpToDate && !t.spec.GoesBack() && len(t.history) == len(t.stored) { // what differs is random, and won't be written
		after = maps.Clone(before)
	}
	for id, o := range contents(absent, t.spec.Namespace) {
		if !manifest.CleansUp(o) {
			delete(before, id)
		}
	}
	t.noteDrift(before, after)
	maps.DeleteFunc(before, func(id manifest.ID, o *unstructured.Unstructured) bool { return after[id] == nil && t.ships(o) })
	t.noteAppliedCRDs(before, after)
	return before, after
}

// ships is true for a CRD that the chart has in a crds folder, and that stays if the templates drop it.
func (t *trial) ships(o *unstructured.Unstructured) bool {
	return crds.Has(manifest.Object{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: o.GetName()}, t.CRDs)
}

// noteAppliedCRDs makes the CRDs that refit applies from a crds folder count as added or changed.
func (t *trial) noteAppliedCRDs(before, after manifestObjects) {
	for _, crd := range t.CRDs {
		id := manifest.ID{Group: manifest.CRDKind.Group, Kind: manifest.CRDKind.Kind, Name: crd.Name}
		if t.spec.CRDs != spec.CRDsApply || !crd.Missing && !crd.Differs || after[id] != nil {
			continue
		}
		after[id] = crd.Manifest
		if crd.Differs {
			before[id], after[id] = crd.Sides()
		}
	}
}

// hideInName spares the release's name, which is shown anyway, and is often among the values too.
func (t *trial) hideInName(name string) string {
	if rest, ok := strings.CutPrefix(name, t.spec.Name); ok {
		return t.spec.Name + t.Censor.Hide(rest)
	}
	return t.Censor.Hide(name)
}

// noteDrift changes before so that what the upgrade will put back counts as added or changed.
// It spares the objects that count as that already.
func (t *trial) noteDrift(before, after manifestObjects) {
	var same strings.Builder
	for id, o := range before {
		if reflect.DeepEqual(o, after[id]) && !t.isDeprecated(o) {
			_ = json.NewEncoder(&same).Encode(o.Object) // it was decoded from JSON
		}
	}
	// Whoever plans may not have the rights to find it all, and the step looks again.
	missing, changed, _ := t.Drift(same.String())
	for _, r := range slices.Concat(missing, changed) {
		id := manifest.ObjectOf(r).ID()
		if id.Namespace == t.Namespace {
			id.Namespace = ""
		}
		switch {
		case after[id] == nil:
		case missing.Contains(r):
			delete(before, id)
		default:
			before[id] = &unstructured.Unstructured{}
		}
	}
}

type manifestObjects = review.Objects

// contents has objects by their ID. The release's own namespace counts as none.
func contents(all []planned, namespace string) manifestObjects {
	objects := manifestObjects{}
	for _, shared := range all {
		o := shared.Unstructured
		if metadata, ok := o.Object["metadata"].(map[string]any); ok && o.GetNamespace() == namespace {
			o = &unstructured.Unstructured{Object: maps.Clone(o.Object)}
			o.Object["metadata"] = maps.Clone(metadata)
			o.SetNamespace("")
		}
		objects[manifest.ID{Group: o.GroupVersionKind().Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}] = o
	}
	return objects
}

// learnSecrets doesn't name what it learns after the Secret, whose own name may hold it.
func (t *trial) learnSecrets(objects []planned) {
	for _, o := range objects {
		if o.GetKind() == "Secret" {
			t.Censor.LearnSecret("Secret", o.Unstructured)
		}
	}
}
