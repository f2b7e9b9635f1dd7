package secretscan

import "testing"

func TestASecretThatResemblesASettingIsSuspect(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"bindpw", "swordfish", true},
		{"SSHPASS", "swordfish", true},
		{"authkey", "swordfish", true},
		{"keyFile", "SuperSecret123", true},
		{"users", "ann:hunter2", true},
		{"keyFile", "tls.key", false},
		{"tokenFile", "token", false},
		{"users", "ann", false},
		{"users", "system:serviceaccount:shop:cart", false},
		{"bypass", "true", false},
	} {
		if got := Suspect([]string{c.name}, c.value); got != c.want {
			t.Errorf("%s: %s: got %v", c.name, c.value, got)
		}
	}
}
