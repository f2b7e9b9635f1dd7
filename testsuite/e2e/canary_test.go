package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// canary matches every secret of this test, and either half of one.
var canary = regexp.MustCompile(`(?i)canary_|_sings`)

// Each run fails with a tool quoting secrets. The test first shows that the tool did,
// then that refit's message stands a name in for each, then that no copy got out.
func TestNoSecretLeavesTheWorker(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.install("ingress")
	s.temporal, s.name = lab.SharedTemporal(t), "birdcage"
	s.env = append(s.env, s.temporal.Env())
	notified := make(chan string, 100)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		notified <- string(body)
	}))
	t.Cleanup(chat.Close)
	withSecrets := *s
	withSecrets.env = append([]string{
		"PLAIN=canary_env_sings", "DB_URL=postgres://app:canary_url_sings@db/app", `AWKWARD=canary_ "quoted" \ <b> _sings`,
		`TF_VAR_nested={inner = "canary_nested_sings"}`, "REFIT_NOTIFY_URL=" + chat.URL + "/canary_hook_sings", "REFIT_NOTIFY_FORMAT=json",
	}, s.env...)
	worker := withSecrets.start("worker", "--cluster", s.name+"="+lab.Context, "--root", s.dir, "--log-level", "debug")
	worker.awaitOutput("worker started")

	s.write("named.tfvars", "named = { list = [<<-EOT\n  canary_named_sings\n  EOT\n] }\n")
	s.write("named.tfvars.json", `{"json": "canary_json_\u005fsings"}`)
	s.write("secret-values.yaml", "db: {password: canary_values_sings}\nnodeSelector: {}\n")
	module := func(dir, body string) string {
		s.write(dir+"/terraform.tfvars", `plain = "canary_plain_sings"`)
		s.write(dir+"/x.auto.tfvars.json", `{"auto": "canary_auto_sings"}`)
		s.write(dir+"/main.tf", `variable "nested" { type = map(string) }
variable "named" {}
variable "json" {}
variable "plain" {}
variable "auto" {}
locals { all = join(" ", [var.nested.inner, trimspace(var.named.list[0]), var.json, var.plain, var.auto]) }
`+body)
		return "terraform: {dir: " + dir + ", varFiles: [named.tfvars, named.tfvars.json]}"
	}
	const variables = "[$TF_VAR_nested] [var.named] [var.json] [var.plain] [var.auto]"
	upgradeIngress := helmStep(release("ingress", "valuesFiles: [secret-values.yaml]"))

	fails := func(code int, file string, shown ...string) {
		t.Helper()
		run := s.run(code, file)
		var histories string
		for _, history := range s.histories(s.workflowID()) {
			histories += s.plainText(history)
		}
		var notifications string
		for len(notified) > 0 { // the workflows that send them have closed
			notifications += <-notified
		}
		places := map[string]string{"refit run's output": run.output(), "a history": histories, "a notification": notifications}
		for _, form := range []string{"text", "markdown", "json"} {
			places["the report as "+form] = s.refit(0, "report", s.name, "--output", form).output()
		}
		for place, content := range places {
			if err := mentions(content, shown...); err != nil {
				t.Errorf("%s: %v", place, err)
			}
		}
		places["refit logs"] = s.laptop().logs().output()
		places["the worker's log"] = worker.output()
		for place, content := range places {
			if at := canary.FindStringIndex(content); at != nil {
				t.Fatalf("%s has a secret: %q", place, content[max(0, at[0]-200):min(len(content), at[1]+200)])
			}
		}
	}

	// A command dumps its environment, and the files of steps that are yet to come.
	s.write("chat", "URL="+chat.URL+"/canary_hook_sings\n") // commands don't inherit it
	s.nodeCommand(`env; cat chat; env | grep -E '^(PLAIN|DB_URL|AWKWARD|PWD|REFIT_NODE|CHANNEL)='; cat secret-values.yaml named.tfvars; exit 1`)
	fails(1, s.upgrade("nodes: {upgrade: {exec: [./node.sh], env: {CHANNEL: from-the-file}}}", module("later", ""), upgradeIngress),
		"PLAIN=[$PLAIN]", "URL=[$REFIT_NOTIFY_URL]", "DB_URL=[$DB_URL]", "AWKWARD=[$AWKWARD]", "password: [.Values.db.password]", "[var.named]",
		"REFIT_NODE=worker-1", "CHANNEL=from-the-file", "PWD="+s.dir)
	wantText(t, s.keptOutput(), "PLAIN=canary_env_sings", "canary_url_sings", "canary_hook_sings", "canary_values_sings", "canary_named_sings")

	fails(2, s.upgrade(module("invalid", `variable "checked" {
  default = 1
  validation {
    condition     = var.checked == 2
    error_message = "Not one of ${local.all}."
  }
}`)), "Not one of "+variables)
	wantText(t, s.keptOutput(), "Not one of canary_nested_sings canary_named_sings canary_json__sings canary_plain_sings canary_auto_sings")

	// Terraform keeps the last 8192 bytes of the output, which here start inside a secret.
	fails(1, s.upgrade(module("provisioned", `resource "terraform_data" "work" {
  provisioner "local-exec" { command = "echo ${local.all} >/dev/null; echo $PLAIN; printf '%8181s' denied; exit 1" }
}`)), "terraform_data.work", "echo "+variables, "denied")
	wantText(t, s.keptOutput(), "Output: _env_sings")

	lab.Program(t, tools.Helm)
	for template, shown := range map[string]string{
		`{{ fail (printf "weak password %q" .Values.db.password) }}`:                                      "weak password",
		`{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: {{ .Values.db.password }} }}`: "Unsupported value",
	} {
		s.write("charts/ingress/templates/leak.yaml", template)
		// Helm warns that the file's text can't replace this table, and quotes both.
		s.write("charts/ingress/values.yaml", "{tag: '1.0', replicas: 0, nodeSelector: {}, db: {password: {from: vault}}}")
		fails(2, s.upgrade(upgradeIngress), shown, "[.Values.db.password]")
		fails(1, s.upgradeWith("waive: [release-refused]", upgradeIngress), shown, "[.Values.db.password]")
		s.startProgram("helm", "upgrade", "ingress", s.path("charts/ingress"), "--namespace", platform, "--values", s.path("secret-values.yaml"), "--atomic").
			wantExit(1).wantOutput(shown, "canary_values_sings")
	}
	wantText(t, worker.output(), `"level":"debug"`, `"logger":"helm"`)
}

// keptOutput is all that commands and Terraform have printed, as the state folder keeps it.
func (s *scene) keptOutput() string {
	s.t.Helper()
	out, err := s.Command("/bin/sh", "-c", `cat "$0"/work/*/output`, s.localState()).Output()
	s.must(err)
	return string(out)
}
