package ssh

import (
	_ "embed" // for the scripts
	"strings"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// Prelude is the start of every script that comes with refit.
//
//go:embed scripts/common.sh
var Prelude string

var (
	//go:embed scripts/machine.sh
	machine string
	//go:embed scripts/keep.sh
	keep string
	//go:embed scripts/packages.sh
	packages string
	//go:embed scripts/release.sh
	release string
	//go:embed scripts/kubeadm.sh
	kubeadm string
	//go:embed scripts/k3s.sh
	k3s string
	//go:embed scripts/rke2.sh
	rke2 string
	//go:embed scripts/reboot.sh
	reboot string
)

// scripts are a preset's. The check changes nothing on the node, and may be empty.
type scripts struct{ check, upgrade string }

var presets = map[spec.Preset]scripts{
	spec.PresetKubeadm: upgrader(kubeadm),
	spec.PresetK3s:     upgrader(release + k3s),
	spec.PresetRKE2:    upgrader(release + rke2),
	spec.PresetReboot:  {upgrade: Prelude + reboot},
}

func upgrader(own string) scripts {
	functions := Prelude + machine + keep + packages + own
	return scripts{check: functions + "run_as check\n", upgrade: functions + "run_as upgrade\n"}
}

// problem is one thing that would make a preset fail on a node.
type problem struct{ cause, remedy string }

// problemsIn reads what a check printed; see scripts/common.sh. One that did not reach its end is a problem too.
func problemsIn(output string, secrets []string) (found []problem) {
	quote := func(said string) string { return text.Clip(redact.Text(said, secrets), 600) }
	var rest []string
	for line := range strings.Lines(output) {
		switch fields := strings.Split(strings.TrimSpace(line), "\t"); {
		case fields[0] == "refit-checked":
			return found
		case fields[0] == "refit-problem" && len(fields) == 3:
			found = append(found, problem{quote(fields[1]), quote(fields[2])})
		default:
			rest = append(rest, line)
		}
	}
	words := strings.Fields(redact.Text(strings.Join(rest, ""), secrets))
	said := quote(strings.Join(words[max(0, len(words)-60):], " "))
	return append(found, problem{strings.TrimSpace("Its checks stopped early. " + said), "Mend that on the node."})
}
