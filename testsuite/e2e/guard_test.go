package e2e

import (
	"regexp"
	"testing"
)

func TestReplacementNeedsConsent(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.write("pools/main.tf", `variable "image" {}
resource "terraform_data" "pool" {
  for_each         = toset(["blue"])
  triggers_replace = var.image
}
resource "terraform_data" "harmless" { input = var.image }`)
	s.applyByHand("pools", "-var=image=old-image")
	before := s.read("pools/terraform.tfstate")
	step := "terraform:\n  dir: pools\n  vars: {image: new-image}"

	refusal := s.run(2, s.upgrade(step, rollNodes)).wantOutput(`terraform_data.pool["blue"] would be replaced`, "triggers_replace")

	wantEqual(t, "the state", s.read("pools/terraform.tfstate"), before)
	s.wantStarted()
	line := regexp.MustCompile(`(?m)allowDestroy: .*$`).FindString(refusal.output())
	wantEqual(t, "the line to paste", line, `allowDestroy: ['terraform_data.pool["blue"]']`)

	s.run(0, s.upgrade(step+"\n  "+line))

	wantText(t, s.terraformState("pools"), "new-image")
	wantNoText(t, s.terraformState("pools"), "old-image")
}
