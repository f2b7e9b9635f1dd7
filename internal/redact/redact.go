// Package redact takes known secrets out of text before it leaves the worker.
package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Shorter values, such as "true", would blank out ordinary words.
const minSecretLength = 6

var secretName = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|(^|_)(key|pass|auth|dsn)(_|$)|apikey|^TF_VAR_`)

// Text replaces every secret in s. Each line of a secret counts by itself too,
// since output is often cut or indented.
func Text(s string, secrets []string) string {
	var parts []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecretLength {
				parts = append(parts, line)
			}
		}
	}
	// Longest first, or a secret that starts with another would show its end.
	slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(parts))
	for _, part := range parts {
		pairs = append(pairs, part, "[redacted]")
	}
	return strings.NewReplacer(pairs...).Replace(s)
}

// Environment returns the secrets among NAME=VALUE pairs: the values of
// variables named like a credential, and the passwords in URLs.
func Environment(environ []string) []string {
	var secrets []string
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
		if u, err := url.Parse(value); err == nil {
			if password, ok := u.User.Password(); ok {
				secrets = append(secrets, password)
			}
		}
	}
	return secrets
}
