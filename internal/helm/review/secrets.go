package review

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/secretscan"
)

const (
	hidden = "[" + redact.Unnamed + "]"
	// A secret that is shorter than shortSecret may well be a common word, such as admin or info.
	shortestSecret, shortSecret = 4, 6
)

// Secrets hides what a release is known to keep secret, and what looks secret where it stands.
// A release's Censor hides every value, which would leave nothing to review.
type Secrets struct {
	// Quick passes over what is inside texts of several lines. It will do where only names and images are shown.
	Quick bool

	release string
	known   redact.Secrets
	// words has the names of the secrets that are one word. Package redact may take such a one for prose, which a manifest is not.
	words map[string]string
	// searched has the values that were learnt from. Revisions share most of theirs.
	searched map[[2]string]bool
}

// NewSecrets knows none yet.
func NewSecrets(release string) *Secrets {
	return &Secrets{release: release, known: redact.Secrets{}, words: map[string]string{}, searched: map[[2]string]bool{}}
}

// LearnValues takes those of a revision's overrides that look secret.
func (s *Secrets) LearnValues(values map[string]any) {
	for _, d := range differences(nil, values) {
		name := ".Values." + strings.Join(d.names, ".")
		items, _ := itemsOf(d.new)
		value := [2]string{name, strings.Join(items, "\n")}
		if s.searched[value] {
			continue
		}
		s.searched[value] = true
		for i, item := range items {
			if names := namesOfItem(d.names, items, i); secretscan.Suspect(names, item) {
				s.learn(name, item)
			}
			s.learnParts(name, lastOf(d.names), item)
		}
		if number, ok := d.new.(float64); ok && secretscan.Suspect(d.names, plain(number)) {
			s.learn(name, fmt.Sprint(number)) // as a template prints it
		}
	}
}

// LearnDefaults takes only the evident secrets among a chart's own values. Most that look like one name a key.
func (s *Secrets) LearnDefaults(c *chart.Chart) {
	if c == nil {
		return
	}
	document, _ := json.Marshal(c.Values) // they were decoded from YAML
	for _, found := range secretscan.Find(document) {
		var value any = c.Values
		for _, step := range found.Path {
			if fields, ok := value.(map[string]any); ok && step.Key != nil {
				value = fields[*step.Key]
			} else if items, ok := value.([]any); ok {
				value = items[step.Index]
			}
		}
		if text := plain(value); len(secretscan.Suspects("", text)) > 0 || strings.Contains(text, "\n") {
			s.learnParts(redact.Unnamed, "", text)
		} else if len(text) >= shortSecret {
			s.learn(redact.Unnamed, text)
		}
	}
	for _, subchart := range c.Dependencies() {
		s.LearnDefaults(subchart)
	}
}

// LearnObject takes the data of a Secret, except for settings such as a username.
func (s *Secrets) LearnObject(o *unstructured.Unstructured) {
	if o.GetKind() != "Secret" {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := o.Object[field].(map[string]any)
		for key, entry := range entries {
			value := plain(entry)
			if decoded, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
				value = string(decoded)
			}
			if !secretscan.IsSetting(key) && len(value) >= shortSecret || entry != nil && secretscan.Suspect([]string{key}, value) {
				s.learn("Secret."+key, value)
			}
			s.learnParts("Secret."+key, key, value)
		}
	}
}

func (s *Secrets) learn(name, value string) {
	value = strings.TrimSpace(value)
	if len(value) < shortestSecret {
		return
	}
	s.known.AddCredentials(name, value)
	if len(value) > maxValue {
		return
	}
	s.known.AddCredentials(name, url.PathEscape(value), hex.EncodeToString([]byte(value)))
	for _, form := range []string{value, base64.RawStdEncoding.EncodeToString([]byte(value))} {
		if word.FindString(form) == form {
			s.words[form] = min(name, cmp.Or(s.words[form], name))
		}
	}
}

// learnParts takes what a chart may cut out of a value, such as a URL's password.
func (s *Secrets) learnParts(name, field, value string) {
	if len(value) > maxText || s.Quick && strings.Contains(strings.TrimSpace(value), "\n") {
		return
	}
	for line := range strings.Lines(value) {
		for _, part := range secretscan.Suspects(field, strings.TrimRight(line, "\r\n")) {
			s.learn(name, part)
			if unescaped, err := url.PathUnescape(part); err == nil && unescaped != part {
				s.learn(name, unescaped)
			}
		}
	}
}

