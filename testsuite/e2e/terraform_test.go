package e2e

import (
	"encoding/json"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestTerraformVariables(t *testing.T) {
	s := newScene(t)
	s.serve()
	s.write("vars/main.tf", `variable "minor" { type = string }
variable "pools" { type = map(object({ size = number, spot = bool, zones = list(string) })) }
resource "terraform_data" "all" { input = "got" }
output "got" { value = jsonencode([var.minor, var.pools]) }`)
	const vars = `minor: 1.30, pools: {blue: {size: 3, spot: true, zones: ["${{ params.zone }}"]}}`
	const params = "params: {zone: eu-1a}"

	misspelt := s.outcome(2, s.upgradeWith(params, "terraform: {dir: vars, vars: {regoin: eu, "+vars+"}}"))
	wantText(t, misspelt.Message, "regoin")
	wantEqual(t, "the state after a refusal", s.read("vars/terraform.tfstate"), "")

	s.run(0, s.upgradeWith(params, "terraform: {dir: vars, vars: {"+vars+"}}"))
	var state struct {
		Outputs struct{ Got struct{ Value string } }
	}
	s.must(json.Unmarshal([]byte(s.read("vars/terraform.tfstate")), &state))
	wantEqual(t, "the variables", state.Outputs.Got.Value, `["1.30",{"blue":{"size":3,"spot":true,"zones":["eu-1a"]}}]`)
}

func TestTerraformVarFilesApplyInOrder(t *testing.T) {
	s := newScene(t)
	s.serve()
	s.write("layers/main.tf", `variable "a" {}
variable "b" {}
variable "c" {}
variable "d" {}
output "got" { value = join(" ", [var.a, var.b, var.c, var.d]) }`)
	s.write("layers/terraform.tfvars", "a = \"auto\"\nb = \"auto\"\nc = \"auto\"\nd = \"auto\"\n")
	s.write("env/all.tfvars", "b = \"first\"\nc = \"first\"\nd = \"first\"\n")
	s.write("layers/broken.auto.tfvars", "\n"+`a = "unclosed-secret`)
	file := s.upgrade("terraform: {dir: layers, varFiles: [env/all.tfvars, env/prod.tfvars.json], vars: {d: inline}}")

	refused := s.run(2, file).wantOutput("env/prod.tfvars.json: no such file", "broken.auto.tfvars", "line 2")
	wantNoText(t, refused.output(), "unclosed-secret")

	s.write("layers/broken.auto.tfvars", "")
	s.write("env/prod.tfvars.json", `{"c": "second", "d": "second"}`)
	s.run(0, file)
	wantText(t, s.read("layers/terraform.tfstate"), `"auto first second inline"`)
}

func TestFailingApplyStopsTheRun(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()

	status := s.outcome(1, s.upgrade(s.applyModule("echo quota exceeded; exit 1"), rollNodes))

	wantText(t, status.Message, "terraform_data.work", "quota exceeded", "it is tainted")
	s.wantStarted("apply")
	s.record("apply-fails")
}

func TestControlPlaneThatNeverReachesTheVersion(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.applyModule("")

	status := s.outcome(1, s.upgrade("terraform: {dir: module, expect: {controlPlaneVersion: v1.34.99}}\nvalidate: {timeout: 2s}", rollNodes))

	wantText(t, status.Message, "v1.34.99", lab.New)
	s.wantStarted("apply")
}

func TestHopThatTheClusterIsPastIsSkipped(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()

	status := s.outcome(0, s.upgrade(s.applyModule("")+"\nversion: "+lab.Old, rollNodes))

	wantSteps(t, status, spec.StepSkipped, spec.StepDone)
	s.wantStarted("worker-1")
}

func TestTerraformThatLeavesTheControlPlaneBehindIsNotDone(t *testing.T) {
	s := newSceneAt(t, lab.Old)
	s.serve()

	status := s.outcome(1, s.upgrade(s.applyModule("")))

	wantText(t, status.Message, "the control plane reports "+lab.Old+", not "+lab.New)
}

func TestNoKubeletPassesTheControlPlaneAfterASkip(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	s.serve()
	run := s.start("run", s.upgrade("onFailure: ask\nrun: {exec: [\"false\"]}", rollNodes))

	s.answer(spec.VerbSkip, run.awaitQuestion(1))

	run.wantSettled(1).wantOutput("worker-1 may not go to " + lab.New + " while the control plane is at " + lab.Old)
	s.wantStarted()
}
