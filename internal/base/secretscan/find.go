// Package secretscan finds what is evidently a secret in a document, by its form or by its name.
// It leaves a doubtful case alone: most values under a name like "secret" only say where one is kept.
package secretscan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Found is one secret. It has nothing of the value.
type Found struct {
	Path []Step
	// What reads on from "holds", such as "a private key".
	What string
}

// Step is a key of a mapping or, with no Key, an index of a list.
type Step struct {
	Key   *string
	Index int
}

// Find searches a JSON document, in the order of its keys.
func Find(document []byte) []Found { return new(Finder).Find(document) }

// Finder searches many documents that are much alike, and judges each value only once. It is for one goroutine.
type Finder struct{ judged map[placedValue]string }

// placedValue is all that a judgement depends on.
type placedValue struct {
	name, value       string
	reference, secret bool
}

// Find gives what the function Find does.
func (f *Finder) Find(document []byte) []Found {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return nil
	}
	s := search{finder: f}
	s.value(root, place{})
	return s.found
}

func (f *Finder) judge(value string, at place) string {
	if f.judged == nil {
		f.judged = map[placedValue]string{}
	}
	key := placedValue{at.name, value, at.reference, at.secret}
	what, known := f.judged[key]
	if !known {
		what = at.judge(value)
		f.judged[key] = what
	}
	return what
}

// place is what the surroundings say about a value.
type place struct {
	path []Step
	name string
	// reference is true below a key such as existingSecret or secretKeyRef, where values name things.
	reference bool
	// secret is true where the name can't stand for anything else.
	secret bool
}

type search struct {
	finder *Finder
	found  []Found
}

func (s *search) value(value any, at place) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			s.value(v[key], at.below(key, v))
		}
	case []any:
		for i, element := range v {
			next := place{path: append(slices.Clip(at.path), Step{Index: i}), reference: at.reference}
			if flag, ok := v[max(i-1, 0)].(string); ok && i > 0 && strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") {
				next.name = flag
			}
			if text, ok := element.(string); ok && at.name == "backendConfig" && strings.Contains(text, "=") {
				next.name, element, _ = strings.Cut(text, "=")
				next.secret = next.name == "secret_key"
			}
			s.value(element, next)
		}
	case json.Number:
		s.value(v.String(), at)
	case string:
		if what := s.finder.judge(v, at); what != "" {
			s.found = append(s.found, Found{at.path, what})
		}
	}
}

// below is the place of one key's value.
func (at place) below(key string, siblings map[string]any) place {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return siblings[key] != nil })
	}
	next := place{path: append(slices.Clip(at.path), Step{Key: &key}), name: key, reference: at.reference || isReference(key)}
	switch name, _ := siblings["name"].(string); {
	case key == "value" && name != "": // as in a container's env
		next.name = name
	case key == "value":
		next.name = at.name
	case key == "stringData" || key == "data":
		next.secret = siblings["kind"] == "Secret"
	case key == "secretKey" || key == "secret_key":
		next.secret = has("accessKey", "access_key") && !has("name", "secretName", "existingSecret")
	}
	if at.secret && (at.name == "stringData" || at.name == "data") {
		next.secret = !isHarmlessEntry(key)
	}
	return next
}

func (at place) judge(value string) string {
	if what := byForm(at.name + ": " + value); what != "" {
		return what
	}
	switch {
	case at.reference || isProse(at.name):
		return ""
	case at.secret && isLiteral(value), byName(at.name, value), hasAssignment(value):
		return "a password, token or key"
	}
	return ""
}
