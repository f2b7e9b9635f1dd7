package schema

import (
	"encoding/json"
	"reflect"

	"github.com/refit-project/refit/spec"
)

// form is a pattern for text, with what to say of text that doesn't match.
type form struct{ pattern, fix string }

const expression = `\$\{\{`

var (
	durationForm = form{`^\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+$`, "Write a duration with a unit, such as 90s or 1h30m."}
	versionForm  = form{`^([vV]?[0-9]+\.[0-9]+(\.[0-9]+([-+][0-9A-Za-z.+-]+)?)?)?$`, "Write a version such as v1.34.3, v1.34.3+k3s1 or 1.34."}
	amountForm   = form{`^(0*[1-9][0-9]*|0*([1-9][0-9]?|100) *%)$`, "Write a whole number from 1, or a share from 1% to 100%."}
	countForm    = form{`^0*[1-9][0-9]*$`, "Write a whole number from 1."}
	booleanForm  = form{`^(true|True|TRUE|false|False|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`, "Write true or false."}
	labelForm    = form{`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$`, "Use at most 63 lower-case letters, digits and -."}
	clockForm    = form{`^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$`, "Write a time of the 24-hour clock, such as 22:00."}
	dayForm      = form{`^([Mm]on(day)?|[Tt]ue(sday)?|[Ww]ed(nesday)?|[Tt]hu(rsday)?|[Ff]ri(day)?|[Ss]at(urday)?|[Ss]un(day)?|MON|TUE|WED|THU|FRI|SAT|SUN)$`, "List each day by itself, from Mon to Sun."}
)

// or is text of the form or with an expression, or else a value of the other types.
func (f form) or(types ...string) *Schema {
	return &Schema{Type: append(types, "string"), Pattern: f.pattern + "|" + expression, PatternError: f.fix}
}

// text is any scalar, since the decoder takes a number or a boolean as it is written.
func text() *Schema { return &Schema{Type: []string{"string", "number", "boolean"}} }

func scalar(t reflect.Type, f field) *Schema {
	switch {
	case t.Kind() == reflect.Bool:
		return booleanForm.or("boolean")
	case t.Kind() == reflect.Int:
		s := countForm.or("integer")
		s.Minimum, s.Maximum = 1, f.most
		return s
	case f.choices != nil:
		return &Schema{AnyOf: []*Schema{{Enum: f.choices}, {Type: []string{"string"}, Pattern: expression, PatternError: "Write one of the listed values."}}}
	case f.form == versionForm || f.form == labelForm:
		return f.form.or("number")
	case f.form != form{}:
		return f.form.or()
	}
	return text()
}

// specialForm is nil for a type that is written as its kind in Go suggests.
func specialForm(t reflect.Type, f field) *Schema {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	case reflect.TypeFor[spec.Duration]():
		return durationForm.or()
	case reflect.TypeFor[spec.Amount]():
		s := amountForm.or("integer")
		s.Minimum = 1
		return s
	case reflect.TypeFor[spec.Selectors](), reflect.TypeFor[spec.Expectations]():
		return &Schema{AnyOf: []*Schema{list(t, f), value(t.Elem(), f)}}
	case reflect.TypeFor[spec.BackendConfig]():
		return &Schema{AnyOf: []*Schema{list(t, f), mapping(text())}}
	case reflect.TypeFor[spec.UpgradeTemplate]():
		return object(reflect.TypeFor[spec.Upgrade](), f)
	case reflect.TypeFor[spec.FleetCluster]():
		return &Schema{AnyOf: []*Schema{object(t, f), text()}}
	case reflect.TypeFor[spec.Revision]():
		return &Schema{AnyOf: []*Schema{object(reflect.TypeFor[spec.RevisionFromOutput](), f), text()}}
	}
	return nil
}
