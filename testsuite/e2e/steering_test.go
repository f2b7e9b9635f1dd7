package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// command returns the last command that the process printed with that start.
func (p *process) command(start string) string {
	p.s.t.Helper()
	p.awaitOutput(start)
	out := p.output()
	command, _, _ := strings.Cut(out[strings.LastIndex(out, start):], "\n")
	return command
}

// paste gives a command to a shell, as a person would.
func (s *scene) paste(code int, command string) *process {
	s.t.Helper()
	return s.startProgram("/bin/sh", "-c", command).wantExit(code)
}

// awaitQuestion waits for the run's nth question, which must hold no node.
func (p *process) awaitQuestion(n int) spec.Question {
	p.s.t.Helper()
	p.await("a question", func() error { return unless(strings.Count(p.output(), "? Question") >= n, "it has not been printed") })
	p.s.must(p.s.heldNodes())
	status := p.s.status()
	p.s.must(unless(status.Question != nil && status.Phase == spec.PhaseWaiting, "no question is open: %+v", status))
	return *status.Question
}

func (s *scene) report(flags ...string) spec.Report {
	s.t.Helper()
	return decode[spec.Report](s.refit(0, append([]string{"report", s.name, "--output", "json"}, flags...)...))
}

func verbsOf(decisions []spec.Decision) (verbs []spec.Verb) {
	for _, d := range decisions {
		verbs = append(verbs, d.Verb)
	}
	return verbs
}

func TestApprovalsAndTheReport(t *testing.T) {
	s := newScene(t, workers(1)...)
	worker := s.serve()
	const note = "it's \"$(touch pwned)\", | <b>[x](y)</b>"
	file := s.upgradeWith("params: {note: none}",
		"name: first\napproval: {message: \"${{ params.note }}\"}", rollNodes, "name: second\napproval: {}", "name: last\nrun: {exec: [\"true\"]}")
	s.refit(2, "plan", file, "--context", lab.Context, "--set", "nope=1").wantOutput("nope", "declares only note")
	s.refit(2, "run", file, "--set", "note").wantOutput("NAME=VALUE")

	s.refit(0, "run", file, "--set", "note="+note, "--detach").wantOutput("Started", "refit status "+s.name)
	s.refit(2, "run", file).wantOutput("a different upgrade")
	first := s.refit(3, "run", file, "--set", "note="+note, "--until", "waiting").wantOutput(note)
	approve := first.command("refit approve")
	s.refit(0, "status", s.name).wantOutput(note, approve)
	s.refit(2, "approve", s.name).wantOutput("--id", approve)
	s.refit(2, "approve", s.name, "--id", "older-1").wantOutput("Nothing was changed", approve)
	s.paste(2, strings.Replace(approve, "approve", "skip", 1)).wantOutput("approve or reject")
	s.await("the list", func() error {
		listed := decode[[]spec.Status](s.refit(0, "status", "--output", "json"))
		return unless(slices.ContainsFunc(listed, func(run spec.Status) bool { return run.Cluster == s.name && run.Question != nil }), "it has %+v", listed)
	})
	s.wantStarted()

	s.paste(0, approve+" --by ops --reason "+text.Shell(note)).wantOutput("first: approved by ops")
	second := decode[spec.Status](s.refit(3, "run", file, "--set", "note="+note, "--until", "waiting", "--output", "json")).Question
	if second == nil || second.Step != "second" {
		t.Fatalf("the run returned with the question %+v", second)
	}
	s.wantUpgraded("worker-1")
	repeated := decode[map[string]string](s.paste(2, approve+" --output json"))
	wantEqual(t, "the outcome", repeated["outcome"], "refused")
	wantText(t, repeated["message"], "approved by ops")
	run := s.start("run", file, "--set", "note="+note)
	wantEqual(t, "the open question", run.awaitQuestion(1).ID, second.ID)
	s.paste(0, second.Choices[1].TemporalCommand+" --identity night-shift")

	run.wantSettled(1).wantOutput("second: rejected by night-shift")
	s.paste(2, approve).wantOutput("no upgrade is running")
	rejected := s.report()

	s.run(1, s.upgrade("approval: {timeout: 1s}")).wantOutput("got no answer")
	worker.kill()
	wantEqual(t, "the latest run's decisions", verbsOf(s.report().Decisions), nil)
	wantEqual(t, "how the earlier report differs", cmp.Diff(rejected, s.report("--run", rejected.RunID)), "")
	wantEqual(t, "the changes", rejected.Changed, []spec.Change{{Step: "nodes", Text: "1 node upgraded: worker-1"}})
	s.refit(0, "report", s.name, "--run", rejected.RunID).wantOutput(
		"Failed", "1 node upgraded: worker-1", "step last: not started", "first: approved by ops: "+note, "second: rejected by night-shift", "waiting for an answer")
	s.refit(0, "report", s.name, "--run", rejected.RunID, "--output", "markdown").wantOutput(
		"| first | approved | ops | `"+strings.ReplaceAll(note, "|", `\|`)+"` |", "- step last: not started")
}

