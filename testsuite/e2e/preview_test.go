package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// tree lists a folder's files with their content.
func (s *scene) tree(dir string) (files []string) {
	s.t.Helper()
	s.must(fs.WalkDir(os.DirFS(s.path(dir)), ".", func(path string, e fs.DirEntry, err error) error {
		if files = append(files, path); err == nil && e.Type().IsRegular() {
			files = append(files, s.read(dir+"/"+path))
		}
		return err
	}))
	return files
}

func verdicts(p spec.Plan) (found []string) {
	for _, f := range p.Findings {
		found = append(found, fmt.Sprintf("%s %s %s", f.Severity, f.ID, f.Object))
	}
	return found
}

const poolModule = `variable "image" {}
resource "terraform_data" "pool" { triggers_replace = var.image }
resource "terraform_data" "label" { input = var.image }
`

func TestPlanShowsWhatEachStepWouldDo(t *testing.T) {
	nodes := append(controlPlanes(1), workers(4)...)
	for i, zone := range []string{"a", "a", "a", "b"} {
		nodes[i+1].Labels = map[string]string{"zone": zone}
	}
	s := newScene(t, nodes...)
	s.env = append(s.env, lab.OfflineProviders(t))
	_, err := s.Client.CoreV1().Pods("default").Create(s.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "cart"},
		Spec:       corev1.PodSpec{NodeName: "worker-2", Containers: []corev1.Container{{Name: "cart", Image: "example.invalid/cart"}}},
	}, metav1.CreateOptions{})
	s.must(err)

	s.write("pool/main.tf", poolModule)
	s.applyByHand("pool", "-var=image=hunter2-old")
	s.write("pool/providers.tf", "terraform {\n  required_providers {\n    helm = { source = \"hashicorp/helm\" }\n  }\n}\n")
	chart := func(version, password, extra string) {
		s.write("charts/db/Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: db, version: %s.0.0, appVersion: '%[1]s7'}", version))
		s.write("charts/db/templates/all.yaml", fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: same}} # of version %s
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}`, password, version, extra))
	}
	chart("1", "hunter2-first", "old")
	s.install("db")
	chart("2", "hunter2-second", "for-hunter2-second")
	s.write("charts/metrics/templates/fail.yaml", `{{ fail "hunter2" }}`)
	file := s.upgrade(
		"terraform: {dir: pool, vars: {image: hunter2-new}}",
		"nodes: {selector: zone, groupBy: zone, maxUnavailable: 2, drain: {barePods: delete}, upgrade: {exec: [./node.sh]}}",
		helmStep(release("db", ""), release("ingress", "install: true"), release("metrics", "install: true")))
	before := s.tree("pool")

	text := s.refit(2, "plan", file).wantOutput("allowDestroy: [terraform_data.pool]", "metrics/templates/fail.yaml:1", `
· terraform  pool: 1 added, 1 changed, 1 destroyed
    replace terraform_data.pool: forced by triggers_replace (refused)
    update  terraform_data.label: input`, `
    1. canary, a   worker-1 moves no pod
    2. workers, a  worker-2 moves default/cart
                   worker-3 moves no pod
    3. workers, b  worker-4 moves no pod
`, `
    platform/db: db 1.0.0 (app 17) → db 2.0.0 (app 27)
      remove ConfigMap old
      add    ConfigMap for-[Secret.password]
      change Secret login
    platform/ingress: not deployed → ingress 1.0.0
      add    Deployment ingress
               replicas: 2
               containers[ingress].image: example.invalid/ingress:1.0
    platform/metrics: ? → metrics 1.0.0
      its objects were not compared
