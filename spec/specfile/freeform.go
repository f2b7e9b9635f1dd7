package specfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/base/excerpt"
)

var (
	trailingZero = regexp.MustCompile(`^[-+]?[0-9]*\.[0-9]*0$`)
	leadingZero  = regexp.MustCompile(`^[-+]?0[0-9_]`)
	jsonNumber   = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
)

// freeForm converts a value of vars or values to one that encoding/json writes in its canonical form.
func (d *decoder) freeForm(n *node, path string, in scope) any {
	switch n.kind {
	case nullNode:
		return nil
	case listNode:
		list := make([]any, len(n.items))
		for i, element := range n.items {
			list[i] = d.freeForm(element, item(path, i), in)
		}
		return list
	case mapNode:
		mapping := map[string]any{}
		for _, e := range slices.SortedFunc(slices.Values(n.entries), func(a, b entry) int { return strings.Compare(a.key, b.key) }) {
			d.checkKey(e, path)
			mapping[e.key] = d.freeForm(e.value, child(path, e.key), in)
		}
		return mapping
	case numberNode:
		return n.readAs(d.number(n, path))
	case boolNode:
		var value bool
		d.bindBool(n, &value, path, in)
		return n.readAs(value)
	default:
		// Helm would take "no" for true in a template, and no for false in a values file.
		if value, ok := booleans[strings.ToLower(n.text)]; ok && n.unquoted {
			d.reject(n.line, path, "%s could be text or a boolean; write %t, or %q for the text", n.text, value, n.text)
		}
		text, _ := d.expand(n, path, in)
		return text
	}
}

func (n *node) readAs(value any) any {
	n.literal, _ = json.Marshal(value) // it has only what JSON can hold
	return value
}

func (d *decoder) number(n *node, path string) any {
	if trailingZero.MatchString(n.text) {
		// Terraform and Helm would turn the version 1.30 into 1.3.
		return n.text
	}
	if leadingZero.MatchString(n.text) {
		d.reject(n.line, path, "%s could be text, octal or decimal; put it in quotes, start it with 0o for octal, or drop the zero", excerpt.Of(n.text))
		return nil
	}
	digits := strings.TrimPrefix(strings.ReplaceAll(n.text, "_", ""), "+")
	if unsigned, negative := strings.CutPrefix(digits, "-"); strings.HasPrefix(unsigned, ".") {
		digits = "0" + unsigned
		if negative {
			digits = "-" + digits
		}
	}
	if jsonNumber.MatchString(digits) && !trailingZero.MatchString(digits) {
		return json.Number(digits)
	}
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return whole
	}
	d.reject(n.line, path, "%s is not a number that JSON can hold; write it in plain digits, or in quotes for text", excerpt.Quoted(n.text))
	return nil
}
