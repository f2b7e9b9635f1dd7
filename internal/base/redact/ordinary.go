package redact

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/secretscan"
)

// reach says where a value is hidden.
type reach int

const (
	nowhere reach = iota
	// asValue is where the text around it gives it away, as after "password". To hide a word
	// such as "postgres" in a sentence would garble the sentence, and tell the reader the secret.
	asValue
	// asWord is wherever it is not part of a longer word.
	asWord
	anywhere
)

const (
	shortestWord       = 3
	shortestCredential = 6
	shortestValue      = 8
)

// These match a name as lower-case words with _ between them.
var (
	sureKey = regexp.MustCompile(`(password|passwd|passphrase|token|api_?key|secret_access_key|(client|jwt|shared|webhook|cookie|session)_secret|` +
		`(^|_)(pass|pw|pwd|pin)|^refit_notify_url)\d*$`)
	suspectPath = regexp.MustCompile(`secret|token|passw|phrase|cred|apikey|hook|licen[cs]e|(keys?|pass|pwd?|(^|_)(pins?|psk|dsn|salt|seed|cookie|private|sig|signature))\d*(_|$)`)
	// Such a key holds a secret, unless its value is a place or a reference.
	likelyKey = regexp.MustCompile(`(secret|key)$`)
	// These often hold a secret, and as often a setting.
	doubtfulPath = regexp.MustCompile(`^tf_var_|(^|_)auth(_|$)`)
	// A key that says where something is or how it is used, even if that is a secret.
	settingKey = regexp.MustCompile(`(name|name_override|namespace|file|path|dir)s?$|(^|_)(hosts?|domains?|regions?|zones?|location|type|kind|mode|method|` +
		`provider|backend|driver|class|policy|strategy|format|level|version|enabled|effect|operator|repository|registry|image|tag|sslmode)$`)
	// A key that names a thing. Below "passwords", it has that thing's password.
	thingKey = regexp.MustCompile(`(^|_)(cluster|context|node|pool|release|chart|app|instance|component|service|service_account|database|user|role|group|` +
		`env|environment|stage|tier|workspace|profile|project|bucket|branch|issuer|server|endpoint|address|(cluster|project)_id)s?$`)
	// A path that may say whose secret a value is, as passwords.registry does, though it ends like a setting.
	ownerPath = regexp.MustCompile(`(^secret_\w*|(passwords|tokens)_\w*|(passw(or)?d|pass|(secret|token|key|cred|credential)s?)_)` +
		`(hosts?|domains?|provider|backend|driver|operator|repository|registry)$`)
	// Charts often take a file's content under such a key.
	fileKey = regexp.MustCompile(`files?$`)
	// A path that leads to the name of a Secret, of a key in one, or of a label.
	referencePath = regexp.MustCompile(`(^|_)(existing_\w*secret(_\w*key)?|(tls|pull|cert|ca)_secrets?|(ref|tolerations|match_expressions|topology)_key|secret_keys_\w+_key)$|` +
		`(^|_)(labels|node_selector)_`)
)

