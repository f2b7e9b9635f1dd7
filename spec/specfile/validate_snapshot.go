package specfile

import (
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

const maxSnapshotDir = 512

func (d *decoder) validateSnapshot(s spec.Snapshot, path string) {
	if len(s.Action().Kinds()) > 0 {
		d.validateActionWith(s.Action(), path, spec.KindsForANode, true)
	} else if !d.anyBroken(path, "ssh", "job", "exec") {
		d.invalid(path, "has no action; give it ssh, job or exec, such as ssh: {preset: kubeadm, sudo: true}")
	}
	d.validateSnapshotPreset(s, path)
	if s.Node != "" && len(validation.IsDNS1123Subdomain(s.Node)) > 0 {
		d.invalid(path+".node", "%s is not the name of a node; write it as kubectl get nodes shows it", excerpt.Quoted(s.Node))
	}
	switch at := path + ".dir"; {
	case s.Dir == "" && s.OnTheWorker() && !d.anyBroken(path, "dir", "preset"):
		d.invalid(at, "missing; exec with no preset saves on the worker, so name a folder there that outlasts it")
	case s.Dir == "":
	case !strings.HasPrefix(s.Dir, "/"):
		d.invalid(at, "%s is not an absolute path; write one such as %s", excerpt.Quoted(s.Dir), spec.DefaultSnapshotDir)
	case len(s.Dir) > maxSnapshotDir || strings.ContainsFunc(s.Dir, unicode.IsControl):
		d.invalid(at, "is longer than %d bytes, or has a line break or another control character; write a plain path", maxSnapshotDir)
	}
}

func (d *decoder) validateSnapshotPreset(s spec.Snapshot, path string) {
	at := path + ".preset"
	if s.Preset == "" {
		at = path + ".ssh.preset"
	}
	switch {
	case s.UsedPreset() == spec.PresetReboot:
		d.invalid(at, "reboot saves nothing; write kubeadm, k3s or rke2")
	case s.SSH != nil && s.Preset != "":
		d.invalid(at, "is for job and exec; move it into ssh")
	case s.Job == nil || d.anyBroken(path, "preset", "job.command"):
	case s.Preset != "" && len(s.Job.Command)+len(s.Job.Args) > 0:
		d.invalid(at, "is the job's command; remove command and args, or the preset")
	case s.Preset == "" && len(s.Job.Command) == 0:
		d.invalid(path+".job.command", "missing; give the command that writes to $REFIT_SNAPSHOT, or set preset beside job")
	}
}
