// Package redact takes known secrets out of text before it leaves the worker.
//
// Text hides the few values that are surely secret, and suits any message. Secrets
// hides all that may be, and is for other programs' output: in refit's own words it
// would hide names that the reader needs. Neither hides an ordinary value: see reachOf.
package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/secretscan"
)

// Unnamed is shown for a secret that has no name.
const Unnamed = "redacted"

// Text replaces every secret in s with [redacted].
func Text(s string, secrets []string) string {
	known := Secrets{}
	known.AddCredentials(Unnamed, secrets...)
	return known.Hide(s)
}

// Hide returns s as a terminal would show it, with every secret replaced by its name in brackets.
func (known Secrets) Hide(s string) string { return known.hideShown(s, 0) }

// HideCut is Hide for a text whose start was cut off, perhaps in the middle of a secret.
func (known Secrets) HideCut(s string) string {
	done := known.endOfCutSecret(s)
	if colour := cutColour.FindString(s); colour != "" {
		if end := known.endOfCutSecret(s[len(colour):]); end > 0 {
			done = max(done, len(colour)+end)
		}
	}
	return "…" + known.hideShown(s, done)
}

// endOfCutSecret returns how much of the start of s is the end of a secret.
func (known Secrets) endOfCutSecret(s string) (end int) {
	for _, v := range views(s) {
		rest := 0
		for secret := range known {
			for n := len(secret) - 1; n > rest; n-- {
				if strings.HasPrefix(v.bare, secret[len(secret)-n:]) {
					rest = n
				}
			}
		}
		if rest > 0 {
			end = max(end, v.places[rest-1]+1)
		}
	}
	return end
}

// hideShown looks twice: writing over a line can leave part of a secret, and can also put one together.
func (known Secrets) hideShown(s string, done int) string {
	s = known.hideFrom(s, done)
	if plain := shown(s); plain != s {
		s = known.hideFrom(plain, 0)
	}
	return secretscan.Token.ReplaceAllLiteralString(s, "["+Unnamed+"]")
}

// match is the place of a secret in a text.
type match struct {
	start, end int
	name       string
}

// hideFrom also drops what is before done.
func (known Secrets) hideFrom(s string, done int) string {
	var matches []match
	for secret, name := range known {
		if IsWord(secret) {
			matches = append(matches, findWord(s, secret, name)...)
		}
	}
	for _, v := range views(s) {
		for secret, name := range known {
			for from := 0; ; from++ {
				i := strings.Index(v.bare[from:], secret)
				if i < 0 {
					break
				}
				from += i
				matches = append(matches, match{v.places[from], v.places[from+len(secret)-1] + 1, name})
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(a.name, b.name))
	})
	var out strings.Builder
	for _, m := range matches {
		if m.start >= done { // one that overlaps the last goes with it, or its end would show
			out.WriteString(strings.TrimRight(s[done:m.start], "\x1b") + "[" + m.name + "]")
		}
		done = max(done, m.end)
	}
	return out.String() + s[done:]
}

// view is a text in which secrets are looked for, and where in the original each of its bytes came from.
type view struct {
	bare   string
	places []int
}

// views has s with and without its decoration. What looks like decoration may be a part of a secret.
func views(s string) []view {
	all := []view{skeleton(s, nil)}
	if skipped := decoration.FindAllStringIndex(s, -1); len(skipped) > 0 {
		all = append(all, skeleton(s, skipped))
	}
	return all
}

// skeleton leaves out some ranges of s, and the characters that programs add when they quote, escape, wrap or indent a value.
func skeleton(s string, skipped [][]int) view {
	kept, places := make([]byte, 0, len(s)), make([]int, 0, len(s))
	for i := range len(s) {
		if len(skipped) > 0 && i >= skipped[0][1] {
			skipped = skipped[1:]
		}
		inRange := len(skipped) > 0 && i >= skipped[0][0]
		if !inRange && s[i] > ' ' && strings.IndexByte("\\\"'$\x7f", s[i]) < 0 {
			kept, places = append(kept, s[i]), append(places, i)
		}
	}
	return view{string(kept), places}
}
