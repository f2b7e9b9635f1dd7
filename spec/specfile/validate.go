package specfile

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/base/window"
	"github.com/refit-project/refit/spec"
)

const labelRule = "use at most 63 lower-case letters, digits and -, with a letter or digit at each end"

func (d *decoder) validate(u spec.Upgrade) {
	d.validateHeader("apiVersion", u.APIVersion, spec.APIVersion)
	d.validateHeader("kind", u.Kind, spec.Kind)
	d.validateClusterName(u.Cluster, "cluster")
	if len(u.Steps) == 0 {
		d.invalid("steps", "missing; list at least one terraform, nodes or helm step")
	}

	named := map[string]string{}
	for _, s := range placedSteps(u) {
		if s.Name != "" {
			d.validateName("step", s.Name, s.path, named)
		}
		d.validateStep(s.Step, s.target, s.path)
	}
	d.validateHops(u)
	d.validateDowngrades(u)
	d.validateRevision(u)
	d.validateChecks(u)
	d.validateAroundManaged(u)
	d.validateSource(u)
	d.validateWaivers(u.Waive)
	d.validateItems(u.Addons, "addons")
	for i, w := range u.Windows {
		d.validateWindow(w, item("windows", i))
	}
	d.validateEachMinor(u)
}

func (d *decoder) validateClusterName(name, path string) {
	switch {
	case strings.TrimSpace(name) == "":
		d.invalid(path, "missing; name the cluster, which in local mode is a kubeconfig context")
	case len(name) > maxClusterBytes:
		d.invalid(path, "longer than %d bytes; give the context a shorter name", maxClusterBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		d.invalid(path, "%s has a control character; remove it", excerpt.Quoted(name))
	}
}

// validateName adds the path of a step or a route to named, under its name.
func (d *decoder) validateName(noun, name, path string, named map[string]string) {
	switch first, taken := named[name]; {
	case len(validation.IsDNS1123Label(name)) > 0:
		d.invalid(path+".name", "%s is not a valid %s name; %s", excerpt.Quoted(name), noun, labelRule)
	case taken:
		d.invalid(path+".name", "%s is also the name of %s; give each %s its own", excerpt.Quoted(name), first, noun)
	default:
		named[name] = path
	}
}

func (d *decoder) validateWindow(w spec.Window, path string) {
	for i, day := range w.Days {
		if _, err := window.ParseDay(day); err != nil {
			d.invalid(item(path+".days", i), "found %s; %v", excerpt.Quoted(day), err)
		}
	}
	clock := func(field, text string) (int, bool) {
		minute, err := window.ParseClock(text)
		if text == "" {
			d.invalid(path+field, "missing; %v", err)
		} else if err != nil {
			d.invalid(path+field, "found %s; %v", excerpt.Quoted(text), err)
		}
		return minute, err == nil
	}
	start, hasStart := clock(".start", w.Start)
	end, hasEnd := clock(".end", w.End)
	switch {
	case hasStart && start == window.Day:
		d.invalid(path+".start", "24:00 is the end of a day; write 00:00, and name the day on which the window opens")
	case hasStart && hasEnd && start == end:
		d.invalid(path+".end", "is the same as start; for a whole day write 00:00 and 24:00")
	}
	if _, err := window.ParseZone(w.TimeZone); err != nil {
		d.invalid(path+".timeZone", "found %s; %v", excerpt.Quoted(w.TimeZone), err)
	}
}

func (d *decoder) validateHeader(path, found, want string) {
	if found == "" {
		d.invalid(path, "missing; add %q", path+": "+want)
	} else if found != want {
		d.invalid(path, "found %s; write %s", excerpt.Quoted(found), want)
	}
}

// validateHops checks that the steps' own versions lead up to the upgrade's.
func (d *decoder) validateHops(u spec.Upgrade) {
	for i, s := range u.Steps {
		if s.Downgrades() { // it is no hop
			continue
		}
		path := item("steps", i) + ".version"
		later := slices.IndexFunc(u.Steps[:i], func(earlier spec.Step) bool {
			return !earlier.Downgrades() && version.IsPast(earlier.Version, s.Version) && !version.IsPast(earlier.Version, u.Version)
		})
		if version.IsPast(s.Version, u.Version) {
			d.invalid(path, "%s is past the upgrade's version %s; lower it, or raise the one at the top", excerpt.Of(s.Version), excerpt.Of(u.Version))
		} else if later >= 0 {
			d.invalid(path, "%s is before %s of steps[%d]; put the steps in rising order", excerpt.Of(s.Version), excerpt.Of(u.Steps[later].Version), later)
		}
	}
}

// anyBroken reports whether one of the fields is there but could not be read.
func (d *decoder) anyBroken(path string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return d.broken[child(path, field)] })
}

func (d *decoder) validateSelector(selector, path, example string) {
	if _, err := labels.Parse(selector); err != nil {
		d.invalid(path, "%s is not a label selector; write it as for kubectl -l, such as %s", excerpt.Quoted(selector), example)
	}
}

func (d *decoder) validateItems(items []string, path string) {
	for i, text := range items {
		if strings.TrimSpace(text) == "" {
			d.invalid(item(path, i), "is empty; fill it in or remove it")
		}
	}
}

func (d *decoder) validateWaivers(waivers spec.Waivers) {
	ids := asText(spec.FindingIDs()...)
	for i, waiver := range waivers {
		path := item("waive", i)
		id, _ := spec.SplitWaiver(waiver)
		switch near := nearest(string(id), ids); {
		case d.broken[path]:
		case id.InsteadOfWaiver() != "":
			d.invalid(path, "%s can't be waived; %s", id, id.InsteadOfWaiver())
		case slices.Contains(ids, string(id)):
		case near != "":
			d.invalid(path, "%s is not the ID of a finding; did you mean %q?", excerpt.Quoted(string(id)), near)
		default:
			d.invalid(path, "%s is not the ID of a finding; copy one from what refit plan prints", excerpt.Quoted(string(id)))
		}
	}
}