func TestRetryPauseAndSkipInARoll(t *testing.T) {
	s := newScene(t, workers(4)...)
	s.serve()
	s.nodeCommand(`if [ -e "` + s.dir + `/broken-$REFIT_NODE" ]; then echo "disk full" >&2; exit 1; fi`)
	s.write("broken-worker-2", "")
	s.write("broken-worker-4", "")
	run := s.start("run", s.upgradeWith("onFailure: ask", rollNodes))

	wantText(t, run.awaitQuestion(1).Text, "worker-2", "disk full")
	s.must(os.Remove(s.path("broken-worker-2")))
	s.pause("worker-3")
	s.paste(0, run.command("refit retry"))
	run.awaitStart("worker-3")
	s.refit(2, "resume", s.name).wantOutput("not paused")
	s.refit(0, "pause", s.name, "--reason", "lunch").wantOutput("paused by ")
	s.refit(2, "pause", s.name).wantOutput("paused already")
	run.awaitStatus("pausing", "worker-3")
	s.resume("worker-3")

	resume := run.command("refit resume")
	s.must(s.heldNodes())
	s.wantLocked()
	s.wantStarted("worker-1", "worker-2", "worker-2", "worker-3")
	s.paste(0, resume)
	wantText(t, run.awaitQuestion(2).Text, "worker-4")
	s.paste(0, run.command("refit skip"))

	run.wantSettled(4).wantOutput("skipped: node worker-4")
	s.wantStarted("worker-1", "worker-2", "worker-2", "worker-3", "worker-4")
	s.wantUpgraded("worker-1", "worker-2", "worker-3")
	report := s.report()
	wantEqual(t, "the decisions", verbsOf(report.Decisions), []spec.Verb{spec.VerbRetry, spec.VerbPause, spec.VerbResume, spec.VerbSkip})
	wantEqual(t, "the changes", report.Changed, []spec.Change{
		{Step: "nodes", Text: "3 nodes upgraded: worker-1, worker-2, worker-3"},
		{Step: "nodes", Text: "node worker-4: its command ran, but the node did not finish"},
	})
	wantEqual(t, "what remains", report.Remaining, []spec.Remainder{{Kind: spec.RemainderSkipped, Object: "node worker-4", Text: "failed, and was skipped"}})
	s.record("steer-roll")
}

func TestRetryOfAHelmStep(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.install("ingress")
	s.write("values.yaml", "{tag: \"2.0\", nodeSelector: {no-such: node}}")
	run := s.start("run", s.upgrade("onFailure: ask\n"+helmStep(release("ingress", "valuesFiles: [values.yaml], timeout: 10s"))))

	wantText(t, run.awaitQuestion(1).Text, "ingress")
	s.wantRolledBack("ingress")
	s.write("values.yaml", `{tag: "2.0"}`)
	s.paste(0, run.command("refit retry"))

	run.wantSettled(0)
	wantEqual(t, "the tag", s.tag("ingress"), "2.0")
	s.refit(0, "report", s.name).wantOutput("Done", "helm: retried by ", "rolled back")
}

