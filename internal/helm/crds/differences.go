package crds

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

type definition = apiextensionsv1.CustomResourceDefinition

// Differs goes by what the chart sets. A CA bundle is usually injected later.
func Differs(wanted, live *definition) bool {
	if !within(wanted.Labels, live.Labels) || !within(wanted.Annotations, live.Annotations) {
		return true
	}
	return !sameJSON(asApplied(wanted, live).Spec, live.Spec)
}

// asApplied fills in what the API server would, and what an apply leaves as it is.
func asApplied(wanted, live *definition) *definition {
	wanted = wanted.DeepCopy()
	if wanted.Spec.Conversion == nil {
		wanted.Spec.Conversion = live.Spec.Conversion
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(wanted)
	if w, l := webhookOf(wanted), webhookOf(live); w != nil && l != nil && len(w.CABundle) == 0 {
		w.CABundle = l.CABundle
	}
	return wanted
}

// Sides returns the cluster's CRD and the chart's, with only the parts that Differs compares.
func (crd CRD) Sides() (live, wanted *unstructured.Unstructured) {
	side := func(d *definition) *unstructured.Unstructured {
		o := &unstructured.Unstructured{Object: map[string]any{}}
		o.Object["spec"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&d.Spec) // it was decoded from an object
		o.SetGroupVersionKind(crd.Manifest.GroupVersionKind())
		o.SetName(crd.Name)
		o.SetLabels(onlyKeysOf(crd.Wanted.Labels, d.Labels))
		o.SetAnnotations(onlyKeysOf(crd.Wanted.Annotations, d.Annotations))
		return o
	}
	return side(crd.Live), side(asApplied(crd.Wanted, crd.Live))
}

func onlyKeysOf(wanted, all map[string]string) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		_, isWanted := wanted[key]
		return !isWanted
	})
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func webhookOf(crd *definition) *apiextensionsv1.WebhookClientConfig {
	if c := crd.Spec.Conversion; c != nil && c.Webhook != nil {
		return c.Webhook.ClientConfig
	}
	return nil
}

func within(part, whole map[string]string) bool {
	return labels.ValidatedSetSelector(part).Matches(labels.Set(whole))
}

// Outdated reports whether the cluster's CRD differs in substance from what the new chart wants. One that only
// has more is someone's newer one, unless the chart has changed it since its old one. Live and old are nil if unknown.
func Outdated(live, old, wanted *definition) bool {
	changed := old != nil && !alike(old, wanted)
	if live == nil {
		return changed
	}
	return !serves(live, wanted, sameJSON) || changed && !alike(live, wanted)
}

func alike(a, b *definition) bool {
	storesA, _ := apihelpers.GetCRDStorageVersion(a) // the API server refuses one that has none
	storesB, _ := apihelpers.GetCRDStorageVersion(b)
	return serves(a, b, sameJSON) && serves(b, a, sameJSON) && storesA == storesB
}

// rulesMatch compares two schemas without their prose and their parts.
type rulesMatch func(live, wanted apiextensionsv1.JSONSchemaProps) bool

// serves reports whether live takes and keeps objects as wanted does. Labels, descriptions and columns don't count.
func serves(live, wanted *definition, match rulesMatch) bool {
	if live.Spec.Scope != wanted.Spec.Scope || live.Spec.Names.Kind != wanted.Spec.Names.Kind {
		return false
	}
	if convertsByWebhook(wanted) && !convertsByWebhook(live) {
		return false
	}
	return !slices.ContainsFunc(wanted.Spec.Versions, func(w apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return w.Served && !slices.ContainsFunc(live.Spec.Versions, func(l apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return l.Name == w.Name && l.Served && sameJSON(subresourcesOf(l), subresourcesOf(w)) &&
				(len(w.SelectableFields) == 0 || slices.Equal(l.SelectableFields, w.SelectableFields)) && covers(schemaOf(l), schemaOf(w), match)
		})
	})
}

func convertsByWebhook(crd *definition) bool {
	return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

func subresourcesOf(v apiextensionsv1.CustomResourceDefinitionVersion) apiextensionsv1.CustomResourceSubresources {
	return *cmp.Or(v.Subresources, &apiextensionsv1.CustomResourceSubresources{})
}

func schemaOf(v apiextensionsv1.CustomResourceDefinitionVersion) *apiextensionsv1.JSONSchemaProps {
	return cmp.Or(v.Schema, &apiextensionsv1.CustomResourceValidation{}).OpenAPIV3Schema
}

// covers reports whether live has each of wanted's fields, with rules that match.
func covers(live, wanted *apiextensionsv1.JSONSchemaProps, match rulesMatch) bool {
	if live == nil || wanted == nil {
		return live == wanted
	}
	for name, field := range wanted.Properties {
		if found, ok := live.Properties[name]; !ok || !covers(&found, &field, match) {
			return false
		}
	}
	liveRules, liveMember := rulesOf(*live)
	wantedRules, wantedMember := rulesOf(*wanted)
	return match(liveRules, wantedRules) && covers(liveMember, wantedMember, match)
}

// rulesOf returns a schema without its prose and its parts, and the schema of its members if it is a list or a map.
func rulesOf(s apiextensionsv1.JSONSchemaProps) (rules apiextensionsv1.JSONSchemaProps, member *apiextensionsv1.JSONSchemaProps) {
	s.Description, s.Title, s.Example, s.ExternalDocs, s.Properties = "", "", nil, nil, nil
	s.Required, s.XValidations = slices.Sorted(slices.Values(s.Required)), slices.Clone(s.XValidations)
	for i := range s.XValidations {
		s.XValidations[i].Message, s.XValidations[i].MessageExpression = "", ""
	}
	if s.Items != nil && s.Items.Schema != nil {
		member, s.Items = s.Items.Schema, nil
	} else if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		member, s.AdditionalProperties = s.AdditionalProperties.Schema, nil
	}
	return s, member
}

// sameJSON makes a schema's defaults, which are raw JSON, comparable.
func sameJSON[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	var plain [2]map[string]any
	for i, value := range []T{a, b} {
		data, _ := json.Marshal(value) // it was decoded from JSON
		_ = json.Unmarshal(data, &plain[i])
	}
	return reflect.DeepEqual(plain[0], plain[1])
}

// Prunes reports whether the API server would drop a part of value. With whole, value is an object with a kind.
func Prunes(s *apiextensionsv1.JSONSchemaProps, value any, whole bool) bool {
	if s == nil {
		return false
	}
	if items, ok := value.([]any); ok && s.Items != nil {
		return slices.ContainsFunc(items, func(item any) bool { return Prunes(s.Items.Schema, item, false) })
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		var pruned bool
		switch known, ok := s.Properties[name]; {
		case (whole || s.XEmbeddedResource) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
		case ok:
			pruned = Prunes(&known, field, false)
		case s.AdditionalProperties != nil:
			pruned = Prunes(s.AdditionalProperties.Schema, field, false)
		default:
			pruned = s.XPreserveUnknownFields == nil || !*s.XPreserveUnknownFields
		}
		if pruned {
			return true
		}
	}
	return false
}
