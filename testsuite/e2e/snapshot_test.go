package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

func TestASnapshotOutlastsItsWorkerAndIsRestoredByTheCommandsOfItsReport(t *testing.T) {
	s := newScene(t, master)
	m := sshd.Start(t)
	m.RunKubeadmEtcd(s.Cluster)
	s.must(os.Remove(m.Path(sshd.EtcdImage + "etcdctl")))
	m.Write(sshd.EtcdImage+"etcdctl", "#!/bin/sh\ncase $* in *'snapshot save'*)\n"+s.announce("save")+"esac\nexec "+lab.Program(t, tools.Etcdctl)+` "$@"`)
	worker := s.serve()
	s.tool("kubectl", "create", "secret", "generic", "before", "--from-literal", "a=b")
	file := s.upgrade(presetOverSSH(m, "kubeadm"))

	s.pause("save")
	run := s.start("run", file)
	run.awaitStart("save")
	s.wantCordoned()
	worker.kill()
	s.env = append(s.env, "XDG_STATE_HOME="+s.path("new-state"))
	s.resume("save")
	worker = s.startWorker()
	run.wantSettled(0)
	s.wantStarted("save")
	s.wantNoScripts(m)
	s.record("snapshot")
	first, commands := s.wantSaved(), s.printedCommands()
	run.wantOutput(first.Path+" on node master-1", first.SHA256)
	wantText(t, first.Verified, "integrity hash matches, and it has")
	s.laptop().logs("--node", "master-1").wantOutput("the snapshot of step", first.SHA256, "✓ Ended")
	s.refit(0, "report", s.name, "--output", "markdown").wantOutput(first.SHA256, first.Restore[0].Commands[1])

	s.tool("kubectl", "delete", "secret", "before")
	s.tool("kubectl", "create", "secret", "generic", "after", "--from-literal", "a=b")
	s.run(0, file)
	s.wantSaved()
	s.wantSnapshots(m, 2)
	s.wantAsSaved(first)

	// The test plays the kubelet, which follows the manifests.
	worker.kill()
	s.must(os.RemoveAll(m.Path("proc/70/root")))
	wantEqual(t, "the blocks of commands", len(commands), 4)
	s.pasteOn(m, commands[0])
	said, err := onMachine(m, nil, "/bin/sh", "-c", commands[2])
	s.must(unless(err != nil && strings.Contains(said, "etcd.yaml"), "the data was replaced under a running etcd: %s", said))
	s.pasteOn(m, commands[1])
	wantEqual(t, "etcd's manifest", m.Read("etc/kubernetes/manifests/etcd.yaml"), "")
	s.must(s.StopWithEtcd(s.ctx))
	s.pasteOn(m, commands[2:]...)
	s.pasteOn(m, commands...) // one snapshot may be needed twice
	wantText(t, m.Read("etc/kubernetes/manifests/etcd.yaml"), "--data-dir")
	s.must(s.StartWithEtcd(s.ctx))
	wantEqual(t, "the Secrets", s.tool("kubectl", "get", "secrets", "--output", "name"), "secret/before\n")

	// The snapshot has the lock of the run that took it. The next run needs nobody's help with that.
	s.wantLocked()
	s.startWorker()
	s.run(0, s.upgrade("run: {exec: [echo]}"))
	s.wantStarted("save", "save")
}

