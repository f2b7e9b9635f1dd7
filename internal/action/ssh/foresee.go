package ssh

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/foresee"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	// sshd starts to refuse at ten logins in progress, and a jump host gets them all.
	loginsAtOnce = 8
	// After this many failures, the other nodes are not tried.
	maxFailedLogins = 10
	loginsTimeout   = 5 * time.Minute
)

// Foresee logs in to each due node, as the action would, and runs its preset's checks there.
func Foresee(ctx context.Context, s foresee.Subject) {
	login := Login{Spec: *s.Action.SSH, Dir: s.Dir, checks: s.Checks}
	if _, err := exec.LookPath("ssh"); err != nil {
		s.Report(spec.FindingProgramMissing, s.Object, "Install OpenSSH's client on the worker.", "ssh can't be run: %v", err)
		return
	}
	if err := login.CheckConfig(ctx); err != nil {
		s.Report(spec.FindingSSHConfigUnusable, s.Object, "Correct the file or its path. "+s.PathHint, "ssh can't use its configuration: %v", err)
		return
	}

	var pin []string
	if needsPatch(login.Spec.Preset, s.Version) && !s.Read(ctx, s.Object, func() (err error) {
		pin, err = pinPatch(ctx, s.Cluster, login.Spec.Preset, s.Version)
		return err
	}) {
		return
	}
	env := slices.Concat(s.Env, pin)

	ctx, cancel := context.WithTimeout(ctx, loginsTimeout)
	defer cancel()
	failures := 0
	var untried []string
	for nodes := range slices.Chunk(s.Due, loginsAtOnce) {
		errs, outputs := make([]error, len(nodes)), make([]*string, len(nodes))
		var group sync.WaitGroup
		for i, node := range nodes {
			if failures >= maxFailedLogins || ctx.Err() != nil {
				untried = append(untried, node.Name)
				continue
			}
			group.Go(func() {
				output, err := login.Try(ctx, node.Name, command.Address(&node), env)
				if errors.Is(err, errAway) && s.MidRun { // one lost connection shouldn't end a roll
					output, err = login.Try(ctx, node.Name, command.Address(&node), env)
				}
				outputs[i], errs[i] = &output, err
			})
		}
		group.Wait()
		for i, err := range errs {
			switch object := "node " + nodes[i].Name; {
			case outputs[i] == nil:
				continue
			case err == nil:
				reportProblems(s, object, *outputs[i])
				continue
			case errors.Is(err, ErrNotRoot):
				s.Report(spec.FindingSSHLoginFailed, object, "Set sudo: true, or user: root.", "The login works, but %v.", err)
			case ctx.Err() != nil && !s.MidRun:
				untried = append(untried, nodes[i].Name)
			default:
				s.Report(spec.FindingSSHLoginFailed, object, "The worker must be able to log in, and use sudo if that is set, with no prompt. Its known_hosts needs the node's key.", "ssh can't run a command there: %v", err)
			}
			failures++
		}
	}
	if len(untried) > 0 {
		s.Report(spec.FindingSSHLoginNotTried, s.Object, "Check again once the other logins work, or select fewer nodes.", "No login was tried on %s.", text.List(untried, 5))
	}
}

func reportProblems(s foresee.Subject, object, output string) {
	preset := s.Action.Preset()
	if presets[preset].check+s.Checks == "" {
		return
	}
	secrets := redact.Environment(s.Env)
	for _, name := range s.Action.PassEnv() {
		secrets = append(secrets, os.Getenv(name))
	}
	for _, p := range problemsIn(output, secrets) {
		if s.Checks != "" {
			s.Fails(object, p.cause, p.remedy)
		} else {
			s.Report(spec.FindingPresetWouldFail, object, p.remedy, "The preset %s can't upgrade it. %s", preset, p.cause)
		}
	}
}
