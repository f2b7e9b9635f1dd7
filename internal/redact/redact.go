// Package redact takes known secrets out of text before it leaves the worker.
//
// Text hides the few values that are surely secret, and suits any message. Secrets
// hides all that may be, and is for other programs' output: in refit's own words it
// would hide names that the reader needs.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Unnamed is shown for a secret that has no name.
const Unnamed = "redacted"

// Text replaces every secret in s with [redacted].
func Text(s string, secrets []string) string {
	known := Secrets{}
	known.AddCredentials(Unnamed, secrets...)
	return known.Hide(s)
}

// Hide replaces every secret in s with its name in brackets.
func (known Secrets) Hide(s string) string { return known.hideFrom(s, 0) }

// HideCut is Hide for a text whose start was cut off, perhaps in the middle of a secret.
func (known Secrets) HideCut(s string) string {
	bare, places := skeleton(s)
	rest := 0
	for secret := range known {
		for n := len(secret) - 1; n > rest; n-- {
			if strings.HasPrefix(bare, secret[len(secret)-n:]) {
				rest = n
			}
		}
	}
	if rest > 0 {
		rest = places[rest-1] + 1
	}
	return "…" + known.hideFrom(s, rest)
}

// hideFrom also drops what is before done.
func (known Secrets) hideFrom(s string, done int) string {
	type match struct {
		start, end int
		name       string
	}
	var matches []match
	bare, places := skeleton(s)
	for secret, name := range known {
		for from := 0; ; from++ {
			i := strings.Index(bare[from:], secret)
			if i < 0 {
				break
			}
			from += i
			matches = append(matches, match{places[from], places[from+len(secret)-1] + 1, name})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	var out strings.Builder
	for _, m := range matches {
		if m.start >= done { // one that overlaps the last goes with it, or its end would show
			out.WriteString(s[done:m.start] + "[" + m.name + "]")
		}
		done = max(done, m.end)
	}
	return out.String() + s[done:]
}

// skeleton leaves out the characters that programs add when they quote, escape,
// wrap or indent a value. It also returns where in s each byte came from.
func skeleton(s string) (bare string, places []int) {
	kept := make([]byte, 0, len(s))
	for i := range len(s) {
		if strings.IndexByte(" \t\r\n\\\"'$", s[i]) < 0 {
			kept, places = append(kept, s[i]), append(places, i)
		}
	}
	return string(kept), places
}
