package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const shortestSkeleton = 4

var credentialName = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|(^|[_.$])(key|pass|auth|dsn)(_|$)|apikey|^\$?(TF_VAR_|REFIT_NOTIFY_URL$)`)

// Secrets maps each way in which a secret may be written to the name that is shown for it.
type Secrets map[string]string

// AddCredentials adds values that are surely secret.
func (known Secrets) AddCredentials(name string, values ...string) {
	for _, value := range values {
		known.add(name, lastKey(name), value, reachOfCredential)
	}
}

// Add adds the strings and numbers in a value that was decoded from JSON or YAML, less the ordinary
// ones, such as a namespace or a path. Each is named by its path, which starts with name.
func (known Secrets) Add(name string, value any) { known.AddAt(name, name, value) }

// AddAt is Add for a value whose path says more about it than the name that may be shown.
func (known Secrets) AddAt(name, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			meaning := key
			if variable, ok := v["name"].(string); ok && key == "value" { // as in a container's env
				meaning = variable
			}
			known.AddAt(name+"."+key, path+"."+meaning, item)
		}
	case []any:
		flag := ""
		for _, item := range v {
			known.AddAt(name, path+flag, item)
			flag = ""
			if word, ok := item.(string); ok && flagName.MatchString(word) {
				flag = "." + word
			}
		}
	case float64:
		known.AddAt(name, path, strconv.FormatFloat(v, 'f', -1, 64))
	case json.Number:
		known.AddAt(name, path, v.String())
	case string:
		known.add(name, lastKey(path), v, func(value string) reach { return reachOf(path, value) })
		known.addParts(name, path, v)
	}
}

// addParts adds what a program would take out of a URL or a JSON document, and print alone.
func (known Secrets) addParts(name, path, value string) {
	if u, err := url.Parse(value); err == nil && u.Host != "" && reachOf(path, value) != nowhere {
		password, _ := u.User.Password()
		known.AddCredentials(name, password)
		if len(u.Path) >= shortestValue && (password == "" || !isPlain(u.Path)) { // after a login comes a database's name
			known.addForms(name, u.Path)
			known.addBase64(name, u.Path)
		}
		for key, values := range u.Query() {
			known.add(name, key, values[0], func(value string) reach { return reachOf(key, value) })
		}
	}
	var document map[string]any
	if json.Unmarshal([]byte(value), &document) == nil {
		known.AddAt(name, path, document)
	}
}

// add also takes each line by itself, since output is often cut.
func (known Secrets) add(name, key, value string, judge func(string) reach) {
	switch word := strings.TrimSpace(value); judge(value) {
	case nowhere:
		return
	case asValue:
		known.put(valueMark+key+valueMark+word, name)
	case asWord:
		known.put(wordMark+word, name)
	case anywhere:
		known.addForms(name, value)
		for line := range strings.Lines(value) {
			if len(strings.TrimSpace(line)) >= shortestCredential && judge(strings.Trim(line, " \t\r\n\"':,{[")) == anywhere {
				known.addForm(name, line)
			}
		}
	}
	known.addBase64(name, value)
}

func (known Secrets) addForms(name, value string) {
	escaped, _ := json.Marshal(value) // a string always encodes
	for _, form := range []string{value, string(escaped), strconv.Quote(value), url.QueryEscape(value)} {
		known.addForm(name, form)
	}
}

func (known Secrets) addBase64(name, value string) {
	known.addForm(name, base64.StdEncoding.EncodeToString([]byte(value)))
	// Among other bytes, its base64 depends on where it starts, and its ends on its neighbours.
	for before := range 3 {
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, before), value...))
		if inner := encoded[(before*8+5)/6 : (before+len(value))*8/6]; len(inner) >= shortestCredential {
			known.addForm(name, inner)
		}
	}
}

func (known Secrets) addForm(name, form string) {
	if bare := skeleton(form, nil).bare; len(bare) >= shortestSkeleton {
		known.put(bare, name)
	}
}

// put lets the same of two names for one value win each time, so that output doesn't vary.
func (known Secrets) put(form, name string) {
	if known[form] == "" || name < known[form] {
		known[form] = name
	}
}
