package e2e

import (
	"fmt"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestTemporalCLINeedsNoHelper(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	id := "ticket-for-" + s.name // any ID works
	start := func(verb, field string) *process {
		return s.startProgram("temporal", "workflow", verb, "--type", "Upgrade", "--task-queue", "refit/"+s.name, "--workflow-id", id, "--input", fmt.Sprintf(
			`{"apiVersion": "refit/v1", "kind": "Upgrade", "cluster": %q, "version": %q, "validate": {"stableFor": "0s"},
			  "steps": [{"nodes": {%q: 1, "upgrade": {"exec": ["./node.sh"]}}}]}`, s.name, lab.New, field))
	}

	start("execute", "maxUnavailible").wantSettled(1).wantOutput("FAILED", "maxUnavailible", "maxUnavailable")
	s.wantStarted()

	s.pause("worker-1")
	start("start", "maxUnavailable").wantExit(0)
	result := s.startProgram("temporal", "workflow", "result", "--workflow-id", id)
	result.awaitStart("worker-1")
	answer := decode[struct{ QueryResult []spec.Status }](
		s.startProgram("temporal", "workflow", "query", "--workflow-id", id, "--type", "status", "--output", "json").wantExit(0))
	if len(answer.QueryResult) != 1 {
		t.Fatalf("the query's answer is %+v", answer)
	}
	wantSteps(t, answer.QueryResult[0], spec.StepRunning)
	// The workflow IDs differ, so only the lock can refuse.
	s.refit(2, "run", s.upgrade(rollNodes)).wantOutput("locked", id)
	s.resume("worker-1")

	result.wantSettled(0).wantOutput("COMPLETED", "succeeded")
	s.wantUpgraded("worker-1")
}
