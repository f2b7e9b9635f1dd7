package specfile

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

var simpleName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// params reads the top-level params, whose values are taken as written.
func (d *decoder) params(section entry) map[string]string {
	n := section.value
	if n.kind != mapNode && n.kind != nullNode {
		d.reject(n.line, "params", "found %s; write a mapping, such as {name: value}", n.describe())
	}
	if len(n.entries) == 0 {
		return nil
	}
	params := map[string]string{}
	for _, e := range n.entries {
		switch path := child("params", e.key); {
		case !simpleName.MatchString(e.key):
			d.reject(e.line, path, "not a valid name; use letters, digits, _ and -, and start with a letter or _")
		case strings.Contains(e.value.text, opening):
			d.reject(e.value.line, path, "a param's value can't hold ${{; write the expression where the param is used")
		default:
			params[e.key], _ = d.scalar(e.value, path, scope{})
		}
	}
	return params
}

// setParams puts the given values in place of the declared defaults.
func (d *decoder) setParams(declared map[string]string) {
	d.defaults = maps.Clone(declared)
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range slices.Sorted(maps.Keys(d.given)) {
		switch value, path := d.given[name], child("params", name); {
		case len(names) == 0:
			d.invalid(path, "a value was given, but the file declares no params; add it under params")
		case !slices.Contains(names, name):
			d.invalid(path, "a value was given, but the file declares only %s; correct the name, or add it under params", excerpt.Of(strings.Join(names, ", ")))
		case strings.Contains(value, opening) || !utf8.ValidString(value):
			d.invalid(path, "the value given has ${{ or is not UTF-8; give plain text")
		default:
			declared[name] = value
		}
	}
}

// ParamUse is one place at which a param's value lands in an upgrade.
type ParamUse struct {
	Param string
	// Path is the value's, such as steps[0].nodes.selector.
	Path string
	Line int
	// Before and After are the rest of that value.
	Before, After string
	// AsVersion is true for ${{ version }} and its forms, where the version is made of the param.
	AsVersion bool
	// Earlier has the words that come before this one, if it is part of a command.
	Earlier []string
}

var (
	listIndex   = regexp.MustCompile(`\[\d+\]`)
	commandWord = regexp.MustCompile(`^(.*)\.(exec|job\.command|job\.args)\[(\d+)\]$`)
	// The keys below these fields are the user's own.
	freeFormField = regexp.MustCompile(`^(steps\[\]\.terraform\.(vars|backendConfig)|steps\[\]\.helm\.releases\[\]\.values|params|[\w.\[\]]*?\.env)[.\[]`)
)

// Field is the path without its indexes and the user's own keys, such as steps[].terraform.vars.
func (p ParamUse) Field() string { return fieldOf(p.Path) }

// InCommand reports whether the value is a program or one of its arguments.
func (p ParamUse) InCommand() bool { return commandWord.MatchString(p.Field() + listIndexOf(p.Path)) }

func listIndexOf(path string) string { return path[len(parent(path)):] }

func fieldOf(path string) string {
	field := strings.Replace(listIndex.ReplaceAllString(path, "[]"), "steps[].eachMinor.steps[]", "steps[]", 1)
	if match := freeFormField.FindStringSubmatch(field); match != nil {
		return match[1]
	}
	return strings.TrimSuffix(field, "[]")
}

// noteUse records an expression, for each param that it stands for.
func (d *decoder) noteUse(name string, in scope, use ParamUse) {
	params := in.versionParams
	if param, direct := strings.CutPrefix(name, "params."); direct {
		params = []string{param}
	} else {
		use.AsVersion = true
	}
	for _, use.Param = range params {
		d.uses = append(d.uses, use)
	}
}

// paramUses is for a file that has been bound without a problem.
func (d *decoder) paramUses() []ParamUse {
	for i, use := range d.uses {
		if !use.InCommand() {
			continue
		}
		place := commandWord.FindStringSubmatch(use.Path)
		index, _ := strconv.Atoi(place[3])
		d.uses[i].Earlier = d.texts[parent(use.Path)][:index]
		if place[2] == "job.args" {
			d.uses[i].Earlier = slices.Concat(d.texts[place[1]+".job.command"], d.uses[i].Earlier)
		}
	}
	return d.uses
}

// An empty param is most often a variable that nobody set. Most fields would take it for "all" or
// for "off", so these lists have where it is harmless, and a new field is refused until it is listed.
var (
	// refit shows these, or hands them on as they are.
	anyText = regexp.MustCompile(`^steps\[\]\.(name|approval\.message|terraform\.vars|helm\.releases\[\]\.values)$|checks\[\]\.name$|\.env$`)
	// These name one thing, so a param may be an optional prefix or suffix of the name.
	oneName = regexp.MustCompile(`^(cluster|addons|source\.(git|ref|dir))$|\.terraform\.(dir|workspace|varFiles|backendConfig)$|` +
		`\.releases\[\]\.(name|namespace|chart|repo|valuesFiles)$|\.(image|url|tokenFile|job\.namespace|ssh\.config|systemUpgrade\.plan)$`)
	joinedBefore = regexp.MustCompile(`[A-Za-z0-9]$`)
	joinedAfter  = regexp.MustCompile(`^[A-Za-z0-9]`)
	wholeVersion = regexp.MustCompile(`^[vV]?\d+\.\d+\.\d+$`)

	kubernetesClients = []string{"kubectl", "helm", "flux", "oc"}
	narrowingFlags    = []string{"-l", "--selector", "--field-selector", "-n", "--namespace", "--context", "--kube-context"}
)

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (d *decoder) objectToBlankParams(u spec.Upgrade) {
	for _, use := range d.paramUses() {
		if use.AsVersion || !isBlank(u.Params[use.Param]) || use.mayBeBlank(u.Params[use.Param] == "" && d.defaults[use.Param] == "") {
			continue
		}
		d.problems.add(problem{use.Line, use.Path, "param " + use.Param + " is empty, which could widen this field or switch it off; " +
			"give the param a value, or take it out of the field"})
	}
}

// mayBeBlank takes a param for optional if the file itself gives it no value.
func (p ParamUse) mayBeBlank(optional bool) bool {
	switch field := p.Field(); {
	case anyText.MatchString(field):
		return true
	case p.InCommand() && len(p.Earlier) > 0:
		return optional && !p.narrowsCommand()
	case !optional:
		return false
	case field == "version" || field == "steps[].version":
		return wholeVersion.MatchString(p.Before)
	default:
		return (p.InCommand() || oneName.MatchString(field)) && (joinedBefore.MatchString(p.Before[max(len(p.Before)-1, 0):]) || joinedAfter.MatchString(p.After))
	}
}

// narrowsCommand reports whether the argument says which objects kubectl or its like acts on.
func (p ParamUse) narrowsCommand() bool {
	flag, _, _ := strings.Cut(p.Before, "=")
	return slices.Contains(kubernetesClients, path.Base(p.Earlier[0])) &&
		(slices.Contains(narrowingFlags, flag) || slices.Contains(narrowingFlags, p.Earlier[len(p.Earlier)-1]))
}
