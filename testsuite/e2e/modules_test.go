package e2e

import (
	"encoding/json"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// applyModule writes a root module whose apply is work named "apply", and then runs some shell.
func (s *scene) applyModule(shell string) (step string) {
	s.t.Helper()
	s.write("module/apply.sh", "#!/bin/sh\n"+s.announce("apply")+shell+"\n")
	s.write("module/main.tf", `resource "terraform_data" "work" {
  provisioner "local-exec" { command = "exec ./apply.sh" }
}`)
	return "terraform: {dir: module, retry: {delay: 0s}}"
}

// applyByHand gives a module the state that it has before the upgrade.
func (s *scene) applyByHand(dir string, flags ...string) {
	s.t.Helper()
	s.tool("terraform", append([]string{"-chdir=" + s.path(dir), "apply", "-auto-approve", "-input=false", "-no-color"}, flags...)...)
}

// terraformState returns the resources in a module's state, as JSON.
func (s *scene) terraformState(dir string) string {
	s.t.Helper()
	var state struct{ Resources json.RawMessage }
	s.must(json.Unmarshal([]byte(s.read(dir+"/terraform.tfstate")), &state))
	return string(state.Resources)
}

// plain runs terraform in a module as a pipeline would.
func (s *scene) plain(dir string, args ...string) *process {
	s.t.Helper()
	return s.startProgram("terraform", append([]string{"-chdir=" + s.path(dir), args[0], "-no-color"}, args[1:]...)...)
}

// remoteModule writes a root module whose state is in the cluster.
func (s *scene) remoteModule(dir, content string) {
	s.t.Helper()
	s.write(dir+"/main.tf", s.Backend(dir)+content)
	s.write(dir+"/terragrunt.hcl", "")
}

// stateLock returns the ID of the lock on a remote module's state, or nothing.
func (s *scene) stateLock(dir string) string {
	s.t.Helper()
	return s.tool("kubectl", "get", "lease", "lock-tfstate-default-"+dir, "--ignore-not-found", "--output=jsonpath={.spec.holderIdentity}")
}

func (s *scene) answer(verb spec.Verb, q spec.Question) {
	s.t.Helper()
	s.refit(0, string(verb), s.name, "--id", q.ID)
}

// forEachBinary runs a test with each program that a step can name. Terragrunt drives terraform.
func forEachBinary(t *testing.T, test func(s *scene, binary string)) {
	t.Parallel()
	for _, tool := range []tools.Tool{tools.Terraform, tools.Tofu, tools.Terragrunt} {
		t.Run(tool.Name, func(t *testing.T) {
			s := newScene(t)
			lab.Program(t, tool)
			s.env = append(s.env, "TG_TF_PATH=terraform")
			test(s, tool.Name)
		})
	}
}