var (
	switchValue = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null|none)$`)
	plainPart   = regexp.MustCompile(`^([A-Z]?[a-z]{1,16}([A-Z][a-z]{1,12}){0,3}\d{0,5}[a-z]?|[A-Z]{1,8}|\d{1,5}[a-zA-Z]{0,2})$`)
	loginValue  = regexp.MustCompile(`:.*[A-Za-z]`) // as user:password, and not as host:port
	oneWord     = regexp.MustCompile(`^[A-Z]?[a-z]{1,14}$`)
	unspeakable = regexp.MustCompile(`[b-df-hj-np-tv-xz]{5}|q[^ul]|[jvx][b-df-hj-np-tv-xz]{2}`)
	placeValue  = regexp.MustCompile(`^(~|\.{0,2})/|^v?\d+\.\d+\.\d+([-+]|$)|` +
		`^[a-z0-9.-]+\.(com|net|org|io|dev|sh|cloud|internal|local|svc|lan|corp|example|test)(:\d+)?(/|$)|` +
		`^([a-z]{2}|europe|asia|australia|africa|(north|south)america)(-gov)?-(north|south|east|west|central)+-?\d(-?[a-z])?$`)
)

// commonWords turn up in errors all the time, and as the passwords of test systems.
var commonWords = strings.Fields(`
	admin administrator agent api app argo argocd auth auto basic bearer cache cert cluster config controller core dashboard data database db default demo dev
	development disabled dns docker elastic enabled error example external failed false gateway grafana guest helm ingress internal istio jenkins kafka key keycloak
	kube kubernetes latest local localhost login main manager master metrics minio mongo mongodb monitoring mysql nginx node oidc operator optional pass password
	platform postgres postgresql private prod production prometheus proxy public rabbitmq redis release required root secret secrets server service staging
	standard system terraform test testing tls token user username vault web worker`)

// reachOf judges a value by itself and by its path, such as .Values.db.password or $DB_PASSWORD. In doubt it hides.
func reachOf(path, value string) reach {
	value = strings.TrimSpace(value)
	whole, key := secretscan.Words(path), secretscan.Words(lastKey(path))
	suspect := suspectPath.MatchString(whole)
	switch {
	case sureKey.MatchString(key):
		return reachOfCredential(value)
	case len(value) < shortestWord, switchValue.MatchString(value), isPlace(value, suspect):
		return nowhere
	case isPlain(value) && isSetting(whole, key, value, suspect):
		return nowhere
	case likelyKey.MatchString(key) && len(value) >= shortestCredential:
		return reachOfCredential(value)
	case suspect || doubtfulPath.MatchString(whole):
		if len(value) < shortestCredential || isCommon(value) {
			return asValue
		}
		return anywhere
	case len(value) < shortestValue:
		return nowhere
	case isCommon(value), oneWord.MatchString(value) && isPlain(value):
		return asValue
	}
	return anywhere
}

// isSetting is true if a plain value's key says that it is no secret, and nothing else says that it may be one.
func isSetting(whole, key, value string, suspect bool) bool {
	switch {
	case strings.Contains(value, "://"), loginValue.MatchString(value) && !strings.HasSuffix(key, "image"):
		return false
	case ownerPath.MatchString(whole), suspect && fileKey.MatchString(key) && !strings.ContainsAny(value, "./"):
		return false
	}
	return settingKey.MatchString(key) || referencePath.MatchString(whole) || !suspect && thingKey.MatchString(key)
}

// reachOfCredential is for a value that is surely secret.
func reachOfCredential(value string) reach {
	switch value = strings.TrimSpace(value); {
	case len(value) < shortestWord, switchValue.MatchString(value):
		return nowhere
	case slices.Contains(commonWords, strings.ToLower(value)):
		return asValue
	case len(value) < shortestCredential:
		return asWord
	}
	return anywhere
}

func lastKey(path string) string { return path[strings.LastIndexAny(path, ".$")+1:] }

// isPlace is true for a path, a host, an address, a region or a version. A URL's path can be a secret all by itself.
func isPlace(value string, suspect bool) bool {
	if _, err := netip.ParsePrefix(value); err == nil {
		return true
	}
	if _, err := netip.ParseAddr(value); err == nil {
		return true
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		suspect = suspect || strings.Contains(value, "hook")
		return u.User == nil && isPlain(value) && (!suspect || len(u.Path) <= 1)
	}
	return placeValue.MatchString(value) && isPlain(value)
}

// isPlain is true for words and small numbers, joined as in a name or a path.
func isPlain(value string) bool {
	return !slices.ContainsFunc(parts(value), func(part string) bool {
		return !plainPart.MatchString(part) || len(part) > shortestCredential && unspeakable.MatchString(part)
	})
}

// isCommon is true for such as kube-system.
func isCommon(value string) bool {
	return !slices.ContainsFunc(parts(strings.ToLower(value)), func(part string) bool { return !slices.Contains(commonWords, part) })
}

func parts(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("-_./:~", r) })
}
