package e2e

import (
	"testing"

	"github.com/refit-project/refit/spec"
)

func TestFailingNodeCommandStopsTheRoll(t *testing.T) {
	s := newScene(t, workers(3)...)
	s.serve()
	s.deployOn("worker-3", "cart", 0)
	later := s.pods("worker-3")
	s.nodeCommand(`if [ "$REFIT_NODE" = worker-2 ]; then seq -f 'line %g.' 500; echo 'no space left on device' >&2; exit 7; fi`)

	status := s.outcome(1, s.upgrade(rollNodes, s.applyModule("")))

	wantText(t, status.Message, "worker-2", "status 7", "line 500.", "no space left on device")
	wantNoText(t, status.Message, "line 1.")
	wantSteps(t, status, spec.StepFailed, spec.StepPending)
	s.wantStarted("worker-1", "worker-2")
	s.wantUpgraded("worker-1")
	wantEqual(t, "the pods on the later node", s.pods("worker-3"), later)
	s.refit(0, "status", s.name).wantOutput("Failed", "worker-2", "no space left on device")
	s.record("command-fails")
}

func TestBudgetThatAllowsNoEviction(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	pod := s.blockDrain()

	status := s.outcome(1, s.upgrade("nodes: {drain: {timeout: 3s}, upgrade: {exec: [./node.sh]}}"))

	wantText(t, status.Message, "worker-1", "shop/"+pod, "PodDisruptionBudget shop/ledger")
	wantEqual(t, "the pods", s.pods(""), []string{pod})
	s.wantStarted()
}

func TestReleaseThatNeverTurnsReadyRollsTheStepBack(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.install("ingress", "metrics")

	// The rollback gets the same timeout, so it must be enough for that on a busy machine.
	status := s.outcome(1, s.upgrade(helmStep(release("ingress", newTag), release("metrics", neverReady+", timeout: 15s"))))

	wantText(t, status.Message, "platform/metrics")
	s.wantRolledBack("ingress", "metrics")
	s.wantRevisions("ingress", 3) // so it had been upgraded
	s.record("release-fails")
}
