package specfile

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

// bind stores a parsed value in v, expanding its text, and reports what doesn't fit.
func (d *decoder) bind(n *node, v reflect.Value, path string, in scope) {
	if d.isUnfilled(n.text, n.line, path) {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*target, _ = json.Marshal(d.freeForm(n, path, in)) // it has only what JSON can hold
	case *spec.UpgradeTemplate:
		d.template = n
	case *spec.FleetCluster:
		d.bindFleetCluster(n, v, path, in)
	case *spec.Script:
		*target = d.bindScript(n, path)
	case *spec.Selectors, *spec.Expectations:
		if n.kind != listNode && n.kind != mapNode {
			n = &node{kind: listNode, line: n.line, items: []*node{n}}
		}
		d.bindList(n, v, path, in)
	case *spec.Revision:
		d.bindRevision(n, target, path, in)
	case *spec.BackendConfig:
		if n.kind == mapNode {
			d.bindBackendConfig(n, target, path, in)
		} else {
			d.bindList(n, v, path, in)
		}
	case *int:
		d.bindCount(n, target, path, in)
	case *bool:
		d.bindBool(n, target, path, in)
	case *spec.Amount:
		d.bindAmount(n, target, path, in)
	case *spec.Duration:
		if d.bindDuration(n, target, path, in) && *target == 0 {
			d.reject(n.line, path, "0s leaves no time; write a longer duration, or leave the field out for its default")
		}
	case **spec.Duration:
		*target = new(spec.Duration)
		d.bindDuration(n, *target, path, in)
	default:
		switch v.Kind() {
		case reflect.String:
			d.bindText(n, v, path, in)
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			d.bind(n, v.Elem(), path, in)
		case reflect.Slice:
			d.bindList(n, v, path, in)
		case reflect.Map:
			d.bindMap(n, v, path, in)
		default:
			d.bindStruct(n, v, path, in)
		}
	}
}

func (d *decoder) bindStruct(n *node, v reflect.Value, path string, in scope) {
	names := fieldNames(v.Type())
	if n.kind != mapNode && n.kind != nullNode {
		d.reject(n.line, path, "found %s; write a mapping with the fields %s", n.describe(), strings.Join(names, ", "))
		return
	}
	// The other fields' expressions refer to these two, wherever the file has them.
	u, isUpgrade := v.Addr().Interface().(*spec.Upgrade)
	if isUpgrade {
		for _, e := range n.entries {
			if e.key == "params" {
				u.Params = d.params(e)
			}
		}
		d.setParams(u.Params)
		in.params = u.Params
	}
	// A release's version is its chart's, and plain text.
	isKubernetesVersion := func(e entry) bool { return e.key == "version" && v.Type() != reflect.TypeFor[spec.Release]() }
	for _, e := range n.entries {
		if field := fieldByName(v, names, e.key); field.IsValid() && isKubernetesVersion(e) {
			in = d.bindVersion(e, field, child(path, e.key), in)
		}
	}

	if step, isStep := v.Addr().Interface().(*spec.Step); isStep {
		in.versionIsOpen = in.afterEachMinor && step.Version == ""
	}

	for _, e := range n.entries {
		field, at := fieldByName(v, names, e.key), child(path, e.key)
		d.lines[at] = e.line
		switch {
		case !field.IsValid():
			d.unknownField(e, v.Type(), path)
		case e.key == "params" && isUpgrade || isKubernetesVersion(e):
		case e.value.kind == nullNode && !isSection(field.Type()):
			// A key with no value is as good as left out.
		default:
			d.bind(e.value, field, at, in)
		}
	}
	if section, checks := v.Interface().(spec.SelfChecking); checks {
		for _, mistake := range section.Mistakes() {
			d.invalid(strings.TrimSuffix(path+"."+mistake.Field, "."), "%s", mistake.Message)
		}
	}
}

// isSection reports whether the mere presence of a field has a meaning, as a step's kind has.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}

// bindList leaves an empty list nil, as bindMap does an empty map: Encode omits both.
func (d *decoder) bindList(n *node, v reflect.Value, path string, in scope) {
	limit, limited := listLimits[v.Type()]
	switch {
	case n.kind == mapNode:
		d.reject(n.line, path, `found a mapping; write a list, with "- " before each item`)
	case n.kind != listNode:
		d.reject(n.line, path, "found %s; write a list, such as [first, second]", n.describe())
	case limited && len(n.items) > limit:
		d.reject(n.line, path, "has %d items, and the limit is %d; split them up", len(n.items), limit)
	case len(n.items) > 0:
		v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
		for i, element := range n.items {
			d.lines[item(path, i)] = element.line
			in.afterEachMinor = in.afterEachMinor || (path == "steps" && isEachMinor(element))
			d.bind(element, v.Index(i), item(path, i), in)
		}
		if texts, ok := v.Interface().([]string); ok {
			d.texts[path] = texts
		}
	}
}

var listLimits = map[reflect.Type]int{
	reflect.TypeFor[[]spec.Step]():    maxSteps,
	reflect.TypeFor[[]spec.Window]():  maxWindows,
	reflect.TypeFor[spec.Waivers]():   maxWaivers,
	reflect.TypeFor[[]spec.Hook]():    maxHooks,
	reflect.TypeFor[spec.Selectors](): maxSelectors,
	reflect.TypeFor[[]spec.Check]():   maxChecks,
	reflect.TypeFor[[]spec.Moment]():  len(spec.Moments),
	reflect.TypeFor[[]spec.Release](): maxReleases,

	reflect.TypeFor[[]spec.Wave](): maxWaves,

	reflect.TypeFor[[]spec.Route]():       maxRoutes,
	reflect.TypeFor[[]spec.EventFilter](): maxEvents,
}

func (d *decoder) bindMap(n *node, v reflect.Value, path string, in scope) {
	if n.kind != mapNode {
		d.reject(n.line, path, "found %s; write a mapping, such as {name: value}", n.describe())
		return
	}
	for _, e := range n.entries {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		d.lines[child(path, e.key)] = e.line
		d.checkKey(e, path)
		value := reflect.New(v.Type().Elem()).Elem()
		d.bind(e.value, value, child(path, e.key), in)
		v.SetMapIndex(reflect.ValueOf(e.key), value)
	}
}

func (d *decoder) bindRevision(n *node, target *spec.Revision, path string, in scope) {
	if n.kind != mapNode {
		target.Text, _ = d.scalar(n, path, in)
		return
	}
	var from spec.RevisionFromOutput
	d.bindStruct(n, reflect.ValueOf(&from).Elem(), path, in)
	target.TerraformOutput = from.TerraformOutput
	if !simpleName.MatchString(from.TerraformOutput) {
		d.invalid(path+".terraformOutput", "found %s; write the name of an output of the root module", excerpt.Quoted(from.TerraformOutput))
	}
}

func (d *decoder) bindScript(n *node, path string) spec.Script {
	if n.kind == listNode || n.kind == mapNode {
		d.reject(n.line, path, "found %s; write the script as text, on the lines after script: |", n.describe())
	}
	return spec.Script(n.text)
}

func (d *decoder) bindBackendConfig(n *node, target *spec.BackendConfig, path string, in scope) {
	var unexpanded []string
	for _, e := range n.entries {
		d.checkKey(e, path)
		value, _ := d.scalar(e.value, child(path, e.key), in)
		*target = append(*target, e.key+"="+value)
		unexpanded = append(unexpanded, e.key+"="+e.value.text)
	}
	n.readAs(unexpanded) // a mapping in a fleet's JSON would lose its order
}
