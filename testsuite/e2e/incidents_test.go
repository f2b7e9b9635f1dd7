package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

func TestIncidentAVersionBumpReplacesTheCluster(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	for _, dir := range []string{"plain", "guarded"} {
		s.remoteModule(dir, `variable "kubernetes" { default = "1.33" }
resource "terraform_data" "cluster" {
  for_each         = toset(["prod"])
  input            = var.kubernetes
  triggers_replace = sensitive("node-image-for-${var.kubernetes}")
}
output "id" { value = terraform_data.cluster["prod"].id }`)
		s.plain(dir, "init").wantExit(0)
		s.applyByHand(dir)
	}
	id := func(dir string) string { return s.plain(dir, "output", "-raw", "id").wantExit(0).stdout() }

	before := id("plain")
	s.applyByHand("plain", "-var=kubernetes=1.34")
	s.must(unless(id("plain") != before, "plain terraform kept the cluster"))

	before, step := id("guarded"), "terraform:\n  dir: guarded\n  vars: {kubernetes: \"${{ version.minor }}\"}"
	refusal := s.run(2, s.upgrade(step, rollNodes)).wantOutput(`terraform_data.cluster["prod"] would be replaced: forced by triggers_replace`, "Nothing was changed")
	wantNoText(t, refusal.output(), "node-image-for")
	wantEqual(t, "the cluster", id("guarded"), before)
	s.wantStarted()
	line := regexp.MustCompile(`(?m)allowDestroy: .*$`).FindString(refusal.output())
	wantEqual(t, "the line to paste", line, `allowDestroy: ['terraform_data.cluster["prod"]']`)

	s.run(0, s.upgrade(step+"\n  "+line))
	s.must(unless(id("guarded") != before, "the line did not allow the replacement"))
}

// impatientModule stores its change, and then fails until the file dir-active exists.
func (s *scene) impatientModule(dir string) {
	s.remoteModule(dir, fmt.Sprintf(`resource "terraform_data" "cluster" {
  input = %q
  lifecycle {
    postcondition {
      condition     = fileexists(self.output)
      error_message = "unexpected state 'error', wanted target 'active'"
    }
  }
}`, s.path(dir+"-active")))
}

func TestIncidentTheApplyFailsButTheUpgradeGoesOn(t *testing.T) {
	s := newSceneAt(t, lab.Old)
	lab.Program(t, tools.Terragrunt)
	s.env = append(s.env, "TG_TF_PATH=terraform")
	s.serve()

	s.impatientModule("plain")
	terragrunt := func(args ...string) *process {
		return s.startProgram("terragrunt", append([]string{"run", "--working-dir", s.path("plain"), "--"}, args...)...)
	}
	terragrunt("apply", "-auto-approve").wantExit(1).wantOutput("unexpected state 'error'")
	s.write("plain-active", "")
	terragrunt("plan", "-detailed-exitcode").wantExit(0)

	start := func(dir, fields, validate string, meanwhile func()) *process {
		s.impatientModule(dir)
		step := fmt.Sprintf("terraform: {dir: %s, binary: terragrunt, retry: {attempts: 20, delay: 1s}, %s}\nvalidate: {%s}", dir, fields, validate)
		run := s.start("run", s.upgrade(step))
		run.await("the failure", func() error {
			return unless(regexp.MustCompile(`(apply|plan) failed`).MatchString(run.output()), "the apply goes on")
		})
		s.write(dir+"-active", "")
		meanwhile()
		return run
	}
	expect, nothing := "expect: {controlPlaneVersion: "+lab.New+"}", func() {}
	start("never", expect, "timeout: 2s", nothing).wantSettled(1).wantOutput("unexpected state 'error'", "A new plan is empty, but", lab.Old)

	start("arrives", expect, "", func() { s.must(s.RestartControlPlane(s.ctx, lab.New)) }).
		wantSettled(0).wantOutput("a new plan is empty and the control plane has reached " + lab.New)
	s.record("apply-lies")

	start("unproven", expect, "", nothing).wantSettled(1).wantOutput("unexpected state 'error'", "nothing shows that the change took effect")

	start("checked", expect, "checks: [{name: active, exec: [test, -e, checked-active]}]", nothing).wantSettled(0).wantOutput("a new plan is empty and the step's checks pass")
}

// releaseModule installs release ingress through Terraform, with its state in backend.
// The step that it returns upgrades it, which waits until openGate.
func (s *scene) releaseModule(backend *lab.Cluster, timeout int) (step string) {
	s.env = append(s.env, lab.OfflineProviders(s.t))
	s.write("apps/main.tf", backend.Backend("apps")+fmt.Sprintf(`variable "tag" { default = "1.0" }
provider "helm" {
  kubernetes = { config_path = %q }
}
resource "helm_release" "ingress" {
  name             = "ingress"
  namespace        = %q
  create_namespace = true
  chart            = %q
  atomic           = true
  timeout          = var.tag == "1.0" ? 300 : %d
  values           = [jsonencode({ tag = var.tag, nodeSelector = var.tag == "1.0" ? {} : { gate = var.tag } })]
}`, s.Kubeconfig, platform, s.path("charts/ingress"), timeout))
	s.plain("apps", "init").wantExit(0)
	s.applyByHand("apps")
	return `terraform: {dir: apps, vars: {tag: "${{ params.tag }}"}, retry: {delay: 0s}}`
}