`)
	comment := s.refit(2, "plan", file, "--output=markdown").wantOutput("### Blockers", "change Secret login")
	asJSON := s.refit(2, "plan", file, "--output=json")

	wantEqual(t, "the findings", verdicts(decode[spec.Plan](asJSON)), []string{
		"blocker release-refused release platform/metrics", "blocker terraform-destroys step terraform",
	})
	wantNoText(t, text.output()+comment.output()+asJSON.output(), "hunter2")
	wantEqual(t, "the module's folder", s.tree("pool"), before)
	s.wantRevisions("", 1)

	s.refit(0, "plan", s.upgradeWith("waive: [terraform-dir-missing]", "terraform: {dir: later}")).wantOutput("not everything could be checked")
	unfinished := s.refit(2, "plan", s.upgradeWith("waive: [terraform-dir-missing]", "terraform: {dir: FILL_IN}")).wantOutput("file-not-filled-in")
	wantNoText(t, unfinished.output(), "waiver-unused")

	s.env = append(s.env, "JUMP_TOKEN=hunter2-jump")
	s.write("jump.conf", `ProxyCommand sh -c 'echo "denied: $JUMP_TOKEN" >&2'`)
	jumping := s.upgrade("nodes: {selector: zone=b, upgrade: {ssh: {script: 'true', config: jump.conf}}}")
	wantNoText(t, s.refit(2, "plan", jumping, "--output=markdown").wantOutput("ssh-login-failed", "denied: ").output(), "hunter2")

	// With no cluster, Terraform's plan is still shown.
	s.write("away", strings.ReplaceAll(s.tool("kubectl", "config", "view", "--raw"), "https://", "http://"))
	s.refit(2, "plan", file, "--kubeconfig", s.path("away")).wantOutput("cluster-unreachable", "terraform-destroys", "? → db 2.0.0")
	s.refit(2, "plan", s.upgrade("nodes: {upgrade: {exec: [./missing.sh]}}"), "--kubeconfig", s.path("away")).wantOutput("cluster-unreachable", "program-missing")

	broken := decode[spec.Plan](s.refit(2, "plan", s.upgrade("approvl: {}", "run: {exce: [a]}"), "--output=json")).Findings
	if len(broken) < 2 || broken[0].ID != "file-invalid" || broken[0].Line != 8 || broken[len(broken)-1].Line != 9 {
		t.Errorf("the findings of a file with two mistakes: %+v", broken)
	}
}

func TestLaterTerraformStepsAreGuardedUpFront(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.write("pool/main.tf", poolModule)
	s.applyByHand("pool", "-var=image=one")
	const destroying = "terraform: {dir: pool, vars: {image: two}}"

	refused := s.outcome(2, s.upgrade(rollNodes, destroying))
	wantText(t, refused.Message, "terraform_data.pool would be replaced", "allowDestroy: [terraform_data.pool]")
	s.wantStarted()
	for _, history := range s.histories(s.workflowID()) {
		wantNoText(t, s.plainText(history), "terraform_data.label")
	}
	s.refit(0, "plan", s.upgrade("terraform: {dir: pool, vars: {image: two}, onDestroy: ask}"), "--context", lab.Context).
		wantOutput("! terraform-destroys", "will stop and ask", "(needs approval)")

	// The second step would destroy only if the first hadn't run, and the third can't be planned before it.
	s.write("reader/main.tf", `data "terraform_remote_state" "writer" {
  backend = "local"
  config  = { path = "../writer/terraform.tfstate" }
}
output "got" { value = data.terraform_remote_state.writer.outputs.id }`)
	s.write("writer/main.tf", `output "id" { value = 1 }`)
	hops := s.upgrade("terraform: {dir: pool, vars: {image: two}, allowDestroy: [terraform_data.pool]}", destroying, "terraform: {dir: writer}", "terraform: {dir: reader}")
	plan := decode[spec.Plan](s.refit(0, "plan", hops, "--context", lab.Context, "--output=json"))
	wantEqual(t, "the findings", verdicts(plan), []string{"warning terraform-destroys step terraform-2", "warning terraform-plan-failed step terraform-4"})
	wantEqual(t, "what the second step follows", plan.Steps[1].After, plan.Steps[0].Name)
	s.refit(2, "plan", s.upgrade("terraform: {dir: reader}"), "--context", lab.Context).wantOutput("✗ terraform-plan-failed (not checked)", "reader: not planned")
	s.run(0, hops)
}

func TestPlanTakesNoLockAndLeavesNothing(t *testing.T) {
	forEachBinary(t, func(s *scene, binary string) {
		s.write("site/terragrunt.hcl", "")
		// Only the folder's own init knows all of the backend's settings. Terragrunt doesn't use that.
		program, backend := binary, "terraform {\n  backend \"kubernetes\" {}\n}\n"
		if binary == "terragrunt" {
			program, backend = "terraform", s.Backend("site")
		}
		s.write("site/main.tf", backend+poolModule)
		s.write("site/backend.conf", `secret_suffix = "site"`)
		s.tool(program, "-chdir="+s.path("site"), "init", "-backend-config=backend.conf", "-backend-config=config_path="+s.Kubeconfig)
		s.tool(program, "-chdir="+s.path("site"), "apply", "-auto-approve", "-var=image=one")
		s.tool("kubectl", "patch", "lease", "lock-tfstate-default-site", "--type=merge", "--patch", `{"spec":{"holderIdentity":"someone"}}`)
		stored := func() string {
			return s.tool("kubectl", "get", "leases,secrets", "--output=jsonpath={.items[*].metadata.resourceVersion}")
		}
		files, versions := s.tree("site"), stored()
		s.env = append(s.env, "TF_CLI_ARGS_plan=-lock=true -no-color")
		step := "terraform: {dir: site, binary: " + binary + ", vars: {image: two}, allowDestroy: ['*.pool'], %s}"

		s.refit(0, "plan", s.upgrade(fmt.Sprintf(step, ""))).wantOutput("1 added, 1 changed, 1 destroyed", "(allowed)", "The guard passes")
		s.refit(2, "plan", s.upgrade(fmt.Sprintf(step, "workspace: new, backendConfig: [secret_suffix=site, config_path="+s.Kubeconfig+"]"))).
			wantOutput(`no workspace "new"`)

		wantEqual(s.t, "the module's folder", s.tree("site"), files)
		wantEqual(s.t, "the backend's objects", stored(), versions)
	})
}
