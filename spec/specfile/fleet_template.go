package specfile

import (
	"encoding/json"
)

// writeTemplate writes a fleet's upgrade as JSON that reads the same, with its expressions as they are and
// the given params in place of its own. It must have been bound, since only that tells a number from text.
func writeTemplate(template *node, given map[string]string) json.RawMessage {
	fields := asWritten(template).(map[string]any)
	if params, has := fields["params"].(map[string]any); has {
		for name, value := range given {
			params[name] = value
		}
	}
	data, _ := json.Marshal(fields) // it has only what JSON can hold
	return data
}

func asWritten(n *node) any {
	switch {
	case n.literal != nil:
		return n.literal
	case n.kind == nullNode:
		return nil
	case n.kind == listNode:
		list := make([]any, len(n.items))
		for i, element := range n.items {
			list[i] = asWritten(element)
		}
		return list
	case n.kind == mapNode:
		mapping := map[string]any{}
		for _, e := range n.entries {
			mapping[e.key] = asWritten(e.value)
		}
		return mapping
	}
	return n.text // any field but a free-form one takes its number or boolean as text too
}
