package redact

import (
	"net/url"
	"slices"
	"strings"
)

// harmless variables say where and how a program runs. The names are exact: a
// pattern would let a secret through under a name that happens to match.
var harmless = strings.Fields(`
	_ HOME HOSTNAME LOGNAME OLDPWD PATH PWD SHELL TERM TMPDIR TZ USER
	LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
	KUBECONFIG KUBERNETES_SERVICE_HOST TEMPORAL_ADDRESS TEMPORAL_NAMESPACE REFIT_UI_URL
	AWS_DEFAULT_REGION AWS_PROFILE AWS_REGION`)

// AddEnvironment adds the values of all NAME=VALUE pairs but the harmless ones.
func (known Secrets) AddEnvironment(environ []string) {
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); !slices.Contains(harmless, name) {
			known.Add("$"+name, value)
		}
	}
}

// Environment returns what is surely secret among NAME=VALUE pairs: the values of
// variables named like a credential, and the passwords in URLs.
func Environment(environ []string) []string {
	var secrets []string
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if credentialName.MatchString(name) && isCredential(name, value) {
			secrets = append(secrets, value)
		}
		secrets = append(secrets, urlPassword(value)...)
	}
	return secrets
}

// isCredential is false for an ordinary value under a name that only sounds secret.
func isCredential(name, value string) bool {
	r := reachOf(name, value)
	return r != nowhere && r >= reachOfCredential(value)
}

// urlPassword returns one password or none.
func urlPassword(value string) []string {
	if u, err := url.Parse(value); err == nil {
		if password, ok := u.User.Password(); ok {
			return []string{password}
		}
	}
	return nil
}

// Withheld reports whether a variable is kept from the programs that refit starts. With Temporal's
// credentials or a webhook's secret, any of them could start a run, and so run commands on every worker.
func Withheld(name string) bool {
	if name == "TEMPORAL_ADDRESS" || name == "TEMPORAL_NAMESPACE" {
		return false
	}
	return strings.HasPrefix(name, "TEMPORAL_") || strings.HasPrefix(name, "REFIT_WEBHOOK_") || name == "REFIT_NOTIFY_URL"
}

// Inherited returns the NAME=VALUE pairs that are not withheld.
func Inherited(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return Withheld(name)
	})
}
