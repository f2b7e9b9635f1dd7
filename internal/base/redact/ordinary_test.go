package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

func workerSecrets(t *testing.T) Secrets {
	t.Helper()
	known := Secrets{}
	known.AddEnvironment(ordinaryEnvironment)
	var values map[string]any
	err := json.Unmarshal([]byte(`{
		"namespace": "shop-prod", "fullnameOverride": "web-frontend", "team": "payments", "peer": "cert-manager", "where": "eu-central-1",
		"image": {"repository": "ghcr.io/acme/web", "tag": "1.25.3-alpine", "pullPolicy": "IfNotPresent"},
		"upstream": "db.shop.svc.cluster.local", "docs": "https://charts.example.com/stable", "data": "/var/lib/postgresql",
		"auth": {"existingSecret": "db-login", "username": "orders", "database": "ledger", "enabled": "true", "secretKeys": {"adminPasswordKey": "admin-password"}},
		"imagePullSecrets": ["regcred"], "tolerations": [{"key": "dedicated", "effect": "NoSchedule"}],
		"config": "metadata:\n  resources:\n  signing: k9PzXw2LqT\n",
		"env": [{"name": "DB_PASSWORD", "value": "marigold"}, {"name": "LOG_LEVEL", "value": "verbose"}],
		"args": ["--token", "daffodil"], "passwords": {"database": "snowdrop"}, "accessKey": "buttercup",
		"value1": "foxglove", "opaque": "xkqjzhwpmvbd", "phrase": "correct-horse-battery", "name": "Zx81kQ0pL3vB",
		"callback": "https://chat.example.com/in/T0A1B2C3D4E5", "hookUrl": "https://push.example.com/quiet-topic"}`), &values)
	if err != nil {
		t.Fatal(err)
	}
	known.Add(".Values", values)
	return known
}

var ordinaryEnvironment = []string{
	"REFIT_POD_NAMESPACE=refit-system", "REFIT_POD_NODE=worker-12", "TF_VAR_region=us-east-1", "TF_VAR_cluster_name=prod-eu", "TF_VAR_env=production",
	"SECRET_NAMESPACE=default", "TOKEN_REQUIRED=false", "AUTH_METHOD=kubernetes", "VAULT_TOKEN_FILE=/var/run/secrets/vault/token",
	"GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json", "KUBERNETES_PORT=tcp://10.96.0.1:443", "TF_VAR_target=v1.34.3",
	"DB_URL=postgres://app:pa55word@db/inventory?sslmode=verify-full",
	"POSTGRES_PASSWORD=postgres", "GRAFANA_PASSWORD=admin", "API_TOKEN=swordfish", "DOOR_PIN=4711", "CAT_PASSWORD=tiger", "TF_VAR_db=bluebell",
}

func TestOrdinaryValuesStayReadable(t *testing.T) {
	known := workerSecrets(t)
	for _, said := range []string{
		`namespaces "shop-prod" not found in refit-system, default or production`,
		"Deployment payments/web-frontend waits for cert-manager on worker-12",
		"no capacity for v1.34.3 in eu-central-1 or us-east-1, cluster prod-eu",
		"pulling ghcr.io/acme/web:1.25.3-alpine with IfNotPresent and regcred",
		"dial tcp://10.96.0.1:443, lookup db.shop.svc.cluster.local, get https://charts.example.com/stable/index.yaml",
		"open /var/run/secrets/vault/token, /etc/gcp/key.json and /var/lib/postgresql: denied",
		`secret "db-login" has no key admin-password for orders in ledger: required is false, enabled is true`,
		"untolerated taint dedicated:NoSchedule, says kubernetes; try verbose",
		"metadata: unknown field in resources: of /inventory with verify-full",
		`pod postgres-0 of chart postgresql: role "postgres" does not exist`,
		"ask an administrator, or an admin, for cluster-admin",
		"port 47110 of the tigers",
	} {
		if got := known.Hide(said); got != said {
			t.Errorf("%q became %q", said, got)
		}
		if got := Text(said, Environment(ordinaryEnvironment)); got != said {
			t.Errorf("in refit's own words, %q became %q", said, got)
		}
	}
}

