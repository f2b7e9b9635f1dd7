package ssh

import (
	"fmt"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	// sentBytes is how much of the output the agent sends.
	sentBytes   = 64 << 10
	quotedBytes = 4 << 10
	quotedLines = 20
)

// stateOf reads the agent's answer to inspect.
func stateOf(got reply, task remote.Task) remote.State {
	what, preset := "the script", task.Action.SSH.Preset
	if preset != "" {
		what = "the preset " + string(preset)
	}
	failed := func(format string, args ...any) remote.State {
		output := command.Quote(got.output, len(got.output) >= sentBytes, task.Secrets, quotedBytes, quotedLines)
		return remote.State{Phase: remote.Ended, Error: what + " " + fmt.Sprintf(format, args...) + output}
	}
	switch status, ended := strings.CutPrefix(got.word, "ended "); {
	case got.word == "prepared":
		return remote.State{Phase: remote.Prepared}
	case got.word == "forbidden":
		return remote.State{Phase: remote.Forbidden}
	case got.word == "running", got.word == "lost" && preset == spec.PresetReboot: // the node is on its way down
		return remote.State{Phase: remote.Running, Waiting: what + " is running on node " + task.Node}
	case got.word == "ended 0", got.word == "rebooted" && preset == spec.PresetReboot:
		return remote.State{Phase: remote.Ended, Result: contract.ResultIn(got.output)}
	case got.word == "rebooted":
		state := failed("was cut short by a reboot")
		state.Dropped = true
		return state
	case got.word == "ended late":
		return failed("was stopped at its timeout of %s", text.Duration(time.Duration(task.Action.Timeout)))
	case ended:
		return failed("ended with exit status %.10s", status)
	}
	return remote.State{Phase: remote.Missing}
}
