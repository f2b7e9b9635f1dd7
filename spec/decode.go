package spec

import (
	"fmt"
	"reflect"
)

// Decode reads an upgrade file in YAML or JSON, expands its expressions, fills
// in the defaults and validates it. The error lists the problems found, each
// with its line, path, cause and fix. The same bytes give the same result.
func Decode(data []byte) (Upgrade, error) { return DecodeWith(data, nil) }

// DecodeWith is Decode with other values for params that the file declares. They
// are text, and are never parsed or expanded.
func DecodeWith(data []byte, params map[string]string) (Upgrade, error) {
	d := &decoder{given: params, lines: map[string]int{}, broken: map[string]bool{}}
	root, err := d.parse(data)
	if err != nil {
		return Upgrade{}, err
	}

	var u Upgrade
	d.lines[""] = root.line
	d.bind(root, reflect.ValueOf(&u).Elem(), "", scope{})
	d.validate(u)
	if err := d.refusal(u); err != nil {
		return Upgrade{}, err
	}

	u.setDefaults()
	if _, err := Encode(u); err != nil {
		return Upgrade{}, err
	}
	return u, nil
}

// decoder is the state of one call of Decode.
type decoder struct {
	problems problems
	// unfilled has the places among the problems that are only still to be filled in.
	unfilled  []problem
	isWebhook bool
	// given has the values that replace the params' defaults.
	given map[string]string
	// lines has the line of each path that the file sets.
	lines map[string]int
	// broken has the paths that could not be read. Validation passes over them,
	// so that one mistake is reported once.
	broken map[string]bool
	// values and text count what has been parsed, aliases included.
	values, text int
	// expanded counts the bytes that expressions have added.
	expanded int
}

// reject reports a value that can't be read.
func (d *decoder) reject(line int, path, format string, args ...any) {
	if d.problems.full() {
		return
	}
	d.broken[path] = true
	d.problems.add(problem{line, path, fmt.Sprintf(format, args...)})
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
