package e2e

import (
	"runtime"
	"testing"

	"github.com/refit-project/refit/spec"
)

func TestStatusAndCancelDuringABlockedDrain(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.refit(2, "status", s.name).wantOutput("no upgrade", s.name)
	pod := s.blockDrain()
	run := s.start("run", s.upgrade(rollNodes))
	run.awaitBlockedDrain()

	run.awaitStatus("worker-1", "draining", "shop/"+pod, "PodDisruptionBudget shop/ledger")
	wantEqual(t, "the phase", s.status().Phase, spec.PhaseRunning)

	s.start("cancel", s.name).wantSettled(0)

	run.wantExit(1).wantOutput("Cancelled")
	wantEqual(t, "the phase", s.status().Phase, spec.PhaseCancelled)
	s.wantStarted()
	s.refit(2, "cancel", s.name).wantOutput("no upgrade is running")
	s.record("cancel-drain")
}

func TestCancelInterruptsAnApply(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.pause("apply")
	run := s.start("run", s.upgrade(s.applyModule(""), rollNodes))
	run.awaitStart("apply")

	s.start("cancel", s.name).wantSettled(0)

	run.wantExit(1).wantOutput("Cancelled")
	wantText(t, s.terraformState("module"), "tainted") // so Terraform had time to save its state
	s.wantStarted("apply")
	s.record("cancel-apply")
}

func TestCINeedsTheLocalFlag(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.env = append(s.env, "CI=true")
	file := s.upgrade(rollNodes)

	refused := s.outcome(2, file)
	wantEqual(t, "the phase", refused.Phase, spec.PhaseRefused)
	wantText(t, refused.Message, "--local")
	s.wantStarted()

	wantNoText(t, s.run(0, file, "--local").output(), "\x1b")
	s.wantUpgraded("worker-1")
}

func TestVersion(t *testing.T) {
	s := newScene(t)
	platform := runtime.GOOS + "/" + runtime.GOARCH

	s.refit(0, "version").wantOutput("refit ", platform)
	wantEqual(t, "the platform", decode[map[string]string](s.refit(0, "version", "--output", "json"))["platform"], platform)
}
