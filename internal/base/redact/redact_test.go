package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/refit-project/refit/internal/base/text"
)

func TestEnvironmentSecretsAreRedacted(t *testing.T) {
	secrets := Environment([]string{
		"AWS_SECRET_ACCESS_KEY=wJalr/K7MDENG", "GITHUB_TOKEN=ghp_short", "OTHER_TOKEN=ghp_short_and_longer",
		"TF_VAR_db=hunter2hunter2", "DATABASE_URL=postgres://app:pa55word@db/app", "SSH_KEY=first line\nsecond line",
		"AWS_REGION=eu-west-1", "KEYBOARD=dvorak-classic", "USE_TOKEN=true",
	})
	for in, want := range map[string]string{
		"key wJalr/K7MDENG.":             "key [redacted].",
		"ghp_short_and_longer ghp_short": "[redacted] [redacted]",
		"hunter2hunter2":                 "[redacted]",
		"postgres://app:pa55word@db":     "postgres://app:[redacted]@db",
		"  second line":                  "  [redacted]",
		"eu-west-1 dvorak-classic true":  "eu-west-1 dvorak-classic true",
	} {
		if got := Text(in, secrets); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
}

func TestOtherProgramsOutput(t *testing.T) {
	const awkward = `it's "a\b" <$x> é`
	known := Secrets{}
	known.AddEnvironment([]string{
		"PATH=/usr/local/bin", "LC_ALL=en_GB.UTF-8", "LC_MINE=under-any-name", "STAGE=staging", "DB_PASS=hunter2",
		"B=same-value", "A=same-value", "LEFT=abcdefgh1234", "RIGHT=1234stuvwxyz", "AWKWARD=" + awkward,
		"REFIT_NOTIFY_URL=https://chat.example/hooks/T0/B1?sig=0123456789", "DB_URL=postgres://app:p%40ssword@db/app",
		`ACCOUNT={"id": "robot-4711", "pem": "first line\nsecond line"}`,
	})
	known.Add(".Values", map[string]any{"db": map[string]any{"pin": 12345678.0, "hosts": []any{"db.internal"}, "port": 5432.0}})
	for in, want := range map[string]string{
		"/usr/local/bin en_GB.UTF-8 staging 5432": "/usr/local/bin en_GB.UTF-8 staging 5432",
		"under-any-name, hunter2, same-value":     "[$LC_MINE], [$DB_PASS], [$A]",
		"abcdefgh1234stuvwxyz!":                   "[$LEFT]!",
		"POST /hooks/T0/B1 signed 0123456789":     "POST [$REFIT_NOTIFY_URL] signed [$REFIT_NOTIFY_URL]",
		"wrong password p@ssword":                 "wrong password [$DB_URL]",
		"robot-4711: second line":                 "[$ACCOUNT.id]: [$ACCOUNT.pem]",
		"12345678 at db.internal":                 "[.Values.db.pin] at db.internal",

		strconv.Quote(strconv.Quote(awkward)):              `"\"[$AWKWARD]\""`,
		text.Shell(awkward):                                `'[$AWKWARD]'`,
		`"it's \"a\\b\" \u003c$x\u003e é"`:                 `"[$AWKWARD]"`,
		"it's \"a\\b\"\n    <$x> é":                        "[$AWKWARD]",
		url.QueryEscape(awkward):                           "[$AWKWARD]",
		base64.StdEncoding.EncodeToString([]byte(awkward)): "[$AWKWARD]",
	} {
		if got := known.Hide(in); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
	if got, want := known.HideCut("any-name and hunter2"), "… and [$DB_PASS]"; got != want {
		t.Errorf("a cut text became %q, want %q", got, want)
	}
}

func TestASecretIsFoundInBase64AmongOtherBytes(t *testing.T) {
	for _, secret := range []string{"canary_hunter2_sings", "canary_hunter2_sing", "canary_hunter2_sin"} {
		known := Secrets{}
		known.AddEnvironment([]string{"DB_PASSWORD=" + secret})
		for _, before := range []string{"", "a:", "abc:"} {
			got := known.Hide(base64.StdEncoding.EncodeToString([]byte(before + secret + "\n")))
			if !strings.Contains(got, "[$DB_PASSWORD]") || len(got) > len("[$DB_PASSWORD]")+12 {
				t.Errorf("%s%s is shown as %s", before, secret, got)
			}
		}
	}
}

func TestTextIsRedactedAsItWillBeShown(t *testing.T) {
	known := Secrets{}
	known.AddEnvironment([]string{"PASSWORD=hunter2_sings"})
	for name, c := range map[string][2]string{
		"grep's colours":              {"a hun\x1b[01;31m\x1b[Kter\x1b[m\x1b[K2_sings b", "a [$PASSWORD] b"},
		"tput's reset":                {"\x1b[1mhunter\x1b(B\x1b[m2_sings", "[$PASSWORD]"},
		"one-character introducer":    {"hunter\u009b1m2_sings", "[$PASSWORD]"},
		"a link":                      {"hunter\x1b]8;;https://a.test\x1b\\2_sings\x1b]8;;\a", "[$PASSWORD]"},
		"colours in a JSON log":       {`"hunter\u001b[31m2_sings"`, `"[$PASSWORD]"`},
		"colours under cat -v":        {"hunter^[[31m^[[K2_sings", "[$PASSWORD]"},
		"a backspace":                 {"hunx\bter2_sings", "[$PASSWORD]"},
		"bold by overstrike":          {"h\bhu\bunter2_sing_\bs", "[$PASSWORD]"},
		"a move to the left":          {"hunxx\x1b[2Dter2_sings", "[$PASSWORD]"},
		"put together by a return":    {"......2_sings\rhunter", "[$PASSWORD]"},
		"half covered by a return":    {"hunter2_sings\r>", ">$PASSWORD]"},
		"invisible characters":        {"hun\u200bter\u00ad2\x00_si\angs", "[$PASSWORD]"},
		"after a stray escape":        {"\x1bhunter2_sings", "[$PASSWORD]"},
		"wrapped in Terraform's box":  {"│ hunter2\n│ _sings", "│ [$PASSWORD]"},
		"a GitHub token from a vault": {"+ TOKEN=ghp_" + strings.Repeat("a1", 18) + " ok", "+ TOKEN=[redacted] ok"},
		"k3s's join token":            {"--token K10" + strings.Repeat("0f", 32) + "::server:pa55/word ok", "--token [redacted] ok"},
		"a token of unknown origin":   {"Bearer eyJhbGciOiJSUzI1NiJ9.eyJzdWIi\x1b[1mOiJhIn0.c2ln.", "Bearer [redacted]."},
		"a progress bar":              {"10%\r99% done\r\x1b[Kok\r\n\tnext", "ok\n\tnext"},
		"a long way to the right":     {"a\x1b[999999999Cb", "a b"},
	} {
		if got := known.Hide(c[0]); got != c[1] {
			t.Errorf("%s: %q, want %q", name, got, c[1])
		}
	}
	for _, cut := range []string{"ter\x1b[1m2_sings b", "1;31mter2_sings b"} {
		if got := known.HideCut(cut); got != "… b" {
			t.Errorf("%q became %q", cut, got)
		}
	}
}

func TestAPluginsSettings(t *testing.T) {
	sure, possible := Plugin(
		[]string{"AWS_PROFILE=prod-admin", "API_TOKEN=swordfish", "SEED=s3-e-d", "STAGE=production", "TOKEN_CACHE_DIR=/var/cache"},
		[]string{
			"eks", "get-token", "--cluster-name", "prod-eu-1", "--region=eu-west-1", "--verbose", "--client-secret=a=b", "--password", "correct horse",
			"-k", "c2VjcmV0==", "--issuer-url=https://me:pa55@idp.test", "kubeconfig", "free-standing-1", "-c", "PASS='inline' login",
		})
	for _, value := range []string{"swordfish", "a=b", "correct horse", "pa55", "inline"} {
		if !slices.Contains(sure, value) {
			t.Errorf("%q is not among %q", value, sure)
		}
	}
	if want := []string{"s3-e-d", "c2VjcmV0==", "free-standing-1", "PASS='inline' login"}; !slices.Equal(possible, want) || len(sure) != 5 {
		t.Errorf("possible: %q, sure: %q", possible, sure)
	}
}
