package redact

import (
	"regexp"
	"strings"

	"github.com/refit-project/refit/internal/base/secretscan"
)

// In Secrets, these start a value that is hidden only as a word, or only as a value. No skeleton has either.
// The second stands before and after the value's own key.
const (
	wordMark  = " "
	valueMark = "\t"
)

// lookBack is how much of a line can say what the next word is.
const lookBack = 80

var (
	// glued ends in a letter or a digit, and yet a word starts after it.
	glued      = regexp.MustCompile(`((^|\s)-p|\\[nrt]|%[0-9A-Fa-f]{2})$`)
	announcing = regexp.MustCompile(`(?i)((passw(or)?d|passphrase|pwd|pass|token|credentials?|bearer)(\s+(is|was))?[\s"'\\=:(\[>]+|` +
		`(secret|key|auth|passw|token)\w*["'\\]*\s*[=:][\s"'\\]*|\w(:|%3A)|(^|\s)-p\s?["']?)$`)
	assigning = regexp.MustCompile(`["'\\]*\s*[=:][\s"'\\]*$`)
	goesOn    = regexp.MustCompile(`^[-_./]?[A-Za-z0-9]`)
)

// IsWord is true for a key of Secrets that is looked for only as a word, and so within one line.
func IsWord(form string) bool {
	return strings.HasPrefix(form, wordMark) || strings.HasPrefix(form, valueMark)
}

// findWord returns the places where a marked secret must be hidden.
func findWord(s, marked, name string) (matches []match) {
	key, word := "", marked[1:]
	if strings.HasPrefix(marked, valueMark) {
		key, word, _ = strings.Cut(word, valueMark)
	}
	for from := 0; ; from++ {
		i := strings.Index(s[from:], word)
		if i < 0 {
			return matches
		}
		from += i
		before, after := s[max(0, from-lookBack):from], s[from+len(word):]
		before = before[strings.LastIndexByte(before, '\n')+1:]
		if standsAlone(before, after) && (strings.HasPrefix(marked, wordMark) || isValue(before, after, key)) {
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
	if announcing.MatchString(before) || followsKey(before, key) {
		return true
	}
	const padding = " \t\r\"'"
	rest := strings.TrimLeft(after, padding)
	return strings.Trim(before, padding) == "" && (rest == "" || rest[0] == '\n')
}

// followsKey passes over how the key is spelt: dbLogin may be printed as DB_LOGIN, and TF_VAR_login as login.
func followsKey(before, key string) bool {
	key = strings.ReplaceAll(secretscan.Words(strings.TrimPrefix(key, "TF_VAR_")), "_", "")
	at := assigning.FindStringIndex(before)
	return at != nil && strings.HasSuffix(strings.ReplaceAll(secretscan.Words(before[:at[0]]), "_", ""), key)
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