func TestAClosedWindow(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	day := time.Now().UTC().AddDate(0, 0, 3).Format("Mon")
	file := s.upgradeWith(fmt.Sprintf(`windows: [{days: [%s], start: "01:00", end: "02:00", timeZone: UTC}]`, day), rollNodes)

	s.refit(3, "run", file, "--until", "waiting").wantOutput("window that opens "+day, "--ignore-windows")
	s.must(s.heldNodes())
	s.wantStarted()

	s.run(0, file, "--ignore-windows", "--by", "on-call", "--until", "waiting").wantOutput("Attached", "windows ignored by on-call")
	s.wantUpgraded("worker-1")
}

func TestSteeringWithNoWorker(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.temporal, s.name = lab.SharedTemporal(t), fmt.Sprint("cluster-", clusterNames.Add(1))
	s.env = append(s.env, s.temporal.Env())
	file := s.upgrade("approval: {}", rollNodes)

	s.refit(0, "run", file, "--detach").wantOutput("waiting for a worker", "refit worker --cluster "+s.name)
	s.await("the list", func() error {
		return mentions(s.refit(0, "status").output(), "waiting for a worker on task queue refit/"+s.name)
	})
	worker := s.startWorker()
	approve := s.refit(3, "run", file, "--until", "waiting").command("refit approve")
	worker.signal(syscall.SIGTERM)
	worker.wantExit(0)

	s.paste(0, approve).wantOutput("queued", "when a worker is back")
	s.paste(2, approve).wantOutput("sent already")
	s.tool("temporal", "workflow", "signal", "--workflow-id", s.workflowID(), "--name", "pause", "--identity", "night-shift")
	worker = s.startWorker()
	s.refit(3, "run", file, "--until", "waiting").wantOutput("approved by ", "paused by night-shift", "refit resume")
	s.wantStarted()

	s.pause("worker-2")
	s.refit(0, "resume", s.name)
	worker.awaitStart("worker-2")
	s.terminate(s.workflowID())
	s.resume("worker-2")
	s.refit(0, "repair", s.name)
	s.await("the cleanup", s.held)
	withWorker := s.report()
	worker.kill()
	for _, report := range []spec.Report{withWorker, s.report()} {
		wantEqual(t, "the phase", report.Phase, spec.PhaseTerminated)
		wantText(t, fmt.Sprint(report.Changed), "upgraded: worker-1")
		wantText(t, fmt.Sprint(report.Undone), "worker-2")
		wantText(t, fmt.Sprint(report.Remaining), "step nodes")
		wantText(t, fmt.Sprint(verbsOf(report.Decisions)), "resume")
	}
}

func TestSteeringInLocalMode(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.env = append(s.env, "CI=true")
	flags := []string{"--local", "--state-dir", s.path("the run's state")}
	file := s.upgrade("name: first\napproval: {}", rollNodes, "name: second\napproval: {}")
	start := func(more ...string) *process { return s.start(slices.Concat([]string{"run", file}, flags, more)...) }
	start("--detach").wantExit(2).wantOutput("local mode")

	approve := start("--until", "waiting").wantExit(3).command("refit approve")
	s.refit(0, append([]string{"status", s.name}, flags...)...).wantOutput(approve)
	s.paste(0, approve).wantOutput("first: approved", "repeat the refit run")
	s.paste(2, approve)
	s.wantStarted()

	run := start()
	run.awaitOutput("from step second")
	s.paste(0, run.command("refit approve")) // from a second terminal
	run.wantSettled(0)
	s.wantUpgraded("worker-1")
}
