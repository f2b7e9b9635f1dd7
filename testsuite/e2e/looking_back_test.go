package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
)

const logMarker = "Zq7marker4Xv9Kp2Lm8"

// laptop has Temporal's settings, and neither the worker's state folder, its kubeconfig nor its secrets.
func (s *scene) laptop() *scene {
	return s.withEnv("XDG_STATE_HOME="+s.path("laptop"), "KUBECONFIG="+s.path("none"), "API_TOKEN=", "SIGNING_KEY=")
}

func (s *scene) logs(flags ...string) *process {
	s.t.Helper()
	return s.refit(0, append([]string{"logs", s.name}, flags...)...)
}

func numbers(from, to int) string {
	var lines strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&lines, "  %d\n", n)
	}
	return lines.String()
}

func TestLookingBackFromAnotherMachine(t *testing.T) {
	s := newScene(t, workers(2)...)
	codec := s.startCodecServer()
	s.env = append(s.env, "API_TOKEN="+logMarker, "SIGNING_KEY=Qx7z\nVb3k\nNm9w")
	s.serve().kill() // it has no codec
	hidden := s.withEnv("TEMPORAL_CODEC_ENDPOINT="+codec.URL+"/{namespace}", "TEMPORAL_CODEC_AUTH="+codecAuth)
	worker, laptop := hidden.startWorker(), hidden.laptop()
	s.write("upgrade.sh", `#!/bin/sh
printf 'begun on %s\nwith Zq7marker' $REFIT_NODE
`+s.announce("$REFIT_NODE")+`printf '4Xv9Kp2Lm8 and\n%s\n\033]0;title\007##[error] done\n' "$SIGNING_KEY"
[ $REFIT_NODE = worker-1 ] || { seq 100000; exit 3; }
exec ./node.sh`)
	s.pause("worker-1")
	run := hidden.start("run", s.upgrade("name: quiet\nrun: {exec: [echo, silenced], undo: {exec: [echo, unsilenced]}}",
		"nodes: {upgrade: {exec: [./upgrade.sh]}, hooks: [{at: afterDrain, run: {exec: [echo, hooked]}}]}"))
	run.awaitStart("worker-1")

	follow := laptop.start("logs", s.name, "--follow")
	follow.awaitOutput("silenced", "hooked", "begun on worker-1")
	wantEqual(t, "the open run's phase", decode[[]spec.PastRun](laptop.refit(0, "history", s.name, "-o", "json"))[0].Phase, spec.PhaseRunning)
	worker.kill()
	laptop.refit(2, "logs", s.name).wantOutput("incomplete", "no worker that has this folder answers")
	hidden.logs().wantOutput("begun on worker-1", "No end is recorded yet") // the worker's own machine needs no worker
	s.resume("worker-1")
	s.await("the command's end", func() error { return mentions(hidden.logs().stdout(), "## [error] done") })
	worker = hidden.startWorker()
	run.wantSettled(1)
	followed := follow.wantExit(0).stdout()
	first := decode[[]spec.PastRun](laptop.refit(0, "history", s.name, "-o", "json"))[0]

	// The next worker has never known the first run's secrets.
	worker.signal(syscall.SIGTERM)
	worker.wantExit(0)
	hidden.withEnv("API_TOKEN=the-rotated-token", "SIGNING_KEY=").startWorker()
	hidden.run(0, s.upgrade("run: {exec: [echo, second run]}"))
	length := func() string {
		return hidden.tool("temporal", "workflow", "show", "--workflow-id", first.WorkflowID, "--run-id", first.RunID)
	}
	before := length()

	all := laptop.logs("--run", first.RunID).stdout()
	for _, output := range []string{all, followed} {
		wantText(t, output, "▸ nodes: the command for node worker-1", "with [$API_TOKEN] and\n  [$SIGNING_KEY]\n", "✗ Ended with an error", "the undo of step quiet", "unsilenced")
		wantEqual(t, "how often the command's first line shows", strings.Count(output, "begun on worker-1"), 1)
		wantText(t, output, numbers(1, 80000), numbers(95000, 100000))
		for _, leak := range []string{"Zq7m", "Kp2Lm8", "Vb3k", "\x1b", "##[error]"} {
			wantNoText(t, output, leak)
		}
	}
	one := laptop.logs("--run", first.RunID, "--step", "nodes", "--node", "worker-1").wantOutput("hooked", "begun on worker-1").stdout()
	wantNoText(t, one, "worker-2")
	wantNoText(t, one, "silenced")
	wantNoText(t, laptop.logs().wantOutput("second run").stdout(), "silenced")
	laptop.refit(2, "logs", s.name, "--step", "nodez").wantOutput("no such step", "run")
	laptop.refit(2, "logs", s.name, "--run", "absent").wantOutput("refit history")
	wantEqual(t, "the run's history after reading", length(), before)
	folder, err := os.ReadFile(filepath.Join(s.localState(), "id"))
	s.must(err)
	served := s.histories("refit-logs/" + s.name + "/" + strings.TrimSpace(string(folder)))[0]
	if size := len(s.plainText(served)); size > 4<<10 {
		t.Errorf("the workflow that serves logs has stored %d bytes", size)
	}

	laptop.refit(0, "history", s.name).wantOutput("succeeded", "failed", lab.New, first.RunID)
	newest := laptop.refit(0, "history", s.name, "--limit", "1", "-o", "json").wantOutput("older runs")
	wantEqual(t, "the newest run's phase", decode[[]spec.PastRun](newest)[0].Phase, spec.PhaseSucceeded)
	laptop.refit(0, "status", s.name, "--run", first.RunID).wantOutput("exit status 3")
	laptop.refit(0, "report", s.name, "--run", first.RunID).wantOutput("exit status 3")

	texts, err := filepath.Glob(filepath.Join(s.localState(), "logs", "*", "*", "*", "text"))
	s.must(err)
	for _, path := range texts {
		s.must(os.Remove(path))
	}
	laptop.logs().wantOutput("has been pruned")
	s.must(os.RemoveAll(filepath.Join(s.localState(), "logs")))
	laptop.logs().wantOutput("No output was found", "may have been pruned")
}

