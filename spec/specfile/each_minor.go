package specfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// maxHopName leaves room for the hop, as in NAME-1-33.
const maxHopName = 57

var (
	openForms = map[string]string{"version": spec.OpenVersion, "version.minor": spec.OpenVersionMinor, "version.bare": spec.OpenVersionBare}

	// spellOpen puts the expressions back, also in text that has been quoted.
	spellOpen = func() *strings.Replacer {
		var pairs []string
		for name, open := range openForms {
			expression := opening + " " + name + " " + closing
			pairs = append(pairs, open, expression, strings.Trim(strconv.Quote(open), `"`), expression)
		}
		return strings.NewReplacer(pairs...)
	}()
	encodeOpen = strings.NewReplacer(
		spec.OpenVersion, "${{ version }}", spec.OpenVersionMinor, "${{ version.minor }}", spec.OpenVersionBare, "${{ version.bare }}")

	hopName = regexp.MustCompile(`^(.+)-1-\d+$`)
)

// isEachMinor reports whether an item of a list of steps is one.
func isEachMinor(step *node) bool {
	return slices.ContainsFunc(step.entries, func(e entry) bool { return e.key == "eachMinor" })
}

// placedStep is a step, with its text at the version that it ends at.
type placedStep struct {
	spec.Step
	path, target string
}

// placedSteps has an eachMinor's own steps right after it.
func placedSteps(u spec.Upgrade) (all []placedStep) {
	at := u.EachMinorAt()
	for i, step := range u.Steps {
		path, target := item("steps", i), u.Target(step)
		if at >= 0 && i > at && step.EachMinor == nil {
			step = step.WithVersion(target)
		}
		all = append(all, placedStep{step, path, target})
		if step.EachMinor != nil {
			for j, inner := range step.EachMinor.Steps {
				all = append(all, placedStep{inner.WithVersion(target), item(path+".eachMinor.steps", j), target})
			}
		}
	}
	return all
}

func (d *decoder) validateEachMinor(u spec.Upgrade) {
	at := u.EachMinorAt()
	if at < 0 {
		return
	}
	step, path := u.Steps[at], item("steps", at)
	for i, later := range u.Steps {
		if i > at && later.EachMinor != nil {
			d.invalid(item("steps", i)+".eachMinor", "is the second, and %s has taken the cluster through its minors by then; move these steps into that one", path)
		}
	}
	if u.Target(step) == "" && !d.broken["version"] && !d.broken[path+".version"] {
		d.invalid(path+".eachMinor", "needs a version to go to; set one at the top of the file")
	}
	if len(step.Validate.Checks) > 0 {
		d.invalid(path+".validate.checks", "can't stand beside eachMinor; move them to the top of the file, or to one of its steps")
	}
	d.validateVia(step.EachMinor.Via, u.Target(step), path+".eachMinor.via")
	d.validateHopSteps(step.EachMinor.Steps, path+".eachMinor.steps")
	d.validateHopNames(u, at)
	d.validateOpenVersions(u, path)
}

func (d *decoder) validateVia(via []string, target, path string) {
	end, noTarget := version.Parse(target)
	var last version.Version
	for i, text := range via {
		switch v, err := version.Parse(text); {
		case err != nil:
			d.invalid(item(path, i), "%v", err)
		case noTarget == nil && v.MinorNumber() == end.MinorNumber():
			d.invalid(item(path, i), "%s is in the minor of the version %s, at which that hop ends; remove it", excerpt.Of(text), excerpt.Of(target))
		case version.IsPast(text, target):
			d.invalid(item(path, i), "%s is past the version %s; remove it, or raise that version", excerpt.Of(text), excerpt.Of(target))
		case last.String() != "" && v.MinorNumber() <= last.MinorNumber():
			d.invalid(item(path, i), "%s follows %s; list one version for each minor, in rising order", excerpt.Of(text), excerpt.Of(last.String()))
		default:
			last = v
		}
	}
}

func (d *decoder) validateHopSteps(steps []spec.Step, path string) {
	mayMove := func(step spec.Step) bool { return step.Changes().Version() }
	if len(steps) == 0 {
		d.invalid(path, "missing; list the steps that take the control plane to the next minor")
	} else if !slices.ContainsFunc(steps, mayMove) {
		d.invalid(path, "has no step that could upgrade the control plane; add a terraform, nodes or run step")
	}
	for i, step := range steps {
		if step.EachMinor != nil {
			d.invalid(item(path, i)+".eachMinor", "is inside another; move its steps into that one")
		}
		if step.Version != "" {
			d.invalid(item(path, i)+".version", "is set by each hop; remove it, and list the patches in via")
		}
	}
}

// validateHopNames covers the steps after eachMinor too, since a hop may need their roll.
func (d *decoder) validateHopNames(u spec.Upgrade, at int) {
	u.Steps = slices.Clone(u.Steps)
	u.Steps[at].EachMinor = &spec.EachMinor{Steps: slices.Clone(u.Steps[at].EachMinor.Steps)}
	u.NameSteps()
	all := placedSteps(u)
	for _, step := range all[at+1:] {
		if len(step.Name) > maxHopName {
			d.invalid(step.path+".name", "leaves no room for a hop's number; use at most %d characters", maxHopName)
		}
	}
	for _, step := range all {
		match := hopName.FindStringSubmatch(step.Name)
		if match != nil && slices.ContainsFunc(all[at+1:], func(other placedStep) bool { return other.Name == match[1] }) {
			d.invalid(step.path+".name", "%s is what step %s is called in a hop; choose another name", excerpt.Quoted(step.Name), match[1])
		}
	}
}

// validateOpenVersions refuses the two texts that Encode could not tell from an expression.
func (d *decoder) validateOpenVersions(u spec.Upgrade, path string) {
	if len(d.problems) > 0 {
		return
	}
	document, _ := json.Marshal(u) // it has only what JSON can hold
	found := 0
	for _, open := range spec.OpenVersions {
		found += strings.Count(string(document), string(open))
		if strings.Contains(string(document), "$"+string(open)) {
			d.invalid(path, "from here on, a param that ends in $ can't stand right before a version; put something between them")
		}
	}
	if found != d.leftOpen {
		d.invalid(path, "a file with eachMinor can't hold the characters U+FDD0 to U+FDD2; remove them")
	}
}
