package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
)

// backups is a folder whose name no script may take apart.
const backups = "var/back ups/it's $HOME"

// master is at the file's version, so that a snapshot is all that a run has to do.
var master = lab.Node{Name: "master-1", Role: lab.ControlPlane, Version: lab.New}

func snapshotStep(m *sshd.Machine, action string) string {
	return fmt.Sprintf("snapshot: {%s, dir: %q}", action, m.Path(backups))
}

func presetOverSSH(m *sshd.Machine, preset string) string {
	return snapshotStep(m, fmt.Sprintf("ssh: {preset: %s, config: %s, sudo: true}", preset, m.Config))
}

// wantSaved wants the last run's one snapshot to be private, and as its report says.
func (s *scene) wantSaved() spec.SavedSnapshot {
	s.t.Helper()
	all := decode[spec.Report](s.refit(0, "report", s.name, "--output", "json")).Snapshots
	s.must(unless(len(all) == 1, "the report has %d snapshots", len(all)))
	s.wantAsSaved(all[0])
	return all[0]
}

func (s *scene) wantAsSaved(saved spec.SavedSnapshot) {
	s.t.Helper()
	data, err := os.ReadFile(saved.Path)
	s.must(err)
	wantEqual(s.t, "the size and the checksum", fmt.Sprint(saved.Bytes, " ", saved.SHA256), fmt.Sprintf("%d %x", len(data), sha256.Sum256(data)))
	for path, mode := range map[string]fs.FileMode{saved.Path: 0o600, filepath.Dir(saved.Path): 0o700} {
		info, err := os.Stat(path)
		s.must(err)
		wantEqual(s.t, "the mode of "+path, info.Mode().Perm(), mode)
	}
}

// wantSnapshots counts partial ones too.
func (s *scene) wantSnapshots(m *sshd.Machine, n int) {
	s.t.Helper()
	found, _ := os.ReadDir(m.Path(backups))
	s.must(unless(len(found) == n, "want %d snapshots, and the folder has %v", n, found))
}

// onMachine runs a program as a login there would.
func onMachine(m *sshd.Machine, env []string, command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = m.Root, append(m.Env(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// shellOn is an exec that leads to a machine.
func shellOn(m *sshd.Machine) string {
	return fmt.Sprintf("exec: [ssh, -F, %s, master-1, sh]", m.Config)
}

// printedCommands returns each block of commands in the last run's report, as a person would paste it.
func (s *scene) printedCommands() (blocks []string) {
	s.t.Helper()
	_, section, _ := strings.Cut(s.refit(0, "report", s.name).stdout(), "To restore it:\n")
	section, _, _ = strings.Cut(section, "\n\n")
	block := ""
	for line := range strings.SplitSeq(section, "\n") {
		if !strings.HasPrefix(line, "         ") {
			continue
		}
		if block += line + "\n"; !strings.HasSuffix(line, "&&") {
			blocks, block = append(blocks, block), ""
		}
	}
	return blocks
}

// pasteOn runs commands on a machine whose systemctl only logs, and where nothing is left to stop.
func (s *scene) pasteOn(m *sshd.Machine, blocks ...string) {
	s.t.Helper()
	m.Write("usr/bin/systemctl", "#!/bin/sh\necho \"$*\" >>"+text.Shell(m.Path("services"))+"\n")
	m.Write("usr/bin/pgrep", "#!/bin/sh\nexit 1\n")
	for _, block := range blocks {
		if out, err := onMachine(m, nil, "/bin/sh", "-c", block); err != nil {
			s.t.Fatalf("%s%v: %s", block, err, out)
		}
	}
}

// runPodOn plays the kubelet of a job action's pod: it expands the command, runs it, and reports its end.
func (s *scene) runPodOn(m *sshd.Machine, pod corev1.Pod) {
	s.t.Helper()
	m.Write("usr/bin/chroot", "#!/bin/sh\n[ \"$1\" = /host ] && shift && exec \"$@\"\n")
	mounts := strings.NewReplacer("/dev/termination-log", m.Path("termination-log"), "/host/", "/")
	container, references := pod.Spec.Containers[0], []string{"$$", "$"}
	var env []string
	for _, v := range container.Env {
		value := mounts.Replace(strings.ReplaceAll(v.Value, "$$", "$"))
		env, references = append(env, v.Name+"="+value), append(references, "$("+v.Name+")", value)
	}
	var command []string
	for _, word := range append(container.Command, container.Args...) {
		command = append(command, mounts.Replace(strings.NewReplacer(references...).Replace(word)))
	}
	if out, err := onMachine(m, env, command...); err != nil {
		s.t.Fatalf("the pod: %v: %s", err, out)
	}
	s.must(s.SetPodStatus(s.ctx, pod, corev1.PodSucceeded, fmt.Sprintf(`{"terminated":{"exitCode":0,"message":%q}}`, m.Read("termination-log"))))
}