func TestPlanForeseesWhatWouldStopASnapshot(t *testing.T) {
	s := newScene(t, lab.Workers(1, lab.New)...)
	m := sshd.Start(t)
	m.RunKubeadmEtcd(s.Cluster)
	file := s.upgrade(presetOverSSH(m, "kubeadm"))
	plan := func(code int, file string, want ...string) {
		t.Helper()
		s.refit(code, "plan", "--context", lab.Context, file).wantOutput(want...)
	}
	plan(2, file, "snapshot-would-fail", "no control-plane node")
	s.must(s.AddNodes(s.ctx, master))
	plan(0, file, "save a snapshot in")
	plan(0, s.upgrade(snapshotStep(m, fmt.Sprintf("ssh: {preset: kubeadm, config: %s}, env: {ETCDCTL_CACERT: /from/a/profile}", m.Config))))
	plan(2, s.upgrade(presetOverSSH(m, "k3s")), "node master-1", "It has no k3s")
	plan(2, s.upgrade(snapshotStep(m, "exec: [./absent.sh]")), "program-missing")
	plan(2, s.upgrade(snapshotStep(m, "preset: kubeadm, job: {image: a, namespace: absent}")), "namespace absent doesn't exist")

	m.Write("run/free", "20480")
	s.must(os.Remove(m.Path(sshd.EtcdImage + "etcdctl")))
	plan(2, file, "has 20 MiB free", "has an etcdctl that runs")
	plan(0, s.upgrade("run: {exec: [echo]}", presetOverSSH(m, "kubeadm")), "An earlier step may do that")
	m.Write("usr/bin/id", "#!/bin/sh\necho 1000\n")
	plan(2, file, "must run as root")
	m.Write("a-file", "")
	plan(2, s.upgrade(fmt.Sprintf("snapshot: {ssh: {script: x, config: %s}, dir: %s}", m.Config, m.Path("a-file/b"))), "not a folder that refit can write to")
	m.ForgetHostKey()
	plan(2, file, "Host key verification failed")
	s.wantSnapshots(m, 0)
}

func TestSnapshotsOfK3sAndRKE2(t *testing.T) {
	s := newScene(t, master)
	s.serve()
	k3s, rke2 := sshd.Start(t), sshd.Start(t)

	k3s.RunServer(s.Cluster, "k3s", "k3s-edge", "srv/k3s")
	k3s.Write("etc/rancher/k3s/config.yaml.d/disk.yml", fmt.Sprintf("  data-dir: %q # the big disk\r\n", k3s.Path("srv/k3s")))
	overSSH := s.upgrade(presetOverSSH(k3s, "k3s"))
	s.run(0, overSSH)
	wantEqual(t, "the check", s.wantSaved().Verified, "etcd's integrity hash matches")
	s.pasteOn(k3s, s.printedCommands()...)
	wantEqual(t, "what systemd was told", k3s.Read("services"), "stop k3s-edge\nstart k3s-edge\n")
	k3s.Write("run/save-fails", "")
	s.run(1, overSSH).wantOutput("k3s wrote no snapshot")
	s.wantSnapshots(k3s, 1)
	s.record("snapshot")

	rke2.RunServer(s.Cluster, "rke2", "rke2-server", "var/lib/rancher/rke2")
	run := s.start("run", s.upgrade(snapshotStep(rke2, "preset: rke2, job: {image: "+lab.RunsByHand+"}")))
	s.runPodOn(rke2, run.awaitPod("master-1"))
	run.wantSettled(0)
	s.wantSaved()
	s.awaitNoJobs()
	s.pasteOn(rke2, s.printedCommands()...)
	wantEqual(t, "what systemd was told", rke2.Read("services"), "stop rke2-server\nstart rke2-server\n")

	// SQLite, with a write that is still only in its log, over exec.
	sqlite, db := lab.Program(t, tools.SQLite), k3s.Path("srv/k3s/server/db/state.db")
	s.tool(sqlite, db, ".dbconfig no_ckpt_on_close on", "PRAGMA journal_mode=WAL; CREATE TABLE kine (name); INSERT INTO kine VALUES ('before')")
	k3s.Link("usr/bin/sqlite3", sqlite)
	k3s.Link("proc/70/fd", "/nowhere")
	overExec := s.upgrade(snapshotStep(k3s, "preset: k3s, "+shellOn(k3s)))
	s.run(1, overExec).wantOutput("For an external datastore, write a script")
	k3s.Link("proc/71/fd/3", db)
	k3s.Write("proc/71/comm", "k3s-server\n")
	k3s.Write("etc/machine-id", "another\n")
	s.patchNode("master-1", `{"status":{"nodeInfo":{"machineID":"own"}}}`, "status")
	s.run(1, overExec).wantOutput("which is not that node")
	k3s.Write("etc/machine-id", "own\n")
	s.run(0, overExec)
	wantEqual(t, "the check", s.wantSaved().Verified, "SQLite's integrity check passes, and it has 1 keys")
	s.tool(sqlite, db, ".dbconfig no_ckpt_on_close on", "INSERT INTO kine VALUES ('after')")
	s.pasteOn(k3s, slices.Repeat(s.printedCommands(), 2)...)
	wantEqual(t, "the restored rows", s.tool(sqlite, db, "SELECT name FROM kine"), "before\n")
}

