package e2e

import (
	"testing"

	"github.com/refit-project/refit/spec"
)

func TestTheReportIsTheChangeRecord(t *testing.T) {
	s := newScene(t, workers(1)...)
	worker := s.serve()
	const me = " (refit, process "
	record := func(phase spec.Phase, parts ...string) spec.Report {
		t.Helper()
		for _, form := range []string{"text", "markdown"} {
			wantText(t, s.refit(0, "report", s.name, "--output", form).stdout(), parts...)
		}
		r := s.report()
		wantEqual(t, "the phase", r.Phase, phase)
		wantText(t, r.StartedBy, me)
		for _, step := range r.Time {
			s.must(unless(!step.StartedAt.IsZero() && !step.EndedAt.Before(step.StartedAt), "%+v lacks its times", step))
		}
		return r
	}

	s.write("charts/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	s.write("charts/shop/templates/all.yaml", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Values.account }} }}`)
	s.write("infra/main.tf", `variable "size" {}
resource "terraform_data" "pool" { count = var.size }`)
	steps := func(size, account string, more ...string) string {
		return s.upgrade(append([]string{
			`terraform: {dir: infra, vars: {size: ` + size + `}, allowDestroy: ["terraform_data.pool[1]"]}`,
			`helm: {releases: [{name: shop, namespace: default, chart: charts/shop, install: true, values: {account: ` + account + `}}]}`,
		}, more...)...)
	}
	s.run(0, steps("2", "old"))

	run := s.start("run", steps("1", "new", "name: gate\napproval: {message: Is the backup done}", "name: bake\nsoak: {for: 1h}"))
	s.refit(0, "approve", s.name, "--id", run.awaitQuestion(1).ID, "--by", "ana")
	run.awaitStatus("well for")
	s.refit(0, "skip", s.name, "--by", "bo")
	run.wantSettled(0)
	r := record(spec.PhaseSucceeded, "Is the backup done", "step bake was ended early")
	wantEqual(t, "what was deleted", r.Deleted, []string{
		"terraform in infra destroyed: terraform_data.pool[1]", "the upgrade of release default/shop deleted: ServiceAccount default/old",
	})

	run = s.start("run", s.upgrade("approval: {}"))
	run.awaitQuestion(1)
	s.refit(0, "cancel", s.name)
	wantText(t, record(spec.PhaseCancelled, "Cancelled 20").Cancelled.By, me)

	// No worker is left to tell of this run.
	run = s.start("run", steps("1", "newer", "name: gate\napproval: {message: First}", "approval: {message: Second}"))
	s.refit(0, "approve", s.name, "--id", run.awaitQuestion(1).ID)
	run.awaitQuestion(2)
	s.tool("temporal", "workflow", "terminate", "--workflow-id", s.workflowID(), "--reason", "wrong cluster")
	run.wantSettled(1)
	worker.kill()
	r = record(spec.PhaseTerminated, "wrong cluster", "First")
	wantText(t, r.Terminated.By, "temporal-cli")
	wantEqual(t, "what the terminated run deleted", r.Deleted, []string{"the upgrade of release default/shop deleted: ServiceAccount default/new"})
}
