// Package snapshot saves a cluster's datastore. It picks the node, turns the step into an ordinary
// action that runs one script, and reads what that script says. See scripts/save.sh.
package snapshot

import (
	_ "embed" // for the scripts
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/action/ssh"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

var (
	//go:embed scripts/save.sh
	save string
	//go:embed scripts/verify.sh
	verify string
	//go:embed scripts/own.sh
	own string
	//go:embed scripts/node.sh
	node string
	//go:embed scripts/kubeadm.sh
	kubeadm string
	//go:embed scripts/rancher.sh
	rancher string
)

// sources has the part of the script that knows the datastore.
var sources = map[spec.Preset]string{
	"":                 own,
	spec.PresetKubeadm: node + kubeadm,
	spec.PresetK3s:     node + assign("platform", "k3s") + rancher,
	spec.PresetRKE2:    node + assign("platform", "rke2") + rancher,
}

const (
	// A pod has its node's files here.
	hostMount = "/host"
	// The script gives its result on descriptor 9, since 3 is a runner's lock. A pod's goes into its status, which needs no way to the kubelet.
	resultToOutput = "exec 9>&1\n"
	resultToStatus = "exec 9>/dev/termination-log\n"

	takeIt = `run_as take "$@"` + "\n"
)

// Action returns the action that takes the step's snapshot.
func Action(s spec.Snapshot, place contract.SnapshotPlace) spec.Action {
	a, dir := s.Action(), path.Clean(s.Dir)
	switch {
	case s.SSH != nil:
		a.SSH = new(*s.SSH)
		a.SSH.Preset, a.SSH.Script = "", spec.Script(resultToOutput+assign("own_script", string(s.SSH.Script))+functions(s, dir, place.Name)+takeIt)
	case s.Job != nil && s.Preset != "":
		a.Job = new(*s.Job)
		enter := resultToStatus + `exec chroot ` + hostMount + ` sh -c "$1"`
		a.Job.Command = []string{"sh", "-c", unexpanded(enter), "refit", unexpanded(functions(s, dir, place.Name) + takeIt)}
	case s.Job != nil:
		a.Job, dir = new(*s.Job), path.Join(hostMount, dir)
		a.Job.Command = slices.Concat([]string{"sh", "-c", unexpanded(resultToStatus + functions(s, dir, place.Name) + takeIt), "refit"}, s.Job.Command)
		// The script sets it too, but the kubelet must know it to expand $(REFIT_SNAPSHOT).
		a.Env = map[string]string{"REFIT_SNAPSHOT": path.Join(dir, partialPrefix+place.Name, fileName)}
		maps.Copy(a.Env, s.Env)
	case s.Preset != "":
		// In braces, a script that arrives in part does nothing, and nothing in it reads the rest.
		script := "{\n" + resultToOutput + exports(s.Env) + assign("machine_id", place.MachineID) + functions(s, dir, place.Name) + "run_as take\n} </dev/null\n"
		a.Exec = slices.Concat([]string{"sh", "-c", `script=$1; shift; printf %s "$script" | "$@"`, "refit", script}, s.Exec)
	default:
		a.Exec = slices.Concat([]string{"sh", "-c", resultToOutput + functions(s, dir, place.Name) + takeIt, "refit"}, s.Exec)
	}
	return a
}

// Checks is a script that changes nothing, and prints what would stop the snapshot as a preset's checks do.
func Checks(s spec.Snapshot) string { return functions(s, path.Clean(s.Dir), "") + "run_as check\n" }

func functions(s spec.Snapshot, dir, name string) string {
	return ssh.Prelude + assign("dir", dir) + assign("name", name) + save + verify + sources[s.UsedPreset()]
}

func assign(name, value string) string { return name + "=" + text.Shell(value) + "\n" }

func exports(env map[string]string) (lines string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		lines += "export " + assign(name, env[name])
	}
	return lines
}

// unexpanded keeps the kubelet from reading $(...) and $$ in a script.
func unexpanded(script string) string { return strings.ReplaceAll(script, "$", "$$") }
