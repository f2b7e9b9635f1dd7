package dataloss

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	helmkube "helm.sh/helm/v3/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/manifest"
)

// WhyKeep says why an undo must not delete an object, in words that follow "was kept,". What can't be read is kept too,
// and so is what was there before since. A CRD's objects don't count if they are among going.
func (in *Inspector) WhyKeep(o manifest.Object, going helmkube.ResourceList, since time.Time) (why string, exists bool) {
	live, err := in.Read(o)
	switch {
	case live == nil:
		return whyUnread(err), false
	case manifest.IsKept(live):
		return "as its resource policy asks", true
	case in.OtherRelease(live) != "":
		return "since it belongs to release " + in.OtherRelease(live), true
	}
	why = whyHeld(in, live, going)
	// Helm adopts what has its labels. The second allows for API servers whose clocks differ.
	if why == "" && live.GetCreationTimestamp().Add(time.Second).Before(since) {
		why = "since it was there before the release took it over"
	}
	return why, true
}

// WhyKeepData is WhyKeep with data as the only reason.
func (in *Inspector) WhyKeepData(o manifest.Object) string {
	live, err := in.Read(o)
	if live == nil {
		return whyUnread(err)
	}
	return whyHeld(in, live, nil)
}

func whyUnread(err error) string {
	if err == nil || apierrors.IsForbidden(err) { // then it was never created
		return ""
	}
	return "since " + mayHold(err)
}

func whyHeld(in *Inspector, live *unstructured.Unstructured, going helmkube.ResourceList) string {
	why, err := in.whyHoldsData(live, going)
	if err != nil {
		why = mayHold(err)
	}
	if why == "" {
		return ""
	}
	return "since " + why
}

// Retain amends the objects that a rollback is about to put back, where that would lose data.
// Undone has those of the revisions that it undoes.
func (in *Inspector) Retain(undone, good helmkube.ResourceList, note func(format string, args ...any)) error {
	for _, r := range good {
		o := manifest.ObjectOf(r)
		target, ok := r.Object.(*unstructured.Unstructured)
		if !ok || !slices.Contains([]schema.GroupKind{manifest.ServiceKind, manifest.StatefulSetKind, manifest.ClaimKind, manifest.CRDKind}, o.GroupKind()) {
			continue
		}
		live, err := in.Read(o)
		if err != nil {
			return err
		}
		if live == nil {
			continue
		}
		losing := func(from manifest.Object) bool {
			if from.ID() != o.ID() {
				return false
			}
			part, _ := givesUp(live, from.Shape, o.Shape)
			return part != ""
		}
		var stays string
		switch kind := o.GroupKind(); {
		case kind == manifest.ClaimKind:
			stays, err = keepSize(live, target)
		case kind == manifest.CRDKind:
			stays, err = in.keepSchema(live, target, good)
		case !slices.ContainsFunc(append(manifest.ObjectsOf(undone), o), losing):
		case kind == manifest.ServiceKind:
			stays = keepBalancer(live, target)
		default:
			stays = "has whenScaled: Retain, so that the claims of the pods that the rollback removes are kept"
			err = unstructured.SetNestedField(target.Object, string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType), "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
		}
		if err != nil {
			return fmt.Errorf("keeping the data of %s: %w", o.Title(), err)
		}
		if stays != "" {
			note("%s %s", o.Title(), stays)
		}
	}
	return nil
}

// keepBalancer puts back only what leads to the pods. The rest, annotations included, says who may reach the address.
func keepBalancer(live, target *unstructured.Unstructured) string {
	spec, _, _ := unstructured.NestedMap(live.Object, "spec")
	for _, field := range []string{"selector", "ports"} {
		if value, ok, _ := unstructured.NestedFieldCopy(target.Object, "spec", field); ok {
			spec[field] = value
		}
	}
	target.Object["spec"] = spec
	target.SetAnnotations(live.GetAnnotations())
	return "stays a LoadBalancer, so that its address " + balancerAddress(live) + " is kept"
}

// KeepSizes amends the claims among a stored revision's objects that have been enlarged since.
func KeepSizes(objects helmkube.ResourceList) error {
	for _, r := range objects {
		target, ok := r.Object.(*unstructured.Unstructured)
		if !ok || r.Mapping.GroupVersionKind.GroupKind() != manifest.ClaimKind {
			continue
		}
		live, err := manifest.ReadLive(r)
		if live != nil {
			_, err = keepSize(live, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepSize is needed because a volume can't shrink: the API server would refuse the rollback.
func keepSize(live, target *unstructured.Unstructured) (string, error) {
	field := []string{"spec", "resources", "requests", "storage"}
	size := func(claim *unstructured.Unstructured) quantity.Quantity {
		value, _, _ := unstructured.NestedFieldNoCopy(claim.Object, field...)
		parsed, _ := quantity.ParseQuantity(fmt.Sprint(value)) // the API server has accepted both
		return parsed
	}
	now := size(live)
	if now.Cmp(size(target)) <= 0 {
		return "", nil
	}
	return "keeps its size of " + now.String() + ", since a volume can't shrink", unstructured.SetNestedField(target.Object, now.String(), field...)
}

// keepSchema leaves a CRD as it is if the old one would drop a stored version, or a field that an object has.
func (in *Inspector) keepSchema(live, target *unstructured.Unstructured, good helmkube.ResourceList) (string, error) {
	now, err := crds.Typed(live)
	old, oldErr := crds.Typed(target)
	if err = cmp.Or(err, oldErr); err != nil {
		return "", err
	}
	needed, err := in.outgrows(now, old, good)
	if !needed && err == nil {
		return "", nil
	}
	target.Object["spec"] = live.Object["spec"]
	if err != nil {
		return "was not rolled back, since " + mayHold(err), nil
	}
	return "was not rolled back, since its objects are stored in a version, or with fields, that the old one lacks", nil
}

// outgrows doesn't look at the objects that the rollback restores too.
func (in *Inspector) outgrows(now, old *apiextensionsv1.CustomResourceDefinition, good helmkube.ResourceList) (outgrown bool, _ error) {
	schemas := map[string]*apiextensionsv1.CustomResourceValidation{}
	for _, v := range old.Spec.Versions {
		schemas[v.Name] = v.Schema
	}
	if slices.ContainsFunc(now.Status.StoredVersions, func(version string) bool { return schemas[version] == nil }) {
		return true, nil
	}
	for _, v := range now.Spec.Versions {
		if !v.Served || schemas[v.Name] == nil || reflect.DeepEqual(v.Schema, schemas[v.Name]) {
			continue
		}
		api := crds.API(now, v.Name)
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return in.session.Dynamic.Resource(api).List(ctx, options)
		})
		err := pages.EachListItem(in.brief, metav1.ListOptions{}, func(item runtime.Object) error {
			if object, ok := item.(*unstructured.Unstructured); ok && !manifest.Includes(good, api.GroupResource(), object) {
				delete(object.Object, "status") // its controller writes that again
				outgrown = outgrown || crds.Prunes(schemas[v.Name].OpenAPIV3Schema, object.Object, true)
			}
			return nil
		})
		if outgrown || err != nil {
			return outgrown, err
		}
	}
	return false, nil
}
