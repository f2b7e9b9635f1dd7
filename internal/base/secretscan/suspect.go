package secretscan

import (
	"regexp"
	"slices"
	"strings"
)

// The functions here take a doubtful case for a secret. They are for hiding, where a mistake costs less than in refusing.

var (
	// These match words, as in names.go.
	suspectName = regexp.MustCompile(`passw|secret|token|credential|(key|pass|pwd?)$|(^|_)(keys|salt|pepper|seed|pin|psk|pat|dsn|auth|authorization|bearer|cookie|license|sig|signature)$`)
	secretGroup = regexp.MustCompile(`(^|_)(secrets?|credentials?|passwords?|tokens?|keys)$|(^|_)secret_(env|data|files|values|config)`)
	plainName   = regexp.MustCompile(`(^|_)(user|username|host|hostname|port|database|db|dbname|namespace|type|kind|mode|method|provider|region|class|` +
		`enabled|create|dir|length|ttl|timeout|audience|names|policy|(topology|label|annotation|password|user|username)_key)$`)
	// Below these, key is that of a label or of an entry.
	keyedByName = regexp.MustCompile(`^(tolerations|taints|match_expressions|match_fields|items)$`)
	labelKey    = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+/[a-z-]+$`)
	// Such a field has the name of a Secret.
	namesSecret = regexp.MustCompile(`(^|_)(tls|pull|cert|ca|from)_(\w+_)?secrets?$`)
	// Charts often take the content itself under the first, and user:password under the second.
	secretFileName = regexp.MustCompile(`(key|passw(or)?d|secret|token)_?file$`)
	usersName      = regexp.MustCompile(`(^|_)(users|logins?|accounts)$`)
	versionName    = regexp.MustCompile(`(^|_)(images?|tag|digest|sha|commit|revision|version|chart|repository)$`)

	// These match text.
	login      = regexp.MustCompile(`^[\w.@-]+:[^\s/]`)
	assignment = regexp.MustCompile(`([A-Za-z][\w.-]*)\\?["']?(?:[ \t]*[=:][ \t]*|>)`)
	flagValue  = regexp.MustCompile(`(?:^|\s)--?([A-Za-z][\w.-]*)[ \t]+`)
	directive  = regexp.MustCompile(`^[ \t]*(requirepass|masterauth|[\w.-]*(?i:password|passwd|secret|token))[ \t]+\S+[ \t;\r]*$`)
	quoted     = regexp.MustCompile(`^(?:"(?:\\.|[^"\\])*"|'[^']*'|\\"[^"]*")`)
	unquoted   = regexp.MustCompile(`^(?i:(?:bearer|basic|token) +)?[^\s"'<]+`)
	userInURL  = regexp.MustCompile(`://[^\s/:@]*:(\S+)@|://([\w-]{20,})@|\b\w+:(\S+)@tcp\(`)
	bearer     = regexp.MustCompile(`\b(?:Bearer|Basic) +([\w.~+/=-]{8,})`)
	hookURL    = regexp.MustCompile(`(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|webhook\.office\.com)/([^\s"']+)|(AGE-SECRET-KEY-\w+)`)
	capital    = regexp.MustCompile(`[A-Z]`)
	encodedRun = regexp.MustCompile(`(sha256:)?[A-Za-z0-9+/]{16,}={0,2}`)
	// A name that stands for a secret has none if its value is only this.
	reference = regexp.MustCompile(`^(?i:bearer |basic )?(\$\{[\w.:-]+\}|\$\([a-zA-Z_]+( .*|\))?|\$[A-Z_]+|\$__\w+\{[^}]*\}|\{\{.*|[|>][+-]?|[\[{][\]}]?,?|` +
		`/(etc|var|run|opt|tmp|mnt|home|usr|vault|secrets?|certs?)/[\w./-]*|(?i:true|false|null|none|yes|no|on|off),?|\d+[smhd])$`)
)

// Suspect reports whether the names on the way to a value say that it may be a secret.
func Suspect(names []string, value string) bool {
	value = strings.TrimSpace(value)
	if len(names) == 0 || value == "" || reference.MatchString(value) {
		return false
	}
	last, above := names[len(names)-1], names[:len(names)-1]
	last = last[strings.LastIndex(last, "/")+1:] // an annotation's domain says nothing
	isBelow := func(group *regexp.Regexp) bool {
		return slices.ContainsFunc(above, func(name string) bool { return group.MatchString(Words(name)) })
	}
	switch name := Words(last); {
	case referenceName.MatchString(name), isBelow(referenceName), name == "key" && (isBelow(keyedByName) || labelKey.MatchString(value)):
		return false
	case sureName.MatchString(name):
		return !harmlessName.MatchString(name) || !number.MatchString(value)
	case secretFileName.MatchString(name) && !strings.ContainsAny(value, "./") && !nameLike.MatchString(value):
		return true
	case usersName.MatchString(name) && login.MatchString(value) && !strings.HasPrefix(value, "system:"):
		return true
	case harmlessName.MatchString(name), plainName.MatchString(name), number.MatchString(value) && len(value) < 4:
		return false
	case namesSecret.MatchString(name):
		return false
	default:
		return suspectName.MatchString(name) || isBelow(secretGroup)
	}
}

// IsSetting is true for a name such as username or host, whose value is no secret even in a Secret.
func IsSetting(name string) bool { return plainName.MatchString(Words(name)) }

// Suspects returns the parts of a line that may be secrets, such as the value in password=VALUE, or a long random word.
// Name is that of the field which has the line.
func Suspects(name, line string) (parts []string) {
	for _, pattern := range []*regexp.Regexp{assignment, flagValue} {
		for _, at := range pattern.FindAllStringSubmatchIndex(line, -1) {
			if value := assignedAt(line, at[0], at[1]); !strings.HasPrefix(value, "--") && !strings.HasPrefix(value, "//") && Suspect([]string{line[at[2]:at[3]]}, value) {
				parts = append(parts, value)
			}
		}
	}
	if directive.MatchString(line) && Suspect([]string{"password"}, strings.Fields(line)[1]) {
		parts = append(parts, strings.Fields(line)[1])
	}
	for _, pattern := range []*regexp.Regexp{userInURL, bearer, hookURL} {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			if part := strings.Join(match[1:], ""); !reference.MatchString(part) {
				parts = append(parts, part)
			}
		}
	}
	parts = append(parts, Token.FindAllString(line, -1)...)
	for _, match := range encodedRun.FindAllStringSubmatch(line, -1) {
		if match[1] == "" && looksRandom(match[0]) && !versionName.MatchString(Words(name)) {
			parts = append(parts, match[0])
		}
	}
	return parts
}

// assignedAt returns the value of the assignment whose name and sign are line[start:end].
func assignedAt(line string, start, end int) string {
	const longest = 4096 // or a line of many assignments would be read many times over
	rest := line[end:min(len(line), end+longest)]
	if value := quoted.FindString(rest); value != "" {
		return strings.Trim(value, `\"'`)
	}
	// In a line of configuration the value may have spaces.
	if strings.Trim(line[:start], " \t-\"'") == "" && strings.HasSuffix(line[:end], " ") && !strings.HasPrefix(strings.TrimSpace(line), "--") {
		return strings.TrimSpace(rest)
	}
	return unquoted.FindString(rest)
}

// looksRandom also knows a word with few digits, by its many capitals.
func looksRandom(s string) bool {
	return hasRandomPart(s) || slices.ContainsFunc(longWord.FindAllString(s, -1), func(word string) bool {
		return len(wordStart.FindAllString(word, -1)) >= 3 && len(capital.FindAllString(word, -1))*3 >= len(word)
	})
}