func TestASnapshotOfYourOwnIsVerified(t *testing.T) {
	s := newScene(t, master)
	m := sshd.Start(t)
	s.serve()
	m.Install("df")
	m.Write("run/free", "10000000\n")
	good := m.Path("good.db")
	s.tool(lab.Program(t, tools.Etcdctl), "--endpoints", s.Etcd().URL, "snapshot", "save", good)
	script := func(script string) string {
		return s.upgrade(snapshotStep(m, fmt.Sprintf("ssh: {config: %s, script: %q}", m.Config, script)))
	}
	const copyIt = `cp good.db "$REFIT_SNAPSHOT"`

	for script, want := range map[string]string{
		script("true"): "Nothing was saved",
		script(copyIt + "; echo 'it broke'; exit 3"):                                        "it broke",
		script(`head -c 16384 good.db >"$REFIT_SNAPSHOT"`):                                  "it was cut short",
		script(copyIt + `; echo rot | dd of="$REFIT_SNAPSHOT" bs=1 seek=9000 conv=notrunc`): "doesn't match its integrity hash",
	} {
		s.run(1, script).wantOutput("the snapshot failed on node master-1", want)
		s.wantSnapshots(m, 0)
	}

	run := s.start("run", s.upgrade(snapshotStep(m, fmt.Sprintf("job: {image: %s, command: [cp], args: [%s, $(REFIT_SNAPSHOT)]}", lab.RunsByHand, good))))
	s.runPodOn(m, run.awaitPod("master-1"))
	run.wantSettled(0)
	wantEqual(t, "the format", s.wantSaved().Format, "etcd")

	s.write("save.sh", "#!/bin/sh\necho \"$REFIT_NODE $1\" >\"$REFIT_SNAPSHOT\"\nchmod 644 \"$REFIT_SNAPSHOT\"\n")
	s.run(0, s.upgrade(snapshotStep(m, `exec: [./save.sh, "a  'b"]`)))
	saved := s.wantSaved()
	wantEqual(t, "the file", m.Read(strings.TrimPrefix(saved.Path, m.Root)), "master-1 a  'b\n")
	wantText(t, saved.Place()+saved.Verified, "the worker", "only that the file is not empty")

	// A cancel lets it end, and says where it is.
	s.pause("save")
	run = s.start("run", script(s.announce("save")+copyIt))
	run.awaitStart("save")
	whole, _ := filepath.Glob(m.Path("var/*/*/*/snapshot.db"))
	wantEqual(t, "the snapshots under a final name", len(whole), 2)
	cancel := s.start("cancel", s.name)
	run.awaitOutput("cleaning up: the script is running")
	s.resume("save")
	cancel.wantExit(0)
	run.wantSettled(1).wantOutput("ran to its end: see " + m.Path(backups))
	wantEqual(t, "the phase", s.status().Phase, spec.PhaseCancelled)
	s.wantSnapshots(m, 3)
	s.wantNoScripts(m)
	s.record("snapshot")
}
