package redact

import (
	"regexp"
	"strings"
)

// In Secrets, these start a value that is hidden only as a word, or only as a value. No skeleton has either.
const (
	wordMark  = " "
	valueMark = "\t"
)

// lookBack is how much of a line can say what the next word is.
const lookBack = 80

var (
	// glued ends in a letter or a digit, and yet a word starts after it.
	glued      = regexp.MustCompile(`((^|\s)-p|\\[nrt]|%[0-9A-Fa-f]{2})$`)
	announcing = regexp.MustCompile(`(?i)((passw(or)?d|passphrase|pwd|pass|token|credentials?|bearer)(\s+(is|was))?[\s"'\\=:(\[]+|` +
		`(secret|key|auth|passw|token)\w*["'\\]*\s*[=:][\s"'\\]*|\w(:|%3A)|(^|\s)-p\s?["']?)$`)
	assigning = regexp.MustCompile(`["'\\]*\s*[=:][\s"'\\]*$`)
	goesOn    = regexp.MustCompile(`^[-_./]?[A-Za-z0-9]`)
)

// findWord returns the places where a marked secret must be hidden.
func findWord(s, marked, name string) (matches []match) {
	word := marked[1:]
	for from := 0; ; from++ {
		i := strings.Index(s[from:], word)
		if i < 0 {
			return matches
		}
		from += i
		before, after := s[max(0, from-lookBack):from], s[from+len(word):]
		before = before[strings.LastIndexByte(before, '\n')+1:]
		if standsAlone(before, after) && (strings.HasPrefix(marked, wordMark) || isValue(before, after, lastKey(name))) {
			matches = append(matches, match{from, from + len(word), name})
		}
	}
}

func standsAlone(before, after string) bool {
	return (after == "" || !isAlphanumeric(after[0])) && (before == "" || !isAlphanumeric(before[len(before)-1]) || glued.MatchString(before))
}

// isValue is true for a word that follows a label or its own key, or has a line to itself.
func isValue(before, after, key string) bool {
	if goesOn.MatchString(after) {
		return false
	}
	if at := assigning.FindStringIndex(before); announcing.MatchString(before) || at != nil && strings.HasSuffix(before[:at[0]], key) {
		return true
	}
	const padding = " \t\r\"'"
	rest := strings.TrimLeft(after, padding)
	return strings.Trim(before, padding) == "" && (rest == "" || rest[0] == '\n')
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
