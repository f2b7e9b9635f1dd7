package e2e

import (
	"fmt"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A temporalCLI is the temporal program, aimed at one workflow.
type temporalCLI struct {
	s  *scene
	id string
}

func (c temporalCLI) start(args ...string) *process {
	c.s.t.Helper()
	return c.s.startProgram("temporal", append(append([]string{"workflow"}, args...), "--workflow-id", c.id)...)
}

func (c temporalCLI) run(code int, args ...string) *process {
	c.s.t.Helper()
	return c.start(args...).wantExit(code)
}

func (c temporalCLI) update(code int, verb spec.Verb, flags ...string) *process {
	c.s.t.Helper()
	return c.run(code, append([]string{"update", "execute", "--name", string(verb)}, flags...)...)
}

// upgrade starts an upgrade with those steps, in JSON, and returns a process that waits for its end.
func (c temporalCLI) upgrade(steps string) *process {
	c.s.t.Helper()
	file := c.s.write("upgrade.json", fmt.Sprintf(
		`{"apiVersion": "refit/v1", "kind": "Upgrade", "cluster": %q, "version": %q, "validate": {"stableFor": "0s"}, "steps": [%s]}`, c.s.name, lab.New, steps))
	c.run(0, "start", "--type", "Upgrade", "--task-queue", "refit/"+c.s.name, "--input-file", file)
	return c.start("result")
}

func (c temporalCLI) status() spec.Status {
	c.s.t.Helper()
	answer := decode[struct{ QueryResult [1]spec.Status }](c.run(0, "query", "--type", "status", "--output", "json"))
	return answer.QueryResult[0]
}

// awaitRest waits until the run is at rest for an answer, or else for a resume.
func (c temporalCLI) awaitRest(question bool) (status spec.Status) {
	c.s.t.Helper()
	c.s.await("the run to rest", func() error {
		status = c.status()
		return unless(status.Phase == spec.PhaseWaiting && (status.Question != nil) == question, "its status is %+v", status)
	})
	return status
}

const rollNodesJSON = `{"nodes": {"maxUnavailable": 1, "upgrade": {"exec": ["./node.sh"]}}}`

func TestTemporalCLIStartsAndSteers(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	cli := temporalCLI{s, "ticket-for-" + s.name} // any ID works

	cli.upgrade(`{"nodes": {"maxUnavailible": 1, "upgrade": {"exec": ["./node.sh"]}}}`).
		wantSettled(1).wantOutput("FAILED", "steps[0].nodes.maxUnavailible", "maxUnavailable")
	s.wantStarted()

	s.pause("worker-1")
	result := cli.upgrade(rollNodesJSON + `, {"approval": {}}, {"approval": {}}`)
	result.awaitStart("worker-1")
	wantSteps(t, cli.status(), spec.StepRunning, spec.StepPending, spec.StepPending)
	// The workflow IDs differ, so only the lock can refuse.
	s.refit(2, "run", s.upgrade(rollNodes)).wantOutput("locked", cli.id)

	cli.update(1, spec.VerbResume).wantOutput("the run is not paused")
	cli.run(0, "signal", "--name", "pause")
	cli.update(1, spec.VerbPause).wantOutput("paused already")
	s.resume("worker-1")
	cli.awaitRest(false)
	s.must(s.heldNodes())
	s.wantStarted("worker-1")
	cli.run(0, "metadata").wantOutput("waiting to be resumed", "1 of 2 done")
	cli.update(0, spec.VerbResume)

	first := cli.awaitRest(true).Question
	cli.update(1, spec.VerbApprove).wantOutput("needs the question's ID", first.ID)
	cli.update(1, spec.VerbSkip, "--input", `"`+first.ID+`"`).wantOutput("takes approve or reject")
	cli.update(1, spec.VerbApprove, "--input", `{"ide": "`+first.ID+`"}`).wantOutput(`any of "id", "by" and "reason"`)
	printed, err := s.Command("/bin/sh", "-c", s.temporal.Env()+" "+first.Choices[0].TemporalCommand).CombinedOutput()
	s.must(unless(err == nil, "%s: %w: %s", first.Choices[0].TemporalCommand, err, printed))

	second := cli.awaitRest(true).Question
	cli.update(1, spec.VerbApprove, "--input", `"`+first.ID+`"`).wantOutput("has been answered")
	cli.run(0, "signal", "--name", "reject", "--input", `"`+first.ID+`"`) // stale, and so dropped
	cli.run(0, "signal", "--name", "approve", "--input", `{"id": "`+second.ID+`", "by": "on-call"}`)

	result.wantSettled(0).wantOutput("COMPLETED", "succeeded", `"by":"on-call"`)
	s.wantUpgraded("worker-1", "worker-2")
}

func TestTemporalCLICancelsAndTerminates(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.blockDrain()
	cli := temporalCLI{s, s.workflowID()}
	midDrain := func() *process {
		result := cli.upgrade(rollNodesJSON)
		result.await("the drain", func() error { return mentions(cli.run(0, "metadata").stdout(), "waiting on PodDisruptionBudget") })
		s.wantCordoned("worker-1")
		return result
	}

	result := midDrain()
	cli.run(0, "cancel")
	result.wantSettled(1).wantOutput("CANCELED")

	result = midDrain()
	cli.run(0, "terminate", "--reason", "wrong evening")
	result.wantExit(1)
	cli.run(0, "describe", "--output", "json").wantOutput("STATUS_TERMINATED")
	s.await("the cleanup", s.held)
	s.wantStarted()
}
