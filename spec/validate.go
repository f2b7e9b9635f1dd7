package spec

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/version"
)

const labelRule = "use at most 63 lower-case letters, digits and -, with a letter or digit at each end"

func (d *decoder) validate(u Upgrade) {
	d.validateHeader("apiVersion", u.APIVersion, APIVersion)
	d.validateHeader("kind", u.Kind, Kind)
	switch {
	case strings.TrimSpace(u.Cluster) == "":
		d.invalid("cluster", "missing; name the cluster, which in local mode is a kubeconfig context")
	case len(u.Cluster) > maxClusterBytes:
		d.invalid("cluster", "longer than %d bytes; give the context a shorter name", maxClusterBytes)
	case strings.ContainsFunc(u.Cluster, unicode.IsControl):
		d.invalid("cluster", "%s has a control character; remove it", quote(u.Cluster))
	}
	if len(u.Steps) == 0 {
		d.invalid("steps", "missing; list at least one terraform, nodes or helm step")
	}

	named := map[string]string{}
	for i, s := range u.Steps {
		path := item("steps", i)
		switch first, taken := named[s.Name]; {
		case s.Name == "":
		case len(validation.IsDNS1123Label(s.Name)) > 0:
			d.invalid(path+".name", "%s is not a valid step name; %s", quote(s.Name), labelRule)
		case taken:
			d.invalid(path+".name", "%s is also the name of %s; give each step its own", quote(s.Name), first)
		default:
			named[s.Name] = path
		}
		d.validateStep(s, path)
	}
	d.validateHops(u)
}

func (d *decoder) validateHeader(path, found, want string) {
	if found == "" {
		d.invalid(path, "missing; add %q", path+": "+want)
	} else if found != want {
		d.invalid(path, "found %s; write %s", quote(found), want)
	}
}

// validateHops checks that the steps' own versions lead up to the upgrade's.
func (d *decoder) validateHops(u Upgrade) {
	past := func(a, b string) bool {
		relation, err := version.Compare(a, b)
		return err == nil && relation == version.Past
	}
	for i, s := range u.Steps {
		path := item("steps", i) + ".version"
		later := slices.IndexFunc(u.Steps[:i], func(earlier Step) bool {
			return past(earlier.Version, s.Version) && !past(earlier.Version, u.Version)
		})
		if past(s.Version, u.Version) {
			d.invalid(path, "%s is past the upgrade's version %s; lower it, or raise the one at the top", clip(s.Version), clip(u.Version))
		} else if later >= 0 {
			d.invalid(path, "%s is before %s of steps[%d]; put the steps in rising order", clip(s.Version), clip(u.Steps[later].Version), later)
		}
	}
}

// anyBroken reports whether one of the fields is there but could not be read.
func (d *decoder) anyBroken(path string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return d.broken[child(path, field)] })
}
