package secretscan

import (
	"regexp"
	"strings"
)

// strength is how surely a name stands for a secret itself.
type strength int

const (
	none strength = iota
	// related names, such as tokenForCI, need a value that looks random.
	related
	// ambiguous names, such as tlsSecret, often hold the name of a Secret or of a key in one.
	ambiguous
	sure
)

// These match a name as lower-case words with _ between them.
var (
	sureName = regexp.MustCompile(`(password|passwd|passphrase|token|api_?key|secret_access_key|license_key|` +
		`(^|_)(pass|pwd)|(client|jwt|cookie|session|shared|signing|hmac|consumer)_?secret)$`)
	ambiguousName = regexp.MustCompile(`(secret|credentials?|(secret|private|master|account|signing|encryption|app)_?key)$`)
	relatedName   = regexp.MustCompile(`passw|secret|token|credential|access_?key$`)
	// A switch such as usePassword, or something about a secret, such as tokenId.
	harmlessName = regexp.MustCompile(`^(no|ask|with|use|skip|show|print|prompt|generate|create|rotate|require|enable|disable|automount|mount|max|min)_|` +
		`(^|_)(id|ids|arn|name|file|path|ref|checksum|hash|sha|sha256|digest|url|uri|version|uuid|suffix|prefix)$|(^|_)(public|encrypted|sealed)(_|$)`)
	referenceName = regexp.MustCompile(`(^|_)existing|(^|_)(refs?|secret_keys|key_mapping|key_names|value_from|env_from|encrypted_data)$`)
	// In an environment, SECRET and SECRET_KEY are the thing itself, unless they are about Kubernetes.
	secretVariable = regexp.MustCompile(`^([A-Z0-9]+_)*SECRET(_KEY)?$`)
	kubernetesWord = regexp.MustCompile(`(^|_)(tls|pull|cert|ca|k8s|kube|kubernetes|kubeconfig)_`)

	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
)

var (
	// placeholder is a value that something else will replace or look up.
	placeholder = regexp.MustCompile(`\$[{(]|\$__|\{\{|%[({]|^\$[A-Za-z_]\w*$|^\$\d$|^%\w+%?$|^<.*>$|^\*+$|^ENC\[|^(ref\+\w+|vault|file|env|arn|secret|ssm|gcpsm|awssm):`)
	location    = regexp.MustCompile(`^(~|\.{0,2})/[\w.@/-]*$|^\w+://|^projects/|^[\w.-]+\.(key|pem|txt|json|yaml)$`)
	setting     = regexp.MustCompile(`(?i)^(true|false|null|none|auto|enabled|disabled|required|optional|default|random|(\d+[smhd])+|--?[a-z-]+(=.*)?)$`)
	nameLike    = regexp.MustCompile(`^([a-z0-9][a-z0-9._/-]*|[A-Z][A-Z0-9_]*|[A-Za-z._-]+)$`)
	number      = regexp.MustCompile(`^[0-9.]+$`)
	longWord    = regexp.MustCompile(`[A-Za-z0-9+]{16,}`)
	digitInWord = regexp.MustCompile(`[0-9][A-Za-z]|[A-Za-z][0-9]`)
)

// Words writes a name as lower-case words with _ between them.
func Words(name string) string {
	return strings.Trim(separator.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")), "_"), "_")
}

func isReference(key string) bool { return referenceName.MatchString(Words(key)) }

// isProse is for the fields in which NAME=VALUE is a comparison or a sentence.
func isProse(key string) bool {
	return key == "message" || key == "expr" || key == "query" || key == "selector"
}

// isHarmlessEntry is for a key of a Secret, which often carries plain settings too.
func isHarmlessEntry(key string) bool { return strengthOf(key) == none && Words(key) != "key" }

func strengthOf(name string) strength {
	switch w := Words(name); {
	case strings.Contains(name, "/") || harmlessName.MatchString(w) || referenceName.MatchString(w): // with a slash, it is a label or an annotation
		return none
	case sureName.MatchString(w), secretVariable.MatchString(name) && !kubernetesWord.MatchString(w):
		return sure
	case ambiguousName.MatchString(w):
		return ambiguous
	case relatedName.MatchString(w):
		return related
	}
	return none
}

func byName(name, value string) bool {
	switch strengthOf(name) {
	case sure:
		return isSecretValue(name, value)
	case ambiguous:
		return isLiteral(value) && !strings.ContainsAny(value, " \n") && (!nameLike.MatchString(value) || hasRandomPart(value))
	case related:
		return isLiteral(value) && hasRandomPart(value) && !strings.HasPrefix(value, "AKIA") // which is only the ID of a key
	default:
		return false
	}
}

// isSecretValue is for a name that is sure. A number is a count, unless it is a password.
func isSecretValue(name, value string) bool {
	return isLiteral(value) && (!number.MatchString(value) || strings.Contains(Words(name), "passw"))
}

// isLiteral reports whether a value could be a secret, rather than say where one is or switch something.
func isLiteral(value string) bool {
	const shortest = 4
	value = strings.TrimSpace(value)
	return len(value) >= shortest && !placeholder.MatchString(value) && !location.MatchString(value) && !setting.MatchString(value)
}

func hasRandomPart(value string) bool {
	const changes = 3 // between letters and digits, which a name such as oauth2proxycredentials stays below
	for _, word := range longWord.FindAllString(value, -1) {
		if len(digitInWord.FindAllString(word, changes)) == changes {
			return true
		}
	}
	return false
}
