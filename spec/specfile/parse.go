package specfile

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/yamlfile"
)

// node is a parsed value, the same for YAML and JSON.
type node struct {
	kind nodeKind
	line int
	// text is a scalar as written, so that 1.30 keeps its zero.
	text string
	// unquoted marks YAML text that other tools may read as something else.
	unquoted bool
	// literal is what a fleet's JSON has in its place, such as the number or boolean that a free-form value has been read as.
	literal json.RawMessage
	items   []*node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
	// stray marks a key with no value inside { }, which is often the rest of a text with a comma.
	stray bool
}

type nodeKind int

const (
	nullNode nodeKind = iota
	textNode
	numberNode
	boolNode
	listNode
	mapNode
)

func (n *node) describe() string {
	switch n.kind {
	case nullNode:
		return "nothing"
	case listNode:
		return "a list"
	case mapNode:
		return "a mapping"
	default:
		return excerpt.Quoted(n.text)
	}
}

// parse returns the file's one document. An error means that it can't be read any further.
func (d *decoder) parse(data []byte) (*node, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; %s", maxFileBytes>>20, d.shrink())
	}
	text, err := yamlfile.Text(data)
	if err != nil {
		return nil, err
	}
	// The YAML parser refuses some valid JSON, such as surrogate pairs.
	if json.Valid(text) {
		return d.parseJSON(text)
	}
	return d.parseYAML(text)
}

var errEmpty = errors.New("the file is empty; an upgrade needs apiVersion, kind, cluster and steps")

// shrink is the fix for a file that is too large.
func (d *decoder) shrink() string {
	if d.isWebhook {
		return "share the routes out among several receivers"
	}
	return shrink
}

// count charges one value to the limits.
func (d *decoder) count(line, depth int, text string) error {
	d.values++
	d.text += len(text)
	switch {
	case depth > maxDepth:
		return problem{line: line, message: fmt.Sprintf("values are nested more than %d deep; flatten them, and check that no alias refers to itself", maxDepth)}
	case d.values > maxValues || d.text > maxTextBytes:
		return problem{line: line, message: fmt.Sprintf("the file has more than %d values or %d MiB of text, counting each use of an alias; %s", maxValues, maxTextBytes>>20, d.shrink())}
	}
	return nil
}

// addEntry adds a key to a mapping, unless seen has it already.
func (d *decoder) addEntry(n *node, seen map[string]int, path string, e entry) {
	if first, ok := seen[e.key]; ok {
		d.problems.add(problem{e.line, child(path, e.key), fmt.Sprintf("duplicate key, first set on line %d; keep one of them", first)})
		return
	}
	seen[e.key] = e.line
	n.entries = append(n.entries, e)
}
