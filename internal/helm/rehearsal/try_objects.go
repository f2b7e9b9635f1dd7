package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube/removedapi"
)

// tryObjects sends the next revision's objects and hooks to the API server, as a dry run.
// It returns those that it has found not to exist.
func (t *trial) tryObjects(mapper meta.RESTMapper) (absent []planned, _ error) {
	all := slices.Concat(t.parsed.next, t.parsed.hooks)
	t.learnSecrets(slices.Concat(t.parsed.stored, all))
	for _, o := range t.parsed.old {
		t.needsAPI(mapper, o)
	}
	var kinds silentKinds
	rejections, gone := make([]rejection, len(all)), make([]bool, len(all))
	err := t.dryRuns(mapper, len(all), func(dry *dryRun, i int) (err error) {
		if kinds.skips(all[i], i) {
			return nil
		}
		if rejections[i], err = t.tryObject(dry, all[i]); rejections[i].cause == noAnswer {
			kinds.add(all[i], i)
		}
		gone[i] = dry.absent
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, o := range all {
		if !kinds.skips(o, i) {
			t.note(t.ahead, o, rejections[i])
		}
		if gone[i] && o.hook == nil {
			absent = append(absent, o)
		}
	}
	return absent, nil
}

// needsAPI is for the revision before, whose kinds Helm must resolve too. Kubernetes' own removals have their own findings.
func (t *trial) needsAPI(mapper meta.RESTMapper, o planned) {
	if o.isCustom() && meta.IsNoMatchError(resolve(mapper, t.Discovery, o.GroupVersionKind())) {
		t.note(t.ahead, o, rejection{cause: unserved, reason: "the deployed revision has it as " + o.GetAPIVersion() + ", which the cluster doesn't serve, so Helm can't upgrade from there"})
	}
}

func (t *trial) tryObject(dry *dryRun, o planned) (rejection, error) {
	removal, ends := removedapi.Find(o.GetAPIVersion(), o.GetKind())
	if ends && removal.By(t.ahead.served) {
		return rejection{}, nil // the check for removed APIs reports it
	} else if ends && t.ahead.lacks(removal, t.ahead.Versions[0]) {
		return rejection{cause: removed, reason: fmt.Sprintf("%s is removed in %s", o.GetAPIVersion(), removal.In)}, nil
	}
	r, err := dry.build(t.asApplied(o))
	if err != nil {
		return t.rejectionOf(o, err)
	}
	deprecated, readable := t.isDeprecated(o.Unstructured), r
	if deprecated {
		stable := t.asApplied(o)
		stable.SetAPIVersion(removal.Successor)
		readable, _ = dry.build(stable) // nil if the cluster serves no stable version
	}
	var live *unstructured.Unstructured
	if readable != nil && r.Name != "" { // a hook may have a generateName
		if live, err = dry.read(readable); err != nil {
			return t.rejectionOf(o, err)
		}
	}
	before, touched := last(t.ahead.before, r)
	_, owned := last(t.parsed.old, r)
	if touched && before.dropped {
		live = nil
	}
	switch {
	case o.hook != nil && live != nil && !replaces(o, live):
		return rejection{cause: foreign, reason: "it exists, and its hook-delete-policy lacks before-hook-creation"}, nil
	case o.hook == nil && touched && !owned && before.isOwned() && before.release != t.Release:
		return rejection{cause: foreign, reason: "release " + before.release + " has it too"}, nil
	case o.hook == nil && live != nil && !owned && manifest.HelmOwner(live) != t.Release:
		return rejection{cause: foreign, reason: "it exists and " + ownerOf(live) + ", so Helm won't take it over"}, nil
	case deprecated:
		return rejection{cause: untried, reason: fmt.Sprintf("it was not tried, since %s is deprecated, and is removed in %s", o.GetAPIVersion(), removal.In)}, nil
	case o.hook != nil || live == nil:
		return t.tryCreate(dry, o, r)
	}
	if t.spec.GoesBack() {
		if err := dataloss.KeepSizes(helmkube.ResourceList{r}); err != nil {
			return t.rejectionOf(o, err)
		}
	}
	original, isStored := last(t.parsed.stored, r)
	if !isStored {
		original.Unstructured = t.asApplied(o)
	}
	return t.tryPatch(dry, o, original.Unstructured, r)
}

// isDeprecated is true for an object that is never sent or read in its own version: the API server would flag its API as in use until it restarts.
func (t *trial) isDeprecated(o *unstructured.Unstructured) bool {
	removal, ends := removedapi.Find(o.GetAPIVersion(), o.GetKind())
	return ends && removal.DeprecatedIn(t.ahead.served)
}

func (t *trial) tryCreate(dry *dryRun, o planned, r *resource.Info) (rejection, error) {
	err := dry.create(r, r.Namespace)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) && cmp.Or(status.ErrStatus.Details, &metav1.StatusDetails{}).Kind == "namespaces" {
		// Its namespace is still to come, but whether it is valid can be learnt in any other.
		if elsewhere, err := t.rejectionOf(o, dry.create(r, metav1.NamespaceDefault)); err != nil || elsewhere.cause.isValidation() {
			return elsewhere, err
		}
	}
	return t.rejectionOf(o, err)
}

func (t *trial) tryPatch(dry *dryRun, o planned, original *unstructured.Unstructured, r *resource.Info) (rejection, error) {
	rejected, err := t.rejectionOf(o, dry.patch(original, r))
	if err != nil || !rejected.cause.isValidation() {
		return rejected, err
	}
	afresh, err := t.rejectionOf(o, dry.create(r, r.Namespace))
	if !afresh.cause.isValidation() {
		rejected.cause = conflict
		if fields := changedSpec(original, o.Unstructured); len(fields) > 0 {
			rejected.reason = "the chart changes " + text.List(fields, 4) + ": " + rejected.reason
		}
	}
	return rejected, err
}

func (t *trial) note(ahead outlook, o planned, rejected rejection) {
	name := strings.TrimSpace(o.GetKind() + " " + t.hideInName(cmp.Or(o.GetName(), o.GetGenerateName())))
	if o.hook != nil {
		name = "hook " + name
	}
	line := name + ": " + text.Clip(rejected.reason, maxReason)
	switch verdict := ahead.judge(o, rejected); {
	case verdict == willPass:
	case rejected.cause == forbidden && verdict == willFail:
		t.Forbidden = append(t.Forbidden, line)
	case verdict == willFail:
		t.Refused = append(t.Refused, line)
	default:
		t.Unsure = append(t.Unsure, line)
	}
}

// asApplied adds the marks that Helm puts on all but hooks.
func (t *trial) asApplied(o planned) *unstructured.Unstructured {
	applied := o.DeepCopy()
	if o.hook == nil {
		manifest.MarkAsOwn(applied, t.Namespace, t.Name)
	}
	return applied
}

func ownerOf(live *unstructured.Unstructured) string {
	if other := manifest.HelmOwner(live); other != "" {
		return "belongs to release " + other
	}
	return "lacks this release's label and annotations"
}

// replaces reports whether a hook's old object makes way for it.
func replaces(o planned, live *unstructured.Unstructured) bool {
	return live.GetAnnotations()[session.HookStamp] != "" || slices.ContainsFunc(manifest.Objects(o.hook.Manifest), manifest.Object.ReplacesItself)
}

// changedSpec helps where the API server says only which fields may change.
func changedSpec(before, after *unstructured.Unstructured) (fields []string) {
	old, _ := before.Object["spec"].(map[string]any)
	next, _ := after.Object["spec"].(map[string]any)
	for key := range charts.Merge(old, next) {
		if !reflect.DeepEqual(old[key], next[key]) {
			fields = append(fields, "spec."+key)
		}
	}
	return fields
}