func TestShortAndWordLikeSecretsStayHidden(t *testing.T) {
	known := workerSecrets(t)
	for secret, places := range map[string][]string{
		"swordfish": {"login with % failed", "user%Error"},
		"bluebell":  {"login with % failed"}, "marigold": {"got %."}, "daffodil": {"got %."}, "snowdrop": {"got %."}, "buttercup": {"got %."},
		"xkqjzhwpmvbd": {"got %."}, "correct-horse-battery": {"got %."}, "Zx81kQ0pL3vB": {"got %."}, "signing: k9PzXw2LqT": {"got %."},
		"T0A1B2C3D4E5": {"POST /in/%"}, "quiet-topic": {"POST /%"}, "pa55word": {"got %."},
		"tiger":    {"login with % failed", "mysql -p%", `"a\n%"`, "app%3A%", "\x1b[1m%\x1b[m"},
		"4711":     {"got %."},
		"postgres": {"POSTGRES_PASSWORD=%", `{"password": "%"}`, "wrong password '%'", "//app:%@db", "a\n%\nb", "mysql -p%", "--password %", "the password is %."},
		"admin":    {"curl -u root:% x", "GRAFANA_PASSWORD: \x1b[1m%"},
		"YWRtaW4=": {"data: %"}, "cG9zdGdyZXM=": {"data: %"},
		"foxglove": {"value1: %", "bad token %"},
	} {
		for _, place := range places {
			at := strings.LastIndex(place, "%")
			if got := known.Hide(place[:at] + secret + place[at+1:]); strings.Contains(got, secret) {
				t.Errorf("%s shows in %q", secret, got)
			}
		}
	}
}

func TestASecretThatResemblesASettingStaysHidden(t *testing.T) {
	for path, value := range map[string]string{
		".Values.passwords.backend": "Summer2024", ".Values.secrets.registry": "Summer2024", ".Values.tokens.ci.example.host": "Summer2024",
		"Secret logins.operator": "Summer2024", "$DB_PASSWORD_BACKEND": "Summer2024", ".Values.auth.keyFile": "SuperSecret123",
		".Values.basicAuth.users": "ann:hunter2", "$SFTP_USERS": "ann:hunter2:1001", "$TF_VAR_database": "app:Summer2024",
		"$SSHPASS": "swordfish", "$DBPASS": "swordfish", ".Values.ldap.bindpw": "swordfish", "var.authkey": "swordfish", "$VPN_PSK": "swordfish",
		"$ALERT_URL": "https://hooks.example.com/quiet-topic", "$JWT_SECRET": "dev-secret-key",
	} {
		known := Secrets{}
		known.Add(path, value)
		if got, want := known.Hide("got "+value+" today"), "got ["+path+"] today"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRefitsOwnWordsHideAKeyOfCommonWords(t *testing.T) {
	if got := Text("got dev-secret-key", Environment([]string{"SECRET_KEY=dev-secret-key"})); got != "got [redacted]" {
		t.Errorf("got %q", got)
	}
}

func TestASettingBesideSecretsStaysReadable(t *testing.T) {
	for path, value := range map[string]string{
		".Values.secrets.backend": "vault", ".Values.credentials.registry": "ghcr.io", ".Values.webhook.image.repository": "jetstack/webhook",
		".Values.image": "nginx:stable", ".Values.db.endpoint": "orders:5432", "$TOKEN_FILE": "login.txt", ".Values.auth.secretName": "shop-login",
	} {
		known := Secrets{}
		known.Add(path, value)
		if said := "got " + value + " today"; known.Hide(said) != said {
			t.Errorf("%q became %q", said, known.Hide(said))
		}
	}
}

func TestAPlainWordIsHiddenAfterEachOfItsKeys(t *testing.T) {
	known := Secrets{}
	known.Add(".Values", map[string]any{
		"env": []any{map[string]any{"name": "UNSEAL", "value": "foxglove"}}, "doorCode": "foxglove", "other": "foxglove",
	})
	known.AddAt("var.db", "var.db.login", "foxglove")
	known.AddEnvironment([]string{"TF_VAR_entry=postgres"})
	for _, said := range []string{
		"UNSEAL=foxglove", "DOOR_CODE=foxglove", "other: foxglove", `login = "foxglove"`, "<password>foxglove</password>", `entry = "postgres"`,
	} {
		if got := known.Hide(said); strings.Contains(got, "foxglove") || strings.Contains(got, "postgres") {
			t.Errorf("it shows in %q", got)
		}
	}
}
