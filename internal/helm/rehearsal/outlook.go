package rehearsal

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube/removedapi"
)

// outlook is what will or may happen between today and the moment when Helm writes an object.
type outlook struct {
	Earlier
	// today is the control plane's version, and served the one whose APIs it has.
	today, served string
	// before is in place when the release is rendered, and own comes with it.
	before, own []planned
	// looked is true if a template has looked something up, and missed if that wasn't there.
	looked, missed bool
}

type outcome int

const (
	willPass outcome = iota
	mayFail
	willFail
)

var (
	writesObjects  = regexp.MustCompile(`\b(kubectl|helm|helmfile|oc)\b`)
	clearsAnObject = regexp.MustCompile(`\b(delete|replace|annotate|uninstall)\b`)
	wordBreak      = regexp.MustCompile(`[^\w.-]+`)
	notFound       = regexp.MustCompile(`([\w.]*) ?"([^"]+)" not found`)
)

// judge says what a rejection of today means at the step. Any step may add what is missing. But only
// one that says so is taken to remove what is in the way, or every file with Terraform in it would go unchecked.
func (ahead outlook) judge(o planned, rejected rejection) outcome {
	var unsure bool
	switch rejected.cause {
	case accepted:
		return willPass
	case noAnswer, untried:
		return mayFail
	case forbidden:
		unsure = ahead.Opaque || changesAny(ahead.before, func(b planned) bool { return b.GroupVersionKind().Group == "rbac.authorization.k8s.io" })
	case removed:
		removal, _ := removedapi.Find(o.GetAPIVersion(), o.GetKind())
		unsure = slices.ContainsFunc(ahead.Versions, func(v string) bool { return !ahead.lacks(removal, v) })
	case unserved:
		// Helm resolves a manifest's kinds before it writes anything, and a hook's when its turn comes.
		if api := path.Join(o.GetAPIVersion(), o.GetKind()); slices.Contains(definedBy(ahead.before), api) || o.hook != nil && slices.Contains(definedBy(ahead.own), api) {
			return willPass
		}
		unsure = ahead.bringsKinds() || o.hook != nil && ahead.runsHook(o) || ahead.changesMinor() && (!o.isCustom() || strings.HasSuffix(o.GroupVersionKind().Group, ".k8s.io"))
	case missing:
		if ahead.bringsMissing(rejected.said, o) {
			return willPass
		}
		unsure = ahead.bringsKinds() || ahead.runsHook(o) || byGatekeeper.MatchString(rejected.said) && ahead.admissionChanges(o, rejected.said)
	case foreign:
		unsure = ahead.mayClearTheWay()
	case conflict:
		unsure = ahead.mayClearTheWay() || ahead.hookDeletes(o) || o.isCRD() && (ahead.bringsKinds() || ahead.runsHook(o) || changesAny(ahead.before, o.sameAs))
	case denied:
		unsure = writesObjects.MatchString(ahead.Commands) || ahead.admissionChanges(o, rejected.said)
	case unsupported:
		unsure = ahead.changesMinor()
	case invalid:
	}
	if unsure || rejected.cause.mayDependOnCRD() && ahead.mayRedefine(o) || rejected.cause.isValidation() && ahead.missed && ahead.changesObjects() {
		return mayFail
	}
	return willFail
}

// lacks takes an emulation to last for as long as the control plane's version does.
func (ahead outlook) lacks(api removedapi.Removal, kubernetes string) bool {
	if kubernetes == ahead.today {
		kubernetes = ahead.served
	}
	return api.By(kubernetes)
}

// mayRedefine is true for a custom resource whose CRD may have changed by the time that Helm writes it.
func (ahead outlook) mayRedefine(o planned) bool {
	definesIt := func(crd planned) bool {
		return crd.isCRD() && strings.HasSuffix(crd.GetName(), "."+o.GroupVersionKind().Group)
	}
	return o.isCustom() && (ahead.Opaque || slices.ContainsFunc(ahead.podsBefore(o), ahead.mayWriteCRDs) || changesAny(slices.Concat(ahead.before, ahead.own), definesIt))
}

func (ahead outlook) changesMinor() bool {
	today, _ := version.Parse(ahead.today)
	return slices.ContainsFunc(ahead.Versions, func(text string) bool {
		v, _ := version.Parse(text)
		return v.Minor() != today.Minor()
	})
}

func (ahead outlook) changesObjects() bool { return ahead.Opaque || len(ahead.before) > 0 }

