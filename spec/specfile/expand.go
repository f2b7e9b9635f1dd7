package specfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
)

const (
	opening = "${{"
	closing = "}}"
)

// errReported stands for an expression whose cause has a problem of its own.
var errReported = errors.New("already reported")

// scope is what expressions can refer to at one place in the file.
type scope struct {
	params     map[string]string
	version    string
	badVersion bool
	// versionParams are those of which the version is made.
	versionParams []string
	// afterEachMinor is true from that step on. There a step that has no version of its own has versionIsOpen: it may run for any hop.
	afterEachMinor, versionIsOpen bool
}

// expand replaces the expressions in a value, once: what they stand for is not read again.
func (d *decoder) expand(n *node, path string, in scope) (string, bool) {
	if d.isUnfilled(n.text, n.line, path) {
		return "", false
	}
	var out strings.Builder
	for rest := n.text; ; {
		before, after, found := strings.Cut(rest, opening)
		if !found {
			return out.String() + rest, true
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + opening)
			rest = after
			continue
		}
		name, after, closed := strings.Cut(after, closing)
		if !closed {
			d.reject(n.line, path, "${{ is never closed; add }}, or write $${{ for the characters themselves")
			return "", false
		}
		name = strings.TrimSpace(name)
		value, err := d.lookUp(name, in)
		if errors.Is(err, errReported) {
			d.broken[path] = true
			return "", false
		}
		if err != nil {
			d.reject(n.line, path, "%v", err)
			return "", false
		}
		d.expanded += len(value)
		if d.expanded > maxTextBytes {
			d.reject(n.line, path, "expressions expand to more than %d MiB; %s", maxTextBytes>>20, shrink)
			return "", false
		}
		out.WriteString(before)
		d.noteUse(name, in, ParamUse{Path: path, Line: n.line, Before: out.String(), After: after})
		out.WriteString(value)
		rest = after
	}
}

func (d *decoder) lookUp(name string, in scope) (string, error) {
	if d.expanded > maxTextBytes {
		return "", errReported
	}
	if d.isWebhook {
		return "", errors.New("this file has no expressions; write the value out, or $${{ for the characters themselves")
	}
	if d.isFleet {
		return "", errors.New("expressions expand only in the fleet's upgrade; write the value out")
	}
	if param, ok := strings.CutPrefix(name, "params."); ok {
		if d.broken["params"] || d.broken[child("params", param)] {
			return "", errReported
		}
		if value, ok := in.params[param]; ok {
			return value, nil
		}
		// Searching for a likely name is slow, and only the first problems are shown.
		if len(d.problems) < maxProblems {
			if near := nearest(param, slices.Sorted(maps.Keys(in.params))); near != "" {
				return "", fmt.Errorf("unknown param %s; did you mean %s?", excerpt.Quoted(param), excerpt.Quoted(near))
			}
		}
		return "", fmt.Errorf("unknown param %s; add it under params", excerpt.Quoted(param))
	}

	form, ok := versionForms[name]
	switch {
	case !ok:
		return "", fmt.Errorf("unknown name %s in an expression; use params.NAME, version, version.minor or version.bare, or write $${{ for the characters themselves", excerpt.Quoted(name))
	case in.badVersion:
		return "", errReported
	case in.version == "":
		return "", fmt.Errorf("${{ %s }} has no value here; set version at the top of the file, from text or params", name)
	}
	if in.versionIsOpen {
		d.leftOpen++
		return openForms[name], nil
	}
	v, err := version.Parse(in.version)
	return form(v), err
}

var versionForms = map[string]func(version.Version) string{
	"version":       version.Version.String,
	"version.minor": version.Version.Minor,
	"version.bare":  version.Version.Bare,
}

func (d *decoder) checkKey(e entry, path string) {
	if !d.isUnfilled(e.key, e.line, path) && strings.Contains(e.key, opening) {
		d.reject(e.line, child(path, e.key), "a key can't hold ${{, since only values expand; write the key out")
	}
}
