package redact

import "testing"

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
