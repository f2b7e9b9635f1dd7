package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	flagName = regexp.MustCompile(`^--?[A-Za-z][A-Za-z_-]*$`)
	// The value of such a flag or variable says where to log in, as whom, or how.
	placeName = regexp.MustCompile(`(?i)(^|[_-])(cluster|cluster[_-](name|id)|context|region|zone|location|project|profile|role|role[_-]arn|output|` +
		`login|method|mode|type|version|scope|server|url|dir|file|path|environment)$`)
	plainWord   = regexp.MustCompile(`^[A-Za-z][a-z]{0,11}$`)
	subcommands = strings.Fields("get-token oidc-login config-helper exec-credential generate-token access-token print-access-token")
)

// Plugin sorts the NAME=VALUE pairs and the arguments of a kubeconfig's credential plugin. A value under a name
// like a credential's is surely secret. Any other possibly is, unless it is a plain word or names a place.
func Plugin(env, args []string) (sure, possible []string) {
	take := func(name, value string) {
		sure = append(sure, urlPassword(value)...)
		switch {
		case placeName.MatchString(name) || slices.Contains(harmless, name):
		case credentialName.MatchString(strings.ReplaceAll(name, "-", "_")):
			if reachOf(name, value) != nowhere {
				sure = append(sure, value)
			}
		case !plainWord.MatchString(value) && !slices.Contains(subcommands, value):
			possible = append(possible, value)
		}
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		take(name, value)
	}
	takeArguments(args, take)
	for _, arg := range args {
		if words := strings.Fields(arg); len(words) > 1 { // a script, as after sh -c
			takeArguments(words, take)
		}
	}
	return sure, possible
}

// takeArguments passes on each value, with the flag or the variable that it belongs to.
func takeArguments(args []string, take func(name, value string)) {
	flag := ""
	for _, arg := range args {
		arg = strings.Trim(arg, `"';`)
		name, value, _ := strings.Cut(arg, "=")
		switch {
		case flagName.MatchString(arg):
			flag = arg
			continue
		case strings.Trim(value, "=") != "" && (flag == "" || flagName.MatchString(name)): // base64 ends in equals signs
			take(name, strings.Trim(value, `"'`))
		default:
			take(flag, arg)
		}
		flag = ""
	}
}
