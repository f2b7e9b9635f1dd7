// Package specfile reads, checks and writes the files whose shape is in spec. A file is parsed
// into a tree, bound to spec's types with its expressions expanded, validated, and given its defaults.
package specfile

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/refit-project/refit/internal/base/secretscan"
	"github.com/refit-project/refit/spec"
)

// Decode reads an upgrade file in YAML or JSON, expands its expressions, fills
// in the defaults and validates it. The error lists the problems found, each
// with its line, path, cause and fix. The same bytes give the same result.
func Decode(data []byte) (spec.Upgrade, error) { return DecodeWith(data, nil) }

// DecodeWith is Decode with other values for params that the file declares. They
// are text, and are never parsed or expanded.
func DecodeWith(data []byte, params map[string]string) (spec.Upgrade, error) {
	d, u, err := decode(data, params)
	if err != nil {
		return spec.Upgrade{}, err
	}
	d.objectToBlankParams(u)
	d.objectToSecrets(u, new(secretscan.Finder))
	if err := d.problems.err(); err != nil {
		return spec.Upgrade{}, Objection{err, u}
	}
	return u, nil
}

// Objection is the error for an upgrade that can be read, but must not be started: it holds a
// secret, or an empty param would change its meaning. A run that has it as its input still goes on.
type Objection struct {
	error
	Upgrade spec.Upgrade
}

func (o Objection) Unwrap() error { return o.error }

// DecodeStored is Decode for the input of a run that has been started. It raises no Objection.
func DecodeStored(data []byte) (spec.Upgrade, error) {
	_, u, err := decode(data, nil)
	return u, err
}

// DecodeInput is Decode for a workflow's input. It raises no Objection to one that Encode wrote,
// which its sender has judged, perhaps by the rules of an older release.
func DecodeInput(data []byte) (spec.Upgrade, error) {
	d, u, err := decode(data, nil)
	if err != nil {
		return u, err
	}
	// Encode leaves no expression, and spells out every default.
	if len(d.uses) == 0 && d.lines["steps[0].name"] > 0 && d.lines["steps[0].onFailure"] > 0 && d.lines["steps[0].validate.stableFor"] > 0 {
		return u, nil
	}
	return Decode(data)
}

// Template is an upgrade file whose params are still to be given.
type Template struct {
	// Defaults is the upgrade with the params' own defaults.
	Defaults spec.Upgrade
	Uses     []ParamUse
}

// DecodeTemplate also finds where each param lands. It raises no Objection.
func DecodeTemplate(data []byte) (Template, error) {
	d, u, err := decode(data, nil)
	if err != nil {
		return Template{}, err
	}
	return Template{u, d.paramUses()}, nil
}

func decode(data []byte, params map[string]string) (*decoder, spec.Upgrade, error) {
	var u spec.Upgrade
	d := &decoder{given: params}
	if err := d.read(data, &u); err != nil {
		return nil, spec.Upgrade{}, err
	}
	if u.Kind == spec.KindFleet {
		return nil, spec.Upgrade{}, problem{d.lines["kind"], "kind", "this is a fleet's file, and only an upgrade of one cluster is taken here; give a file of kind Upgrade"}
	}
	u, err := d.complete(u)
	return d, u, err
}

// complete validates an upgrade that has been bound, and gives it its defaults.
func (d *decoder) complete(u spec.Upgrade) (spec.Upgrade, error) {
	d.validate(u)
	if err := d.refusal(u); err != nil {
		return spec.Upgrade{}, err
	}
	u.SetDefaults()
	if _, err := Encode(u); err != nil {
		return spec.Upgrade{}, err
	}
	return u, nil
}

func (d *decoder) reset() {
	d.lines, d.broken, d.texts = map[string]int{}, map[string]bool{}, map[string][]string{}
}

// read parses a file, and binds it to what target points at. An error means that nothing was bound.
func (d *decoder) read(data []byte, target any) error {
	d.reset()
	root, err := d.parse(data)
	if err != nil {
		return err
	}
	d.lines[""] = root.line
	d.bind(root, reflect.ValueOf(target).Elem(), "", scope{})
	return nil
}

// decoder is the state of one call of Decode.
type decoder struct {
	problems problems
	// unfilled has the places among the problems that are only still to be filled in.
	unfilled  []problem
	isWebhook bool
	// isFleet is true outside a fleet's upgrade, which is kept as template.
	isFleet  bool
	template *node
	// given has the values that replace the params' defaults.
	given, defaults map[string]string
	uses            []ParamUse
	// texts has each list of text, by its path.
	texts map[string][]string
	// lines has the line of each path that the file sets.
	lines map[string]int
	// broken has the paths that could not be read. Validation passes over them,
	// so that one mistake is reported once.
	broken map[string]bool
	// values and text count what has been parsed, aliases included.
	values, text int
	// expanded counts the bytes that expressions have added.
	expanded int
	// leftOpen counts the expressions that are left for a hop to fill in.
	leftOpen int
}

// reject reports a value that can't be read.
func (d *decoder) reject(line int, path, format string, args ...any) {
	if d.problems.full() {
		return
	}
	d.broken[path] = true
	d.problems.add(problem{line, path, spellOpen.Replace(fmt.Sprintf(format, args...))})
}

// invalid reports a value that is missing or wrong, at the nearest line that the file has.
func (d *decoder) invalid(path, format string, args ...any) {
	line := 0
	for p := path; ; p = parent(p) {
		if d.broken[p] {
			return
		}
		if line == 0 {
			line = d.lines[p]
		}
		if p == "" {
			break
		}
	}
	d.problems.add(problem{line, path, fmt.Sprintf(format, args...)})
}

// DecodeWebhook reads the receiver's configuration as strictly as Decode does an
// upgrade file, and fills in its defaults. It opens none of the files named there.
func DecodeWebhook(data []byte) (spec.Webhook, error) {
	var w spec.Webhook
	d := &decoder{isWebhook: true}
	err := d.read(data, &w)
	if errors.Is(err, errEmpty) {
		return spec.Webhook{}, errors.New("the file is empty; the receiver needs apiVersion, kind and routes")
	}
	if err != nil {
		return spec.Webhook{}, err
	}
	d.validateWebhook(w)
	if err := d.problems.err(); err != nil {
		return spec.Webhook{}, err
	}
	for _, r := range w.Routes {
		for i, f := range r.Events {
			if f.Conclusion == "" && conclusions[f.Type] != nil {
				r.Events[i].Conclusion = "success"
			}
		}
	}
	return w, nil
}
