package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// place is where a value is in an object.
type place struct {
	path string
	// names are the keys on the way there. A variable's value has the variable's name for its last.
	names []string
}

// difference is one field that differs, with nothing hidden. A side is nil if it lacks the field.
type difference struct {
	place
	old, new any
}

// summary is shown in place of a value.
type summary string

var simpleKey = regexp.MustCompile(`^[\w-]+$`)

func (p place) field(key string, siblings ...map[string]any) place {
	next := place{path: strings.TrimPrefix(p.path+"."+key, "."), names: append(slices.Clip(p.names), key)}
	if !simpleKey.MatchString(key) {
		next.path = p.path + `["` + key + `"]`
	}
	for _, fields := range siblings {
		if name, _ := fields["name"].(string); key == "value" && name != "" {
			next.names[len(p.names)] = name
		}
	}
	return next
}

func (p place) item(name string) place { return place{p.path + "[" + name + "]", p.names} }

// differences goes down to single values, and to lists of them. A null is the same as no field.
func differences(before, after map[string]any) []difference {
	var w walk
	w.maps(place{}, before, after)
	return w.found
}

type walk struct{ found []difference }

func (w *walk) values(at place, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case before == nil && strings.HasSuffix(at.path, ".openAPIV3Schema"):
		w.found = append(w.found, difference{at, nil, summary("(a schema)")})
	case after == nil && strings.HasSuffix(at.path, ".openAPIV3Schema"):
		w.found = append(w.found, difference{at, summary("(a schema)"), nil})
	case (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0:
		w.maps(at, oldMap, newMap)
	case (wasList || before == nil) && (isList || after == nil) && (hasParts(before) || hasParts(after)):
		w.lists(at, oldList, newList)
	case hasParts(before) || hasParts(after): // its type changes
		w.values(at, before, nil)
		w.values(at, nil, after)
	default:
		w.found = append(w.found, difference{at, before, after})
	}
}

// hasParts is true for a value that is not shown in one piece.
func hasParts(value any) bool {
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	return len(fields) > 0 || slices.ContainsFunc(items, func(item any) bool {
		_, isMap := item.(map[string]any)
		_, isList := item.([]any)
		return isMap || isList
	})
}

func (w *walk) maps(at place, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if key == "name" && len(keys) > 1 && strings.HasSuffix(at.path, fmt.Sprintf("[%v]", either(before[key], after[key]))) {
			continue // the path says it
		}
		w.values(at.field(key, before, after), before[key], after[key])
	}
}

func either(a, b any) any {
	if a != nil {
		return a
	}
	return b
}

// lists pairs items by their names. Without those it passes over the items that both sides have.
func (w *walk) lists(at place, before, after []any) {
	oldNames, oldItems := byName(before)
	newNames, newItems := byName(after)
	if oldItems == nil || newItems == nil {
		w.unnamed(at, before, after)
		return
	}
	var oldOrder, newOrder []any
	for _, name := range oldNames {
		if newItems[name] == nil {
			w.values(at.item(name), oldItems[name], nil)
		} else {
			oldOrder = append(oldOrder, name)
		}
	}
	for _, name := range newNames {
		w.values(at.item(name), oldItems[name], newItems[name])
		if oldItems[name] != nil {
			newOrder = append(newOrder, name)
		}
	}
	w.values(place{path: at.path + " (order)"}, oldOrder, newOrder)
}

// byName returns nothing unless each item has a name of its own.
func byName(list []any) (names []string, items map[string]any) {
	items = map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		if name == "" || items[name] != nil {
			return nil, nil
		}
		names, items[name] = append(names, name), item
	}
	return names, items
}

func (w *walk) unnamed(at place, before, after []any) {
	for _, op := range difflib.NewMatcher(texts(before), texts(after)).GetOpCodes() {
		for n := 0; op.Tag != 'e' && (op.I1+n < op.I2 || op.J1+n < op.J2); n++ {
			var old, next any
			index := op.I1 + n
			if index < op.I2 {
				old = before[index]
			}
			if op.J1+n < op.J2 {
				index, next = op.J1+n, after[op.J1+n]
			}
			// Two variables of other names are two items, or one's name would vouch for the other's value.
			if oldName, newName := nameIn(old), nameIn(next); oldName != newName {
				w.values(at.item(strconv.Itoa(index)), old, nil)
				old = nil
			}
			w.values(at.item(strconv.Itoa(index)), old, next)
		}
	}
}

func nameIn(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func texts(items []any) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = plain(item)
	}
	return all
}

// plain is a text as it is, and any other value as JSON.
func plain(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
