package specfile

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

func (d *decoder) validateStep(s spec.Step, target, path string) {
	switch kinds, all := s.Kinds(), spec.StepKinds(); {
	case len(kinds) > 1:
		d.invalid(path, `has %s; a step does one thing, so start each with its own "- "`, strings.Join(kinds, " and "))
	case len(kinds) == 0 && !d.anyBroken(path, all...):
		d.invalid(path, "does nothing; give it one of %s and %s", strings.Join(all[:len(all)-1], ", "), all[len(all)-1])
	}
	if s.Terraform != nil {
		d.validateTerraform(*s.Terraform, path+".terraform")
	}
	if s.Nodes != nil {
		d.validateNodes(*s.Nodes, target, path+".nodes")
	}
	if s.Helm != nil {
		d.validateHelm(*s.Helm, path+".helm")
	}
	if s.Snapshot != nil {
		d.validateSnapshot(*s.Snapshot, path+".snapshot")
	}
	if s.Run != nil {
		d.validateAction(s.Run.Action(), path+".run", spec.KindsOnTheWorker)
		if s.Run.Undo != nil {
			d.validateAction(*s.Run.Undo, path+".run.undo", spec.KindsOnTheWorker)
		}
	}
}

func (d *decoder) validateHelm(h spec.Helm, path string) {
	if len(h.Releases) == 0 {
		d.invalid(path+".releases", "missing; list at least one release")
	}
	seen := map[string]bool{}
	for i, r := range h.Releases {
		at := item(path+".releases", i)
		d.validateRelease(r, at)
		id := r.Namespace + "/" + r.Name
		if seen[id] && r.Name != "" && r.Namespace != "" {
			d.invalid(at, "release %s is listed twice in this step; keep one, or move the second to a step of its own", excerpt.Quoted(id))
		}
		seen[id] = true
	}
}

// objectPattern is the form of a release's AllowDestroy. A star may stand for the slash too.
var objectPattern = regexp.MustCompile(`^([A-Z*][^/\s]*/[^/\s]+|[^/\s]*\*[^/\s]*)$`)

func (d *decoder) validateRelease(r spec.Release, path string) {
	if r.Name == "" {
		d.invalid(path+".name", "missing; give the name that helm list shows")
	} else if len(r.Name) > maxReleaseName || len(validation.IsDNS1123Subdomain(r.Name)) > 0 {
		d.invalid(path+".name", "%s is not a valid release name; use at most %d lower-case letters, digits, - and dots, as helm list shows it", excerpt.Quoted(r.Name), maxReleaseName)
	}
	if r.Namespace == "" {
		d.invalid(path+".namespace", "missing; give the namespace that helm list -A shows")
	} else if len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		d.invalid(path+".namespace", "%s is not a valid namespace; %s", excerpt.Quoted(r.Namespace), labelRule)
	}
	if r.GoesBack() {
		d.validateGoingBack(r, path)
	} else {
		d.validateChart(r, path)
	}
	d.validateItems(r.ValuesFiles, path+".valuesFiles")
	for i, pattern := range r.AllowDestroy {
		if !objectPattern.MatchString(pattern) {
			d.invalid(item(path+".allowDestroy", i), "%s matches no object; write Kind/name with no namespace, such as PersistentVolumeClaim/data", excerpt.Quoted(pattern))
		}
	}
}

func (d *decoder) validateTerraform(t spec.Terraform, path string) {
	if t.Dir == "" {
		d.invalid(path+".dir", "missing; name the root module's folder")
	}
	if strings.HasPrefix(t.Workspace, "-") {
		d.invalid(path+".workspace", "%s would be taken for a flag; correct the name", excerpt.Quoted(t.Workspace))
	}
	d.validateItems(t.VarFiles, path+".varFiles")
	d.validateItems(t.BackendConfig, path+".backendConfig")
	d.validateItems(t.Targets, path+".targets")
	d.validateItems(t.AllowDestroy, path+".allowDestroy")
	if t.Retry.Attempts > maxAttempts {
		d.invalid(path+".retry.attempts", "is %d, and the limit is %d; lower it", t.Retry.Attempts, maxAttempts)
	}
	if expected := t.Expect.ControlPlaneVersion; expected != "" {
		if _, err := version.Parse(expected); err != nil {
			d.invalid(path+".expect.controlPlaneVersion", "%v", err)
		}
	}
}
