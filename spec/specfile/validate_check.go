package specfile

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

var (
	apiVersionForm = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[a-z]([a-z0-9-]*[a-z0-9])?$`)
	kindForm       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	credentialKey  = regexp.MustCompile(`(?i)token|secret|passw|credential|signature|api[-_]?key|^(key|sig|auth)$`)
)

func (d *decoder) validateChecks(u spec.Upgrade) {
	shared := map[string]string{}
	d.validateCheckList(u.Validate.Checks, "validate.checks", shared)
	for _, s := range placedSteps(u) {
		path := s.path + ".validate.checks"
		d.validateCheckList(s.Validate.Checks, path, maps.Clone(shared))
		for j, c := range s.Validate.Checks {
			if s.Nodes == nil && c.OnNode() {
				d.invalid(item(path, j), "runs on a node, but this step rolls no nodes; move the check to a nodes step")
			} else if s.Nodes == nil && slices.Contains(c.When, spec.MomentNode) {
				d.invalid(item(path, j)+".when", "has node, but this step rolls no nodes; remove it, or move the check to a nodes step")
			}
		}
	}
}

// validateCheckList adds each check's path to named, under its name.
func (d *decoder) validateCheckList(checks []spec.Check, path string, named map[string]string) {
	size := 0
	for i, c := range checks {
		at := item(path, i)
		switch first, taken := named[c.Name]; {
		case strings.TrimSpace(c.Name) == "":
			d.invalid(at+".name", "missing; give the name that status and failures will show")
		case len(c.Name) > maxCheckName || strings.ContainsFunc(c.Name, unicode.IsControl):
			d.invalid(at+".name", "%s is not a valid check name; use one line of at most %d bytes", excerpt.Quoted(c.Name), maxCheckName)
		case taken:
			d.invalid(at+".name", "%s is also the name of %s; give each check its own", excerpt.Quoted(c.Name), first)
		default:
			named[c.Name] = at
		}
		d.validateCheck(c, at)
		c.When, c.Timeout = nil, 0    // or the defaults could take an encoded upgrade past the limit
		encoded, _ := json.Marshal(c) // it has only text
		size += len(encoded)
	}
	if size > maxChecksBytes {
		d.invalid(path, "takes %d bytes as JSON, and the limit is %d KiB; move long commands into scripts", size, maxChecksBytes>>10)
	}
}

func (d *decoder) validateCheck(c spec.Check, path string) {
	for i, when := range c.When {
		if !slices.Contains(spec.Moments, when) {
			d.invalid(item(path+".when", i), "found %s; write start, node, step or end", excerpt.Quoted(string(when)))
		}
	}
	switch kinds := c.Kinds(); {
	case len(kinds) > 1:
		d.invalid(path, `has %s; a check does one thing, so start each with its own "- "`, strings.Join(kinds, " and "))
	case len(kinds) == 0:
		if !d.anyBroken(path, "resource", "prometheus", "http", "exec", "ssh", "job") {
			d.invalid(path, "checks nothing; give it one of resource, prometheus, http, exec, ssh and job")
		}
	case c.OnNode() && slices.ContainsFunc(c.When, func(when spec.Moment) bool { return when != spec.MomentNode }):
		d.invalid(path+".when", "%s runs on a node, so it is only due after one; write [node]", kinds[0])
	case c.Action().Preset() != "":
		d.invalid(path+".ssh.preset", "changes the node, and a check is run again and again; write a script")
	case c.Exec != nil || c.OnNode():
		d.validateAction(c.Action(), path, spec.KindsForANode)
	case c.Env != nil || c.Timeout != 0:
		d.invalid(path, "has env or timeout, which are only for exec, ssh and job; remove them. validate.timeout bounds the wait for a check")
	case c.Resource != nil:
		d.validateResourceCheck(*c.Resource, path+".resource")
	case c.HTTP != nil:
		d.validateCheckURL(c.HTTP.URL, path+".http.url")
	default:
		d.validateCheckURL(c.Prometheus.URL, path+".prometheus.url")
		d.validateItems(c.Prometheus.MayBeAbsent, path+".prometheus.mayBeAbsent")
		if strings.TrimSpace(c.Prometheus.Query) == "" {
			d.invalid(path+".prometheus.query", "missing; write PromQL that returns nothing while all is well, such as up == 0")
		}
	}
}

func (d *decoder) validateResourceCheck(r spec.ResourceCheck, path string) {
	if !apiVersionForm.MatchString(r.APIVersion) {
		d.invalid(path+".apiVersion", "found %s; write it as in the object's manifest, such as v1 or apps/v1", excerpt.Quoted(r.APIVersion))
	}
	if !kindForm.MatchString(r.Kind) {
		d.invalid(path+".kind", "found %s; write it as in the object's manifest, such as Deployment", excerpt.Quoted(r.Kind))
	}
	if r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		d.invalid(path+".namespace", "%s is not a valid namespace; %s", excerpt.Quoted(r.Namespace), labelRule)
	}
	d.validateSelector(r.Selector, path+".selector", "app=cart,tier!=test")
	if strings.TrimSpace(r.Expr) == "" {
		d.invalid(path+".expr", "missing; write CEL that is true of a healthy object, such as object.status.phase == 'Ready'")
	}
}

// validateCheckURL never quotes the URL, which may hold a credential.
func (d *decoder) validateCheckURL(text, path string) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		d.invalid(path, "not a URL; write the whole address, from http:// or https:// on")
	case u.User != nil || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), credentialKey.MatchString):
		d.invalid(path, "has a credential, which would land in Temporal's history; put a bearer token in a file on the worker and name it in tokenFile, or use an exec check")
	}
}
