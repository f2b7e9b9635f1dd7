package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestAKilledLocalRunFinishesItsNodeAndRests(t *testing.T) {
	s := newScene(t, workers(4)...)
	s.pause("worker-2")
	file := s.upgrade(rollNodes, s.runStep("later", ""))
	run := s.start("run", file)
	run.awaitStart("worker-2")

	run.kill()
	s.resume("worker-2")

	s.awaitRest()
	s.wantStarted("worker-1", "worker-2")
	s.wantUpgraded("worker-1", "worker-2")
	wantEqual(t, "the tainted nodes", len(s.taintedAsDue()), 0)
	wantText(t, s.status().Waiting, "repeat that command")

	s.run(0, file).wantOutput("Attached", "only the work in hand went on")
	s.wantStarted("worker-1", "worker-2", "worker-3", "worker-4", "later")
	s.awaitNoProcess()
}

func TestAKilledLocalRunTakesItsSurgeBack(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.shopApp("search", 1, 0, pace{start: "4s"}.apply)
	s.must(s.AddNodes(s.ctx, workers(2)[1]))
	fewest := s.watchReady()
	run := s.start("run", s.upgrade(rollNodes))
	run.await("the surge", func() error { return unless(*s.deployment("search").Spec.Replicas == 2, "it has one replica") })

	run.kill()

	s.awaitRest()
	s.wantReplicas("search", 1)
	wantEqual(t, "the fewest ready pods", fewest(), map[string]int{"search": 1})
	s.wantStarted("worker-1")
}

func TestAKilledLocalRunFinishesItsHelmStep(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.installMaps("one")
	s.hook("one", "migrate", "pre-upgrade", "before-hook-creation", gatedHook)
	file := s.upgrade(helmStep(release("one", newTag)))
	run := s.start("run", file)
	run.awaitJob("migrate")

	run.kill()
	s.openHookGate()

	s.awaitRest()
	wantText(t, s.statuses("one"), "deployed")
	wantEqual(t, "the phase", s.status().Phase, spec.PhaseWaiting)
	s.start("cancel", s.name).wantSettled(0)
	s.wantMap("one", "2.0", "superseded failed deployed")
}

func TestAKilledLocalRunStartsNoApply(t *testing.T) {
	s := newScene(t, workers(1)...)
	bin := filepath.Dir(lab.Refit(t))
	s.write("slow/terraform", "#!/bin/sh\ncase \" $* \" in *' plan '*)\n"+s.announce("plan")+";; esac\nexec "+bin+"/terraform \"$@\"\n")
	s.env = append(s.env, "PATH="+s.path("slow")+":"+bin+":"+os.Getenv("PATH"))
	s.pause("plan")
	file := s.upgrade(s.applyModule(""))
	run := s.start("run", file)
	run.awaitStart("plan")

	run.kill()
	s.resume("plan")

	s.awaitRest()
	s.wantStarted("plan")
	s.run(0, file)
	s.wantStarted("plan", "plan", "apply")
}

func TestALocalRunResumesWhileItsFinisherWorks(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.pause("worker-1")
	file := s.upgrade(rollNodes)
	first := s.start("run", file)
	first.awaitStart("worker-1")
	first.kill()
	s.awaitFinisher()

	second := s.start("run", file)
	second.awaitOutput("Attached", "Web UI")
	s.resume("worker-1")

	second.wantSettled(0)
	s.wantStarted("worker-1", "worker-2")
	s.awaitNoProcess()
}

func TestAFailureAfterAKillIsShownBeforeAnythingRunsAgain(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.nodeCommand("[ -e " + s.path("mended") + " ] || { echo no such package; exit 1; }")
	s.pause("worker-1")
	file := s.upgrade(rollNodes)
	run := s.start("run", file)
	run.awaitStart("worker-1")

	run.kill()
	s.resume("worker-1")

	s.awaitNoProcess()
	s.must(s.held())
	s.run(1, file).wantOutput("has ended", "no such package")
	s.wantStarted("worker-1")
	s.write("mended", "")
	s.run(0, file).wantOutput("Started")
}

func TestClosingATerminalThatOnlyWatchesDetaches(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup, which refit would inherit
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	s := newScene(t, workers(2)...)
	s.pause("worker-1", "worker-2")
	file := s.upgrade(rollNodes)
	first := s.start("run", file)
	first.awaitStart("worker-1")
	watcher := s.start("run", file)
	watcher.awaitOutput("Attached", "Web UI")

	watcher.signal(syscall.SIGHUP)

	watcher.wantExit(3).wantOutput("Detached")
	s.resume("worker-1")
	first.awaitStart("worker-2")

	first.signal(syscall.SIGHUP)
	first.await("the cancel", func() error { return mentions(string(s.status().Phase), string(spec.PhaseCleaningUp)) })
	s.resume("worker-2")
	first.wantSettled(1).wantOutput("Cancelled")
	s.awaitNoProcess()
}

// awaitRest wants refit to end by itself, and to hold only the lock.
func (s *scene) awaitRest() {
	s.t.Helper()
	s.awaitNoProcess()
	s.must(errors.Join(s.heldNodes(), s.pendingReleases(), s.surges()))
	s.wantLocked()
}

func (s *scene) awaitNoProcess() {
	s.t.Helper()
	s.await("the end of refit's processes", func() error {
		left, err := s.Mark.Processes()
		s.must(err)
		return unless(len(left) == 0, "processes %v are left", left)
	})
}

func (s *scene) awaitFinisher() {
	s.t.Helper()
	s.await("the finisher", func() error {
		log, err := os.ReadFile(filepath.Join(s.localState(), "refit.log"))
		return errors.Join(err, mentions(string(log), "finishing the work in hand"))
	})
}

// killFinishers lets a local run die with nobody to take over.
func (s *scene) killFinishers() {
	s.t.Helper()
	pids, err := s.Mark.Processes()
	s.must(err)
	for _, pid := range pids {
		if arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(arguments), "finisher\x00") {
			s.must(syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}