// hideInName spares the release's name, which is shown anyway.
func (s *Secrets) hideInName(name string) string {
	if rest, ok := strings.CutPrefix(name, s.release); ok {
		return s.release + s.hideKnown(rest)
	}
	return s.hideKnown(name)
}

var (
	word       = regexp.MustCompile(`[^\s"'=:@/,;&()<>{}\[\]]+`)
	base64Run  = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
	keyStart   = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)
	keyEnd     = regexp.MustCompile(`-----END [A-Z ]*PRIVATE KEY`)
	blockStart = regexp.MustCompile(`^(\s*)([\w.-]+): *[|>][+-]?\s*$`)
	itemName   = regexp.MustCompile(`^[\s-]*name: *["']?([\w.-]+)`)
	itemValue  = regexp.MustCompile(`^\s*value: *(.+)`)
)

func (s *Secrets) hideKnown(text string) string {
	return word.ReplaceAllStringFunc(s.known.Hide(text), func(w string) string {
		if name := s.words[w]; name != "" {
			return "[" + name + "]"
		}
		return w
	})
}

// hideLines returns each line of a field's text with its secrets hidden.
func (s *Secrets) hideLines(field string, lines []string) []string {
	shown := make([]string, len(lines))
	inKey, blockIndent := false, -1
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if indent <= blockIndent && indent < len(line) {
			blockIndent = -1
		}
		if inKey = inKey || keyStart.MatchString(line); inKey || blockIndent >= 0 {
			shown[i], inKey = line[:indent]+hidden, inKey && !keyEnd.MatchString(line)
			continue
		}
		if block := blockStart.FindStringSubmatch(line); block != nil && secretscan.Suspect(block[2:], "text") {
			blockIndent = indent
		}
		if value := itemValue.FindStringSubmatch(line); value != nil && i > 0 {
			if name := itemName.FindStringSubmatch(lines[i-1]); name != nil && secretscan.Suspect(name[1:], value[1]) {
				line = strings.TrimSuffix(line, value[1]) + hidden
			}
		}
		shown[i] = s.hideLine(field, line)
	}
	return shown
}

// hideLine looks for known secrets first, since a guess may take only a part of one, and leave a rest that nothing knows.
func (s *Secrets) hideLine(field, line string) string {
	line = base64Run.ReplaceAllStringFunc(line, func(run string) string {
		if s.isEncodedSecret(run) {
			return hidden
		}
		return run
	})
	line = s.hideKnown(line)
	parts := secretscan.Suspects(field, line)
	slices.SortFunc(parts, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, part := range slices.Compact(parts) {
		if !placeholder.MatchString(part) {
			line = strings.ReplaceAll(line, part, hidden)
		}
	}
	return line
}

// placeholder is what stands for a known secret.
var placeholder = regexp.MustCompile(`^\[(redacted|\.Values\.[^\]]*|Secret\.[^\]]*)\]$`)

// isEncodedSecret is true for base64, also of several layers, of a text that has a secret.
func (s *Secrets) isEncodedSecret(run string) bool {
	decoded, _ := base64.RawStdEncoding.DecodeString(run) // what it has decoded so far will do
	text := string(decoded)
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && !strings.ContainsRune("\t\r\n", r) }) {
		return false
	}
	lines := splitLines(text)
	return !slices.Equal(s.hideLines("", lines), lines)
}

func lastOf(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// itemsOf returns the texts in a list, or the one of any other value.
func itemsOf(value any) (items []string, isList bool) {
	if list, ok := value.([]any); ok {
		return texts(list), true
	}
	if value == nil {
		return nil, false
	}
	return []string{plain(value)}, false
}

// namesOfItem gives an argument the name of the flag before it.
func namesOfItem(names, items []string, i int) []string {
	if i > 0 && strings.HasPrefix(items[i-1], "-") && !strings.ContainsAny(items[i-1], "= ") && !strings.HasPrefix(items[i], "--") {
		return append(slices.Clip(names), items[i-1])
	}
	return names
}
