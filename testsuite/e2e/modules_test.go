package e2e

import "encoding/json"

// applyModule writes a root module whose apply is work named "apply", and then runs some shell.
func (s *scene) applyModule(shell string) (step string) {
	s.t.Helper()
	s.write("module/apply.sh", "#!/bin/sh\n"+s.announce("apply")+shell+"\n")
	s.write("module/main.tf", `resource "terraform_data" "work" {
  provisioner "local-exec" { command = "exec ./apply.sh" }
}`)
	return "terraform: {dir: module}"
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
