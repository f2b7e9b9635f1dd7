package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
)

func sshAction(m *sshd.Machine, script string) string {
	return fmt.Sprintf("{ssh: {config: %s, script: %q}}", m.Config, script)
}

func (s *scene) wantNoScripts(m *sshd.Machine) {
	s.t.Helper()
	for _, base := range []string{"var/lib/refit", ".local/state/refit"} {
		if left, _ := filepath.Glob(m.Path(base + "/*/script")); len(left) > 0 {
			s.t.Errorf("left on the node: %v", left)
		}
	}
}

func TestSSHOutlastsItsWorkerAndItsConnection(t *testing.T) {
	s := newScene(t, workers(2)...)
	m := sshd.Start(t)
	s.env = append(s.env, "DEPLOY_TOKEN=hunter2-hunter2")
	m.Write("token", "hunter2-hunter2")
	worker := s.serve()
	s.pause("worker-1")
	upgrade := sshAction(m, s.announce("$REFIT_NODE")+`[ $REFIT_NODE = worker-1 ] || { echo "refused $(cat token) for $REFIT_VERSION"; exit 3; }`)
	run := s.start("run", s.upgrade(fmt.Sprintf("nodes: {upgrade: %s, hooks: [{at: afterDrain, run: %s, undo: %s}]}",
		upgrade, sshAction(m, "echo do $REFIT_NODE >>hooks"), sshAction(m, "echo undo $REFIT_NODE >>hooks"))))
	run.awaitStart("worker-1")

	worker.kill()
	m.Leave()
	s.env = append(s.env, "XDG_STATE_HOME="+s.path("new-state"))
	s.startWorker()
	run.awaitOutput("node worker-1 can't be reached")
	s.resume("worker-1")
	s.must(s.SetKubeletVersion(s.ctx, "worker-1", lab.New))
	m.Return()

	run.wantSettled(1).wantOutput("node worker-2: the script ended with exit status 3", "refused ", " for "+lab.New)
	wantNoText(t, run.output(), "hunter2")
	s.wantStarted("worker-1", "worker-2")
	wantEqual(t, "the hooks", m.Read("hooks"), "do worker-1\nundo worker-1\ndo worker-2\nundo worker-2\n")
	s.wantNoScripts(m)
	s.record("ssh")
}

func TestTerminatedSSHIsAwaited(t *testing.T) {
	s := newScene(t, workers(1)...)
	m := sshd.Start(t)
	worker := s.serve()
	s.pause("worker-1")
	run := s.start("run", s.upgrade("nodes: {upgrade: "+sshAction(m, s.announce("$REFIT_NODE")+"echo ended >end; echo last words")+"}"))
	run.awaitStart("worker-1")
	var step spec.StepStatus
	run.await("the IDs of its workflows", func() error {
		step = s.status().Steps[0]
		return unless(len(step.Active) > 0, "the status has no work in progress")
	})
	run.kill()
	worker.kill()
	for _, id := range []string{step.Active[0].WorkflowID, step.WorkflowID, s.workflowID()} {
		s.terminate(id)
	}

	before := strings.Count(m.Commands(), "refit inspect")
	worker = s.startWorker()
	worker.await("a second look at the script", func() error {
		return unless(strings.Count(m.Commands(), "refit inspect") >= before+2, "it has not looked twice")
	})
	s.wantCordoned("worker-1")
	s.resume("worker-1")

	s.await("the repair", s.held)
	wantEqual(t, "what the script wrote last", m.Read("end"), "ended\n")
	s.laptop().logs().wantOutput("last words")
	s.wantStarted("worker-1")
	s.wantNoScripts(m)
}

func TestSSHPreflightAndReboot(t *testing.T) {
	s := newScene(t, workers(1)...)
	m := sshd.Start(t)
	s.serve()
	s.patchNode("worker-1", `{"status":{"nodeInfo":{"bootID":"first"}}}`, "status")
	s.refit(2, "plan", "--context", lab.Context, s.upgrade("nodes: {upgrade: {ssh: {config: absent, script: a}}}")).wantOutput("ssh can't use its configuration", "absent")
	m.Write("usr/bin/id", "#!/bin/sh\necho 1000\n")
	s.refit(2, "plan", "--context", lab.Context, s.upgrade("nodes: {upgrade: {ssh: {preset: reboot, config: "+m.Config+"}}}")).wantOutput("worker-1", "must run as root")

	s.pause("worker-1")
	file := s.upgrade("nodes: {expect: reboot, upgrade: " + sshAction(m, s.announce("$REFIT_NODE")) + "}")
	run := s.start("run", file)
	run.awaitStart("worker-1")
	s.patchNode("worker-1", fmt.Sprintf(`{"status":{"nodeInfo":{"bootID":%q,"kubeletVersion":%q}}}`, m.Reboot(), lab.New), "status")
	run.wantSettled(0)
	s.wantStarted("worker-1")

	s.must(s.SetKubeletVersion(s.ctx, "worker-1", lab.Old))
	m.ForgetHostKey()
	s.run(2, file).wantOutput("worker-1", "Host key verification failed")
	s.wantStarted("worker-1")
}
