// Package schema describes the upgrade file, a fleet's file and the receiver's configuration as JSON Schema, for editors.
// The shape comes from spec's types. The decoder stays the judge: it knows rules that span fields.
package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
)

const draft = "http://json-schema.org/draft-07/schema#"

// Schema is a JSON Schema of draft 7, the newest that every editor reads whole.
type Schema struct {
	Draft       string   `json:"$schema,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	// PatternError is shown by editors in place of the pattern.
	PatternError string             `json:"patternErrorMessage,omitempty"`
	Minimum      int                `json:"minimum,omitempty"`
	Maximum      int                `json:"maximum,omitempty"`
	Default      json.RawMessage    `json:"default,omitempty"`
	Items        *Schema            `json:"items,omitempty"`
	MinItems     int                `json:"minItems,omitempty"`
	MaxItems     int                `json:"maxItems,omitempty"`
	Required     []string           `json:"required,omitempty"`
	Properties   map[string]*Schema `json:"properties,omitempty"`
	Others       *others            `json:"additionalProperties,omitempty"`
	AnyOf        []*Schema          `json:"anyOf,omitempty"`
	OneOf        []*Schema          `json:"oneOf,omitempty"`
	If           *Schema            `json:"if,omitempty"`
	Then         *Schema            `json:"then,omitempty"`
	Else         *Schema            `json:"else,omitempty"`

	// field is the key in fields of the property that this is, if it is one.
	field string
}

// others is the schema of the values under keys that Properties lacks. With none, no such key is allowed.
type others struct{ values *Schema }

func (o others) MarshalJSON() ([]byte, error) {
	if o.values == nil {
		return []byte("false"), nil
	}
	return json.Marshal(o.values)
}

// Upgrade is the schema of the upgrade file.
func Upgrade() *Schema { return document("refit upgrade file", reflect.TypeFor[spec.Upgrade]()) }

// Fleet is the schema of a fleet's file.
func Fleet() *Schema { return document("refit fleet file", reflect.TypeFor[spec.Fleet]()) }

// UpgradeOrFleet picks by the file's kind, so that an editor reports the mistakes of that kind alone.
func UpgradeOrFleet() *Schema {
	isFleet := &Schema{Required: []string{"kind"}, Properties: map[string]*Schema{"kind": {Enum: []string{spec.KindFleet}}}}
	return &Schema{
		Draft: draft, Title: "refit upgrade or fleet file", Type: []string{"object"},
		If: isFleet, Then: object(reflect.TypeFor[spec.Fleet](), field{}), Else: object(reflect.TypeFor[spec.Upgrade](), field{}),
	}
}

// Webhook is the schema of the configuration of refit webhook.
func Webhook() *Schema {
	return document("refit webhook configuration", reflect.TypeFor[spec.Webhook]())
}

func document(title string, t reflect.Type) *Schema {
	s := object(t, field{})
	s.Draft, s.Title = draft, title
	return s
}

// object describes a struct as it may be written in the field in.
func object(t reflect.Type, in field) *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Others: &others{}}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		key := t.Name() + "." + name
		about := fields[key]
		if slices.Contains(in.without, name) {
			continue
		}
		p := value(f.Type, about)
		p.field, p.Description = key, about.text
		if about.byDefault != "" && !slices.Contains(in.inherits, name) {
			p.Default = json.RawMessage(about.byDefault)
		}
		switch {
		case about.required:
			s.Required = append(s.Required, name)
		case about.anyOf:
			s.AnyOf = append(s.AnyOf, &Schema{Required: []string{name}})
		case about.oneOf, f.Type.Implements(reflect.TypeFor[spec.StepKind]()), t == reflect.TypeFor[spec.Action]() && slices.Contains(spec.ActionKinds(), spec.ActionKind(name)):
			s.OneOf = append(s.OneOf, &Schema{Required: []string{name}})
		}
		if !about.required && p.Required == nil && p.OneOf == nil {
			p.allowNull() // a key with no value is as good as left out
		}
		s.Properties[name] = p
	}
	if len(s.OneOf) == 1 {
		s.Required, s.OneOf = append(s.Required, s.OneOf[0].Required...), nil
	}
	return s
}

func (s *Schema) allowNull() {
	if s.AnyOf != nil {
		s.AnyOf = append(s.AnyOf, &Schema{Type: []string{"null"}})
	} else {
		s.Type = append(s.Type, "null")
	}
}

func value(t reflect.Type, f field) *Schema {
	if s := specialForm(t, f); s != nil {
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return value(t.Elem(), f)
	case reflect.Struct:
		return object(t, f)
	case reflect.Slice:
		return list(t, f)
	case reflect.Map:
		return mapping(value(t.Elem(), f))
	default:
		return scalar(t, f)
	}
}

func list(t reflect.Type, f field) *Schema {
	s := &Schema{Type: []string{"array"}, Items: value(t.Elem(), f), MaxItems: f.most}
	if f.required || f.oneOf {
		s.MinItems = 1
	}
	return s
}

func mapping(values *Schema) *Schema {
	return &Schema{Type: []string{"object"}, Others: &others{values}}
}
