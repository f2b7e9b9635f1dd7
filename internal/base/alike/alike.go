// Package alike puts together what several clusters say in the same words, or in the same but for their own names.
package alike

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Placeholder stands where each cluster's text has its own name.
const Placeholder = "<cluster>"

// Said is what one cluster says.
type Said struct {
	Cluster string
	// Topic must be the same for texts to be alike, and no name is looked for in it.
	Topic string
	Texts []string
}

// Shared is what one or more clusters say.
type Shared struct {
	// First is the index of the first Said.
	First    int
	Clusters []string
	Texts    []string
}

// Group keeps the order in which things are first said. Texts that two clusters have word for word never get
// the Placeholder, since a cluster called prod doesn't own the namespace prod of all.
func Group(all []Said) []Shared {
	key := func(topic string, texts []string) string { return fmt.Sprintf("%q%q", topic, texts) }
	times := map[string]int{}
	for _, said := range all {
		times[key(said.Topic, said.Texts)]++
	}
	var groups []Shared
	places := map[string]int{}
	for i, said := range all {
		texts := said.Texts
		if times[key(said.Topic, texts)] == 1 {
			texts = withoutName(texts, said.Cluster)
		}
		at, known := places[key(said.Topic, texts)]
		switch {
		case !known:
			places[key(said.Topic, texts)] = len(groups)
			groups = append(groups, Shared{First: i, Clusters: []string{said.Cluster}, Texts: said.Texts})
		case !slices.Contains(groups[at].Clusters, said.Cluster):
			groups[at].Clusters, groups[at].Texts = append(groups[at].Clusters, said.Cluster), texts
		}
	}
	return groups
}

// withoutName replaces the name wherever it is no part of a longer word.
func withoutName(texts []string, name string) []string {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	general := make([]string, len(texts))
	for i, text := range texts {
		var out strings.Builder
		for at := 0; at < len(text); {
			rest, found := strings.CutPrefix(text[at:], name)
			if found && name != "" && !inWord(utf8.DecodeLastRuneInString(text[:at])) && !inWord(utf8.DecodeRuneInString(rest)) {
				out.WriteString(Placeholder)
				at += len(name)
			} else {
				out.WriteByte(text[at])
				at++
			}
		}
		general[i] = out.String()
	}
	return general
}
