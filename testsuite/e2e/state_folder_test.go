package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A smallDisk is a tmpfs of 100 MB with refit's state folder. Only processes in its user namespace see it, so it needs no root.
type smallDisk struct {
	s           *scene
	holder      *process
	path, enter string
}

// useSmallDisk makes every later refit run in the disk's namespace.
func (s *scene) useSmallDisk() smallDisk {
	s.t.Helper()
	d := smallDisk{s: s, path: s.path("disk")}
	s.must(os.Mkdir(d.path, 0o700))
	d.holder = s.startProgram("/usr/bin/env", "unshare", "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=100m small "$0" && echo mounted && exec tail -f /dev/null`, d.path)
	d.holder.await("mounting a tmpfs, which needs util-linux and unprivileged user namespaces", func() error { return mentions(d.holder.stdout(), "mounted") })
	d.enter = fmt.Sprintf("exec nsenter --target %d --user --mount --preserve-credentials ", d.holder.cmd.Process.Pid)
	s.binary = s.write("refit-on-disk", "#!/bin/sh\n"+d.enter+lab.Refit(s.t)+` "$@"`)
	s.env = append(s.env, "XDG_STATE_HOME="+d.path)
	return d
}

// shell runs a script in the disk's top folder.
func (d smallDisk) shell(script string) string {
	d.s.t.Helper()
	return d.s.tool("/bin/sh", "-c", d.enter+`sh -ec "cd $0; $1"`, d.path, script)
}

func (d smallDisk) fill()        { d.shell("cat /dev/zero >>filler || true") }
func (d smallDisk) free()        { d.shell("rm filler") }
func (d smallDisk) full() string { return "the disk at " + d.path + " is full" }

func TestAFloodOfOutputDoesNotFillTheDisk(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.nodeCommand("echo first words; yes chatter | head -c 200000000; echo last words; exit 7")

	s.run(1, s.upgrade(rollNodes)).wantOutput("exit status 7", "last words", "Its start and its end are shown by: refit logs")

	wantText(t, disk.shell("grep -hv chatter refit/work/*/output"), "first words", "refit left out", "last words")
}

func TestARunWaitsOutAFullDisk(t *testing.T) {
	s := newScene(t, workers(2)...)
	disk := s.useSmallDisk()
	s.nodeCommand("seq 100000")
	run := s.startPausedRoll()

	disk.fill()
	s.resume("worker-1")
	run.awaitOutput(disk.full())
	disk.free()

	wantNoText(t, run.wantSettled(0).output(), "lost")
	s.wantStarted("worker-1", "worker-2")
}

func TestACommandWaitsForRoomOnItsWorkersDisk(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.serve()
	disk.fill()
	file := s.upgrade("nodes: {quarantine: true, upgrade: {exec: [./node.sh]}}") // which is only for a command that has started

	run := s.start("run", file)
	run.awaitOutput(disk.full())
	s.refit(0, "cancel", s.name)
	run.wantSettled(1)
	s.wantStarted()

	run = s.start("run", file)
	run.awaitOutput(disk.full())
	disk.free()
	run.wantSettled(0)
	s.wantStarted("worker-1")
}

func TestCtrlCReleasesNodesOnAFullDisk(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.nodeCommand("seq 100000")
	s.pause("worker-1")
	file := s.upgrade(rollNodes)
	run := s.start("run", file)
	run.awaitStart("worker-1")
	disk.fill()
	run.awaitOutput(disk.full())

	run.signal(syscall.SIGINT)

	run.awaitOutput("waiting: letting the command for node worker-1 end")
	s.wantCordoned("worker-1")
	disk.fill()
	s.resume("worker-1")
	run.wantSettled(3).wantOutput("ran to its end", "worker-1 is schedulable again", "refit cancel "+s.name)
	wantNoText(t, run.output(), "write error")

	disk.free()
	s.refit(0, "cancel", s.name)
	s.run(0, file)
	s.wantStarted("worker-1")
}

func TestAKilledRunReleasesNodesOnAFullDisk(t *testing.T) {
	s := newScene(t, workers(2)...)
	disk := s.useSmallDisk()
	run := s.startPausedRoll()
	disk.fill()
	run.awaitOutput(disk.full())

	run.kill()
	s.resume("worker-1")

	s.await("the release", s.heldNodes)
	disk.free()
	s.start("cancel", s.name).wantSettled(0)
	s.wantStarted("worker-1")
}

func TestCtrlCRollsBackOnAFullDisk(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.install("metrics")
	run := s.start("run", s.upgrade(helmStep(release("metrics", neverReady))))
	run.awaitNewTag("metrics")
	disk.fill()
	run.awaitOutput(disk.full())

	run.signal(syscall.SIGINT)

	// The code is 1 if the database had room enough for the cancel.
	s.await("its end", func() error { return unless(!run.running(), "it is still running") })
	s.must(s.held())
	s.wantRolledBack("metrics")
}

func TestForcedRepairNeedsNoFreeSpace(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.blockDrain()
	file := s.upgrade(rollNodes)
	s.start("run", file).awaitBlockedDrain()
	s.killAllBut(disk.holder)
	disk.fill()

	for _, args := range [][]string{{"run", file}, {"cancel", s.name}, {"repair", s.name}} {
		s.refit(3, args...).wantOutput(disk.full(), "refit repair "+s.name+" --force")
	}
	s.start("repair", s.name, "--force").wantSettled(0).wantOutput("worker-1 is schedulable again")
}

func TestACommandThatAReadOnlyStateFolderStopsIsNotUnknown(t *testing.T) {
	s := newScene(t, workers(1)...)
	disk := s.useSmallDisk()
	s.serve()
	disk.shell("mount --bind -o ro refit refit")
	file := s.upgrade(rollNodes)

	run := s.run(1, file).wantOutput("the command for node worker-1 was not started", "read-only file system", "Make it writable")

	wantNoText(t, run.output(), "unknown")
	s.wantStarted()
	s.refit(3, "repair", s.name, "--local").wantOutput("read-only file system", "--state-dir")
	disk.shell("umount --lazy refit")
	s.run(0, file)
}

func TestADamagedDatabaseIsSetAsideByTheAdvisedRepair(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.blockDrain()
	file := s.upgrade(rollNodes)
	s.start("run", file).awaitBlockedDrain()
	s.killAllBut()
	garbage := strings.Repeat("garbage ", 1000)
	for _, name := range []string{"temporal.db", "temporal.db-wal"} {
		s.must(os.WriteFile(filepath.Join(s.localState(), "temporal", name), []byte(garbage), 0o600))
	}

	for _, args := range [][]string{{"run", file}, {"cancel", s.name}, {"repair", s.name}} {
		s.refit(3, args...).wantOutput("database is damaged", "refit repair "+s.name+" --force")
	}
	s.start("repair", s.name, "--force").wantSettled(0).wantOutput("worker-1 is schedulable again", "temporal-damaged-")

	kept, err := filepath.Glob(filepath.Join(s.localState(), "temporal-damaged-*", "temporal.db*"))
	s.must(err)
	intact := 0
	for _, path := range kept {
		if data, _ := os.ReadFile(path); string(data) == garbage {
			intact++
		}
	}
	wantEqual(t, "the files that were kept as they were", intact, 2)
	s.unblockDrain()
	s.run(0, file)
}
