package addons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/yamlfile"
)

var (
	nameForm       = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$`)
	imageForm      = regexp.MustCompile(`^[a-z0-9][\w.-]*((:\d+)?(/[\w.-]+)+)?$`)
	numberForm     = regexp.MustCompile(`^v?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?$`)
	kubernetesForm = regexp.MustCompile(`^v?1\.([1-9]\d{0,2})$`)
)

// parser keeps its first mistake. It reads scalars as they are written, so 1.30 needs no quotes.
type parser struct{ mistake error }

type fields map[string]*yaml.Node

func (t Table) withDocuments(documents []*yaml.Node, source string) (Table, error) {
	if err := yamlfile.AtMostOne(documents); err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, yamlfile.Mistake{Line: 1, Message: "the file is empty; begin it with addons:, and list the add-ons under that"}
	}
	p, top := &parser{}, documents[0].Content[0]
	list := p.fields(top, "addons")["addons"]
	if list == nil {
		p.fail(top, "addons is missing; list the add-ons under it")
	}
	var names []string
	for _, item := range p.list(list, "addons") {
		a := p.addon(item, t, source)
		if slices.Contains(names, a.name) {
			p.fail(item, "%s is listed twice; join the two", a.name)
		}
		t, names = t.with(a), append(names, a.name)
	}
	return t, p.mistake
}

func (p *parser) addon(n *yaml.Node, known Table, source string) addon {
	f := p.fields(n, "name", "images", "except", "workload", "sameMinor", "source", "read", "knownUpTo", "versions")
	a := addon{
		name: p.text(f, "name"), images: p.images(f, "images"), except: p.images(f, "except"), workload: p.text(f, "workload"),
		source: cmp.Or(p.text(f, "source"), source), read: p.text(f, "read"),
	}
	if !nameForm.MatchString(a.name) {
		p.fail(cmp.Or(f["name"], n), "an add-on needs a name of lower-case letters, digits and -, such as cert-manager")
	}
	if _, err := time.Parse(time.DateOnly, a.read); a.read != "" && err != nil {
		p.fail(f["read"], "read is not a date; write it as 2026-12-31")
	}
	if flag := f["sameMinor"]; flag != nil && flag.Decode(&a.sameMinor) != nil {
		p.fail(flag, "sameMinor is neither true nor false; write one of them")
	}
	var before addon
	i := known.index(a.name)
	if i >= 0 {
		before = known[i]
	}
	defaults := row{source: a.source, knownUpTo: p.kubernetes(f, "knownUpTo")}
	for _, item := range p.list(f["versions"], "versions") {
		r := p.row(item, defaults, before)
		if slices.ContainsFunc(a.rows, func(other row) bool { return other.version.compare(r.version) == 0 }) {
			p.fail(item, "version %s is listed twice; keep one row", r.version)
		}
		a.rows = append(a.rows, r)
	}
	switch {
	case i >= 0:
	case len(a.images) == 0:
		p.fail(n, "%s is a new add-on, and has no images; list them, or correct the name", a.name)
	case len(a.rows) == 0 && !a.sameMinor:
		p.fail(n, "%s has no versions; add a row such as {version: 1.4, max: 1.34}", a.name)
	}
	return a
}

// row takes a missing tag from the row that it replaces.
func (p *parser) row(n *yaml.Node, defaults row, before addon) row {
	f := p.fields(n, "version", "tag", "min", "max", "testedMin", "testedMax", "knownUpTo", "source")
	if f["version"] == nil {
		p.fail(n, "the row has no version; add the add-on's own, such as version: 1.4")
	}
	r := row{
		version: p.number(f, "version"), tag: p.number(f, "tag"),
		min: p.kubernetes(f, "min"), max: p.kubernetes(f, "max"), testedMin: p.kubernetes(f, "testedMin"), testedMax: p.kubernetes(f, "testedMax"),
		knownUpTo: cmp.Or(p.kubernetes(f, "knownUpTo"), defaults.knownUpTo), source: cmp.Or(p.text(f, "source"), defaults.source),
	}
	if f["tag"] == nil {
		r.tag = r.version
		if i := slices.IndexFunc(before.rows, func(old row) bool { return old.version.sameMinor(r.version) }); i >= 0 {
			r.tag.major, r.tag.minor = before.rows[i].tag.major, before.rows[i].tag.minor
		} else if slices.ContainsFunc(before.rows, func(old row) bool { return old.tag != old.version }) {
			p.fail(n, "the images of %s have other versions than it has; add theirs as tag", before.name)
		}
	}
	bounds := slices.DeleteFunc([]int{r.min, r.testedMin, r.testedMax, r.max}, func(bound int) bool { return bound == 0 })
	switch {
	case len(bounds) == 0:
		p.fail(n, "the row has no bound; add min, max, testedMin or testedMax")
	case !slices.IsSorted(bounds):
		p.fail(n, "the bounds are out of order; they must rise from min over testedMin and testedMax to max")
	case r.knownUpTo > 0 && r.knownUpTo < slices.Max(bounds):
		p.fail(n, "a bound is past knownUpTo; raise knownUpTo, or leave it out")
	}
	return r
}

func (p *parser) fail(at *yaml.Node, format string, args ...any) {
	if p.mistake == nil {
		p.mistake = yamlfile.Mistake{Line: at.Line, Message: fmt.Sprintf(format, args...)}
	}
}

func (p *parser) fields(n *yaml.Node, allowed ...string) fields {
	f := fields{}
	if n = yamlfile.Resolve(n); n.Kind != yaml.MappingNode {
		p.fail(n, "this is not a set of fields; write them as in %s: VALUE", allowed[0])
		return f
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if !slices.Contains(allowed, pair[0].Value) {
			p.fail(pair[0], "%s is not a field here; use %s", excerpt.Quoted(pair[0].Value), strings.Join(allowed, ", "))
		}
		f[pair[0].Value] = yamlfile.Resolve(pair[1])
	}
	return f
}

func (p *parser) list(n *yaml.Node, name string) []*yaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		p.fail(n, "%s is not a list; put its items in [ ], or each after a -", name)
		return nil
	}
	return n.Content
}

func (p *parser) text(f fields, name string) string {
	n := f[name]
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode || n.Value == "" || n.Tag == "!!null" {
		p.fail(n, "%s needs one value; write that, or leave the field out", name)
	}
	return n.Value
}

func (p *parser) images(f fields, name string) (images []string) {
	for _, item := range p.list(f[name], name) {
		image := yamlfile.Resolve(item).Value
		if !imageForm.MatchString(image) {
			p.fail(item, "this is not an image's name; write it with no tag, digest or *, as in acme/operator")
		}
		images = append(images, image)
	}
	return images
}

func (p *parser) number(f fields, name string) number {
	n, ok := parseNumber(numberForm, p.text(f, name))
	if !ok && f[name] != nil {
		p.fail(f[name], "%s is not a version; write 1.4 for all its patches, or 1.4.2 for those from that one on", name)
	}
	return n
}

func (p *parser) kubernetes(f fields, name string) int {
	match := kubernetesForm.FindStringSubmatch(p.text(f, name))
	if match == nil {
		if f[name] != nil {
			p.fail(f[name], "%s is not a minor version of Kubernetes; write it as 1.34", name)
		}
		return 0
	}
	return digits(match[1])
}

// parseNumber takes a form whose groups are the three numbers.
func parseNumber(form *regexp.Regexp, text string) (number, bool) {
	match := form.FindStringSubmatch(text)
	if match == nil {
		return number{}, false
	}
	n := number{digits(match[1]), digits(match[2]), noPatch}
	if match[3] != "" {
		n.patch = digits(match[3])
	}
	return n, true
}

func digits(text string) int {
	n, _ := strconv.Atoi(text) // the forms allow only a few
	return n
}