func (s *scene) openGate(tag string) {
	s.patchNode("worker-1", `{"metadata":{"labels":{"gate":"`+tag+`"}}}`)
}

func (p *process) awaitTag(tag string) {
	p.await("the upgrade of the release", func() error { return unless(p.s.tag("ingress") == tag, "it has its old tag") })
}

func TestIncidentTheApplyIsInterruptedInAHelmRelease(t *testing.T) {
	s := newScene(t, workers(1)...)
	step := s.releaseModule(s.Cluster, 300)
	worker := s.serve()
	file := s.upgradeWith("params: {tag: none}", step)

	// When only the worker dies, the apply goes on.
	run := s.start("run", file, "--set", "tag=2.0")
	run.awaitTag("2.0")
	run.awaitOutput("helm_release.ingress: updating")
	worker.kill()
	s.openGate("2.0")
	s.await("the end of the apply", s.pendingReleases)
	worker = s.startWorker()
	run.wantSettled(0)
	s.wantRevisions("ingress", 2)

	// When terraform dies too, one question is asked.
	run = s.start("run", file, "--set", "tag=3.0")
	run.awaitTag("3.0")
	s.killAllBut(worker, run)
	q := run.awaitQuestion(1)
	s.must(s.pendingReleases())
	lock := s.stateLock("apps")
	s.must(unless(lock != "", "the lock was broken unasked"))
	wantText(t, q.Text, "lock "+lock, "helm_release.ingress: updating", "platform/ingress was left pending-upgrade")
	s.openGate("3.0")
	s.answer(spec.VerbRetry, q)
	run.wantSettled(0).wantOutput("lock " + lock + " was removed")
	wantEqual(t, "the lock", s.stateLock("apps"), "")
	wantText(t, s.helmGet("values", "ingress"), "3.0")
	s.wantRevisions("ingress", 4)
	s.record("apply-killed")

	// Plain terraform leaves both, even with atomic, and an unlock doesn't mend the release.
	plain := s.plain("apps", "apply", "-auto-approve", "-var=tag=4.0")
	plain.awaitTag("4.0")
	plain.kill()
	s.plain("apps", "apply", "-auto-approve", "-var=tag=4.0").wantExit(1).wantOutput("Error acquiring the state lock")
	s.plain("apps", "force-unlock", "-force", s.stateLock("apps")).wantExit(0)
	s.plain("apps", "apply", "-auto-approve", "-var=tag=4.0").wantExit(1).wantOutput("another operation")

	// That pending revision is someone else's.
	s.refit(1, "run", s.upgrade("terraform: {dir: apps, vars: {tag: \"4.0\"}, retry: {attempts: 1, delay: 0s}}")).wantOutput("another operation")
	s.must(unless(s.pendingReleases() != nil, "someone else's pending release was changed"))
}

func TestAReleaseThatTheApplyNeverBeganIsLeftToItsOwner(t *testing.T) {
	s := newScene(t, workers(1)...)
	step := s.releaseModule(s.Cluster, 300)
	s.serve()
	s.write("apps/first.tf", fmt.Sprintf(`resource "terraform_data" "first" {
  provisioner "local-exec" { command = %q }
}`, s.write("first.sh", "#!/bin/sh\n"+s.announce("first")+"exit 1")))
	s.write("apps/main.tf", strings.Replace(s.read("apps/main.tf"), "  atomic", "  depends_on = [terraform_data.first]\n  atomic", 1))
	s.pause("first")
	run := s.start("run", s.upgradeWith(`params: {tag: "2.0"}`, step))
	run.awaitStart("first")
	theirs := s.startProgram(lab.Program(t, tools.Helm), "upgrade", "ingress", s.path("charts/ingress"), "-n", platform, "--wait", "--set=tag=9,nodeSelector.no=node")
	theirs.awaitTag("9")

	s.resume("first")

	run.wantExit(1)
	s.must(unless(s.pendingReleases() != nil, "someone else's upgrade was marked as failed"))
}

func TestIncidentTheAPIServerBouncesUnderAHelmRelease(t *testing.T) {
	s := newScene(t, workers(1)...)
	step := s.releaseModule(lab.NewCluster(t, lab.New), 12)
	s.serve()
	run := s.start("run", s.upgradeWith(`params: {tag: "2.0"}`, step))
	run.awaitTag("2.0")

	s.must(s.StopAPIServer(s.ctx))
	run.awaitStatus("waiting for the API server") // terraform has given up
	s.must(s.StartAPIServer(s.ctx))
	s.openGate("2.0")

	run.wantSettled(0).wantOutput("platform/ingress was left pending-upgrade by Terraform")
	wantText(t, s.helmGet("values", "ingress"), "2.0")
	records := s.helmRecords("ingress")
	wantEqual(t, "the release", records[len(records)-1].Labels["status"], "deployed")
}