// bringsKinds is true if kinds may come that no manifest shows: an operator may register its own.
func (ahead outlook) bringsKinds() bool {
	return ahead.Opaque || slices.ContainsFunc(ahead.before, func(o planned) bool {
		return o.GetKind() == "ClusterRoleBinding" || o.GetKind() == "APIService" || o.isCustom()
	})
}

func (ahead outlook) mayClearTheWay() bool {
	return writesObjects.MatchString(ahead.Commands) && clearsAnObject.MatchString(ahead.Commands)
}

// changesAny reports whether one of the objects matches, and is changed.
func changesAny(objects []planned, match func(planned) bool) bool {
	return slices.ContainsFunc(objects, func(o planned) bool { return o.changes && match(o) })
}

// admissionChanges is true if the file changes whoever has denied o, or frees what o needs.
func (ahead outlook) admissionChanges(o planned, reason string) bool {
	if ahead.isNamedIn(reason, o, func(other planned) bool {
		return other.isCustom() || other.GetKind() == "ResourceQuota" || other.GroupVersionKind().Group == "admissionregistration.k8s.io"
	}) {
		return true
	}
	return o.hook != nil && strings.Contains(reason, "exceeded quota") || // its old object still counts
		changesAny(slices.Concat(ahead.before, ahead.own), func(other planned) bool {
			return other.GetKind() == "LimitRange" && other.namespace == o.namespace || other.GetKind() == "Namespace" && other.GetName() == o.namespace
		}) ||
		slices.ContainsFunc(ahead.before, func(other planned) bool { return other.dropped && other.GetKind() == o.GetKind() })
}

// bringsMissing reports whether the file has what a reason says is missing.
func (ahead outlook) bringsMissing(reason string, o planned) bool {
	found := notFound.FindStringSubmatch(reason)
	if found == nil { // a priority class has no quotes, and a webhook has its own words
		return ahead.isNamedIn(reason, o, func(other planned) bool { return !other.dropped })
	}
	// Other words don't tell the kind: a binding's missing role is reported as a binding.
	kind := map[string]string{"namespace": "Namespace", "serviceaccount": "ServiceAccount"}[strings.TrimSuffix(strings.ToLower(found[1]), "s")]
	return slices.ContainsFunc(slices.Concat(ahead.before, ahead.own), func(other planned) bool {
		return !other.dropped && !other.sameAs(o) && other.GetName() == path.Base(found[2]) && (kind == "" || other.GetKind() == kind)
	})
}

// isNamedIn reports whether a reason names another object that the file brings, or one of its webhooks.
func (ahead outlook) isNamedIn(reason string, o planned, match func(planned) bool) bool {
	words := wordBreak.Split(reason, -1)
	return slices.ContainsFunc(slices.Concat(ahead.before, ahead.own), func(other planned) bool {
		if other.sameAs(o) || !match(other) {
			return false
		}
		return other.GetName() != "" && slices.Contains(words, other.GetName()) || slices.ContainsFunc(manifest.MapsAt(other.Object, "webhooks"), func(hook map[string]any) bool {
			name, _ := hook["name"].(string)
			return name != "" && slices.Contains(words, name)
		})
	})
}

// apis turns today's APIs, as GROUP/VERSION and GROUP/VERSION/KIND, into those at the step.
func (ahead outlook) apis(today []string, kubernetes string) []string {
	lost := map[string]bool{}
	kept := slices.DeleteFunc(slices.Clone(today), func(api string) bool {
		removal, ok := removedapi.Find(path.Dir(api), path.Base(api))
		gone := ok && ahead.lacks(removal, kubernetes) && !ahead.lacks(removal, ahead.today)
		lost[path.Dir(api)] = lost[path.Dir(api)] || gone
		return gone
	})
	for _, api := range kept {
		delete(lost, path.Dir(api))
	}
	return append(slices.DeleteFunc(kept, func(api string) bool { return lost[api] }), definedBy(ahead.before)...)
}

// definedBy returns the APIs of the CRDs among the objects.
func definedBy(objects []planned) (apis []string) {
	for _, o := range objects {
		if !o.isCRD() || o.dropped {
			continue
		}
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		for _, v := range manifest.MapsAt(o.Object, "spec", "versions") {
			if name, _ := v["name"].(string); v["served"] == true {
				apis = append(apis, path.Join(group, name), path.Join(group, name, kind))
			}
		}
	}
	return apis
}
