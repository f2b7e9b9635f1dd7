package rehearsal

import (
	"cmp"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
)

// planned is an object as a rehearsed release has it.
type planned struct {
	*unstructured.Unstructured
	// release is NAMESPACE/NAME, and namespace is the object's if its kind has one.
	release, namespace string
	// hook is nil for any other object.
	hook *release.Hook
	// turn is when Helm first writes it.
	turn turn
	// unowned is true for what comes with a release without being part of it: its namespace, and its crds folder.
	unowned bool
	// changes is true if the upgrade adds, changes or deletes it, and dropped if it deletes it.
	changes, dropped bool
}

type turn int

const (
	beforeManifest turn = iota - 1
	withManifest
	afterManifest
	inTest
)

func (o planned) isCRD() bool {
	return o.GroupVersionKind().GroupKind() == manifest.CRDKind
}

func (o planned) isCustom() bool {
	return manifest.IsCustomKind(o.GroupVersionKind().GroupKind())
}

// isOwned is true if the release owns the object after its upgrade.
func (o planned) isOwned() bool { return o.hook == nil && !o.unowned && !o.dropped }

func (o planned) sameAs(other planned) bool {
	return o.GroupVersionKind().GroupKind() == other.GroupVersionKind().GroupKind() && o.namespace == other.namespace && o.GetName() == other.GetName()
}

// last finds the newest word on an object.
func last(objects []planned, r *resource.Info) (planned, bool) {
	for _, o := range slices.Backward(objects) {
		if o.GetName() == r.Name && o.GroupVersionKind().GroupKind() == r.Mapping.GroupVersionKind.GroupKind() && (!r.Namespaced() || o.namespace == r.Namespace) {
			return o, true
		}
	}
	return planned{}, false
}

// transition returns the objects after an upgrade, and those that it deletes.
func transition(before, after []planned) (all []planned) {
	for _, old := range before {
		if !slices.ContainsFunc(after, old.sameAs) && !manifest.IsKept(old.Unstructured) {
			old.changes, old.dropped = true, true
			all = append(all, old)
		}
	}
	for _, o := range after {
		i := slices.IndexFunc(before, o.sameAs)
		o.changes = i < 0 || !reflect.DeepEqual(before[i].Object, o.Object)
		all = append(all, o)
	}
	return all
}

func (t *trial) plan(o *unstructured.Unstructured) planned {
	return planned{Unstructured: o, release: t.Release, turn: withManifest, namespace: cmp.Or(o.GetNamespace(), t.spec.Namespace)}
}

// manifests has a release's objects, parsed once. Later releases read them too, so nothing may change them.
type manifests struct {
	// stored is deployed today, old is just before the step, and next is what the chart renders to.
	stored, old, next []planned
	// hooks are those that the step runs.
	hooks []planned
	// again is a second render of next and hooks, for a diff.
	again []planned
	// target is the revision that next and hooks are of.
	target *release.Release
	// broken is true if next or hooks has something that is not an object.
	broken bool
}

func (t *trial) parse(deployed records.Revision, next *release.Release) (m manifests) {
	m.stored, _ = t.plannedIn(deployed.ManifestOrNone())
	m.old, m.target = m.stored, next
	if t.previous.Release != deployed.Release {
		m.old, _ = t.plannedIn(t.previous.ManifestOrNone())
	}
	var err, hooksErr error
	m.next, err = t.plannedIn(next.Manifest)
	m.hooks, hooksErr = t.plannedHooks(next)
	m.broken = err != nil || hooksErr != nil
	return m
}

// planObjects notes what the next revision brings.
func (t *trial) planObjects() {
	if t.parsed.broken { // the parser's words may quote a secret
		t.Refused = append(t.Refused, "the chart renders to something that is not a Kubernetes object")
		return
	}
	moved := func(o planned) bool { return o.dropped && t.ships(o.Unstructured) }
	t.ahead.own = slices.Concat(slices.DeleteFunc(transition(t.parsed.old, t.parsed.next), moved), t.parsed.hooks)
	if !t.upgrades {
		t.ahead.own = append(t.ahead.own, t.createdNamespace())
	}
}

func (t *trial) plannedIn(rendered string) (objects []planned, err error) {
	found, err := manifest.Documents(rendered)
	for _, o := range found {
		objects = append(objects, t.plan(o))
	}
	return objects, err
}

// plannedHooks returns those that the step runs.
func (t *trial) plannedHooks(next *release.Release) (hooks []planned, _ error) {
	pre, post := manifest.HookEvents(!t.upgrades, t.spec.GoesBack())
	for _, hook := range next.Hooks {
		var first turn
		switch {
		case slices.Contains(hook.Events, pre):
			first = beforeManifest
		case slices.Contains(hook.Events, post):
			first = afterManifest
		case slices.Contains(hook.Events, release.HookTest) && t.spec.Test:
			first = inTest
		default:
			continue
		}
		objects, err := t.plannedIn(hook.Manifest)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			o.hook, o.turn, o.changes = hook, first, true
			hooks = append(hooks, o)
		}
	}
	return hooks, nil
}

// createdNamespace is the one that an install makes if it is missing.
func (t *trial) createdNamespace() planned {
	o := t.plan(&unstructured.Unstructured{})
	o.SetAPIVersion("v1")
	o.SetKind("Namespace")
	o.SetName(t.spec.Namespace)
	o.unowned = true
	return o
}