func TestLogsOfTerraformInLocalMode(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.write("module/main.tf", `variable "password" {}
resource "terraform_data" "db" {
  input = "a-planned-value"
  provisioner "local-exec" { command = "echo migrated with ${var.password} # a-planned-value" }
}
output "address" { value = "an-output-value" }`)
	s.refit(0, "history").wantOutput("No run was found")
	s.withEnv("TF_VAR_password="+logMarker).run(0, s.upgrade("terraform: {dir: module}"))

	log := s.logs().wantOutput("terraform plan in module", "terraform_data.db: Plan to create", "migrated with [", "Apply complete!").output()

	for _, leak := range []string{logMarker, "a-planned-value", "an-output-value", "id=", "@message"} {
		wantNoText(t, log, leak)
	}
	s.refit(0, "history").wantOutput(s.name, "succeeded")
}

func TestLogsOfWorkThatIsRemovedAtItsEnd(t *testing.T) {
	s := newScene(t, workers(1)...)
	m := sshd.Start(t)
	s.env = append(s.env, "API_TOKEN="+logMarker)
	m.Write("token", logMarker)
	m.Write("numbers", strings.ReplaceAll(numbers(1, 250000), " ", ""))
	s.serve()
	s.serveLogs("the pod has " + logMarker + "\n")
	script := sshAction(m, `echo "the node has $(cat token)"; cat numbers; exit 3`)
	s.run(1, s.upgrade(fmt.Sprintf("nodes: {upgrade: %s, hooks: [{at: afterDrain, run: {job: {image: example.com/hook}}, undo: %s}]}", script, sshAction(m, "echo undone"))))
	s.wantNoScripts(m)
	s.awaitNoJobs()

	log := s.laptop().logs("--node", "worker-1").stdout()

	wantText(t, log, "the pod has [$API_TOKEN]", "the node has [$API_TOKEN]", numbers(1, 80000), "[refit left out ", numbers(200000, 250000), "undone")
	wantNoText(t, log, logMarker)
}
