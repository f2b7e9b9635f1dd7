package specfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

const hasNUL = "has a NUL character, which no program can be given; remove it"

func (d *decoder) validateAction(a spec.Action, path string, allowed []spec.ActionKind) {
	d.validateActionWith(a, path, allowed, slices.Equal(allowed, spec.ActionKinds()))
}

// validateActionWith is told whether the action may name a platform's preset.
func (d *decoder) validateActionWith(a spec.Action, path string, allowed []spec.ActionKind, anyPreset bool) {
	switch kinds := a.Kinds(); {
	case len(kinds) > 1:
		d.invalid(path, "has %s and %s; an action does one thing, so keep one", kinds[0], kinds[1])
	case len(kinds) == 1 && !slices.Contains(allowed, kinds[0]):
		d.invalid(child(path, string(kinds[0])), "can't be used here; write %s", orList(asText(allowed...)))
	case len(kinds) == 0:
		d.invalid(path+".exec", "missing; list the program and its arguments, such as [./upgrade-node.sh]")
	}
	d.validateCommand(a.Exec, path+".exec")
	d.validateInCluster(a, path)
	if a.SSH != nil {
		d.validateSSH(*a.SSH, path+".ssh", anyPreset)
	}
	d.validateEnv(a.Env, path+".env")
	d.validatePassEnv(a, path)
}

// validateCommand lets an argument be empty, but not the program.
func (d *decoder) validateCommand(command []string, path string) {
	d.validateItems(command[:min(1, len(command))], path)
	d.validateArguments(command, path)
}

func (d *decoder) validateArguments(arguments []string, path string) {
	for i, argument := range arguments {
		if strings.ContainsRune(argument, 0) {
			d.invalid(item(path, i), hasNUL)
		}
	}
}

func (d *decoder) validateEnv(env map[string]string, path string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch at := child(path, name); {
		case !envName.MatchString(name):
			d.invalid(at, "not a valid variable name; use letters, digits and _, and don't start with a digit")
		case name == "KUBECONFIG" || strings.HasPrefix(name, "REFIT_"):
			d.invalid(at, "refit sets KUBECONFIG and the REFIT_ variables itself; choose another name")
		case strings.ContainsRune(env[name], 0):
			d.invalid(at, hasNUL)
		}
	}
}

func (d *decoder) validatePassEnv(a spec.Action, path string) {
	for i, name := range a.PassEnv() {
		_, alsoInEnv := a.Env[name]
		switch at := item(child(path, string(a.Kind()))+".passEnv", i); {
		case !envName.MatchString(name): // not quoted: it may be the secret itself
			d.invalid(at, "not the name of a variable; write the name alone, with no $ and no value")
		case name == "KUBECONFIG" || strings.HasPrefix(name, "REFIT_") || strings.HasPrefix(name, "TEMPORAL_"):
			d.invalid(at, "KUBECONFIG and the REFIT_ and TEMPORAL_ variables are refit's own; choose another name")
		case alsoInEnv:
			d.invalid(at, "%s is in env too; keep one of the two", name)
		}
	}
}

func (d *decoder) validateInCluster(a spec.Action, path string) {
	if a.Job != nil {
		d.validateJob(*a.Job, path+".job")
	}
	switch u, at := a.SystemUpgrade, path+".systemUpgrade"; {
	case u == nil || d.anyBroken(at, "plan", "image"):
	case (u.Plan == "") == (u.Image == ""):
		d.invalid(at, "needs either plan, the path of a file of Plans, or image, such as rancher/k3s-upgrade")
	case u.Image != "":
		d.validateImage(u.Image, at+".image")
	}
}

func (d *decoder) validateJob(j spec.Job, path string) {
	d.validateImage(j.Image, path+".image")
	if j.Namespace != "" && len(validation.IsDNS1123Label(j.Namespace)) > 0 {
		d.invalid(path+".namespace", "%s is not the name of a namespace; use lower-case letters, digits and -", excerpt.Quoted(j.Namespace))
	}
	d.validateCommand(j.Command, path+".command")
	d.validateArguments(j.Args, path+".args")
}

func (d *decoder) validateImage(image, path string) {
	switch {
	case image == "":
		d.invalid(path, "missing; name an image, such as registry.example.com/node-tools:1.2")
	case strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r > '~' }):
		d.invalid(path, "%s is not the name of an image; write one such as registry.example.com/node-tools:1.2", excerpt.Quoted(image))
	}
}

var (
	userName     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
	releaseNames = map[spec.Preset]string{spec.PresetK3s: "v1.34.3+k3s1", spec.PresetRKE2: "v1.34.3+rke2r1"}
)

func (d *decoder) validateSSH(s spec.SSH, path string, anyPreset bool) {
	switch {
	case s.Script != "" && s.Preset != "":
		d.invalid(path, "has script and preset; keep one")
	case strings.TrimSpace(string(s.Script)) == "" && s.Preset == "" && !d.anyBroken(path, "script", "preset"):
		d.invalid(path, "runs nothing; give it a script or a preset")
	case strings.ContainsRune(string(s.Script), 0):
		d.invalid(path+".script", hasNUL)
	case s.Preset != "" && s.Preset != spec.PresetReboot && !anyPreset:
		d.invalid(path+".preset", "%s upgrades the node, so it is only for nodes.upgrade; write a script", s.Preset)
	}
	if s.User != "" && !userName.MatchString(s.User) {
		d.invalid(path+".user", "%s is not a user's name; use letters, digits and _.@-, and start with a letter", excerpt.Quoted(s.User))
	}
}

// validatePreset checks that a node's upgrade has what its preset needs.
func (d *decoder) validatePreset(a spec.Action, target, path string) {
	switch preset, at := a.Preset(), path+".ssh.preset"; {
	case preset == "" || preset == spec.PresetReboot || d.broken["version"]:
	case target == "":
		d.invalid(at, "%s needs a version; set one in the step or at the top of the file", preset)
	case !preset.CanInstall(target):
		d.invalid(at, "%s needs the whole name of a release, and the version is %s; write one such as %s", preset, target, releaseNames[preset])
	case preset == spec.PresetK3s && a.Env["RELEASES_URL"] == "":
		d.invalid(path+".env", "lacks RELEASES_URL, which the preset k3s downloads from; give the address that has a folder for each release")
	}
}
