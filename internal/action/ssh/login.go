package ssh

import (
	"cmp"
	"context"
	_ "embed" // for the agent
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

//go:embed scripts/agent.sh
var agent string

const (
	callTimeout = time.Minute
	// A preset's checks wait for a package source.
	checksTimeout = 2 * time.Minute
	// ssh ends with this status when the connection fails.
	dropped   = 255
	maxOutput = 1 << 20
)

var (
	// ErrNotRoot is in the error for a preset that would not run as root.
	ErrNotRoot = errors.New("a preset must run as root")
	errAway    = errors.New("ssh failed")
)

// Login is how the worker gets onto nodes.
type Login struct {
	Spec spec.SSH
	Dir  contract.Dir
	// checks, unless empty, stand in for the preset's.
	checks string
}

// CheckConfig finds out whether ssh can read its configuration. It makes no connection.
func (l Login) CheckConfig(ctx context.Context) error {
	_, err := l.route(ctx, unknownHost)
	return err
}

// Try finds out whether work could start on a node, and returns what its preset's checks printed. It changes nothing there.
func (l Login) Try(ctx context.Context, node, address string, env []string) (string, error) {
	host, err := l.host(ctx, node, func() (string, error) { return address, nil })
	if err != nil {
		return "", err
	}
	r := request{verb: "check"}
	if script := cmp.Or(l.checks, presets[l.Spec.Preset].check); script != "" {
		r = withScript("check", env, script)
		r.extraTime = checksTimeout
	}
	r.name = "anyone"
	if l.Spec.Preset != "" {
		r.name = "root"
	}
	got, err := l.call(ctx, host, r)
	if err == nil && l.Spec.Preset != "" && got.word != "user 0" {
		return "", ErrNotRoot
	}
	return got.output, err
}

// request has only refit's own words, but for its input.
type request struct {
	verb, name string
	number     int
	input      string
	extraTime  time.Duration
}

// escaped makes one line for printf's %b.
var escaped = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

// withScript sends variables as input, where no list of processes shows them.
func withScript(verb string, env []string, script string) request {
	var lines strings.Builder
	for _, variable := range env {
		lines.WriteString(escaped.Replace(variable) + "\n")
	}
	return request{verb: verb, number: lines.Len() + len(script), input: lines.String() + "\n" + script}
}

type reply struct{ word, output string }

// call sends the agent ahead of the input, which keeps the command short for sudo's log, and fit for any login shell.
func (l Login) call(ctx context.Context, host string, r request) (reply, error) {
	command := fmt.Sprintf(`sh -c 'REFIT_AGENT=$(dd bs=1 count=%d 2>/dev/null); eval "$REFIT_AGENT"' refit %s %s %d`, len(agent), r.verb, r.name, r.number)
	if l.Spec.Sudo {
		command = "sudo -n " + command
	}
	out, err := l.ssh(ctx, callTimeout+r.extraTime, agent+r.input, "--", host, command)
	if err != nil {
		return reply{}, fmt.Errorf("%s: %w", host, err)
	}
	_, said, found := strings.Cut(out, "\nrefit-says ") // a login may print things first
	if !found {
		return reply{}, fmt.Errorf("%s: the login did not run refit's command. It must be allowed to run sh", host)
	}
	word, output, _ := strings.Cut(said, "\n")
	return reply{word, output}, nil
}

// ssh sets no option about host keys, so one that is unknown fails unless the user has chosen otherwise.
func (l Login) ssh(ctx context.Context, timeout time.Duration, input string, rest ...string) (string, error) {
	args := []string{"-T"}
	for _, option := range []string{"BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=5", "RemoteCommand=none", "ClearAllForwardings=yes"} {
		args = append(args, "-o", option)
	}
	if l.Spec.Config != "" {
		args = append(args, "-F", l.Dir.Path(l.Spec.Config))
	}
	if l.Spec.User != "" {
		args = append(args, "-l", l.Spec.User)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr bounded
	cmd := exec.CommandContext(ctx, "ssh", append(args, rest...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(input), &stdout, &stderr, 5*time.Second
	if _, err := os.Stat(string(l.Dir)); err == nil {
		cmd.Dir = string(l.Dir)
	}
	// BatchMode doesn't reach the ssh that goes to a jump host. With no terminal and no askpass, that can't prompt either.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(redact.Inherited(cmd.Environ()), "SSH_ASKPASS_REQUIRE=never")
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	words := strings.Fields(string(stderr))
	said := text.Clip(strings.Join(words[max(0, len(words)-60):], " "), 600)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // a ControlPersist master keeps the pipes
		return string(stdout), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%w: no answer in time", errAway)
	case exited && exit.ExitCode() == dropped && said == "":
		return "", fmt.Errorf("%w: the connection was lost", errAway)
	case exited && exit.ExitCode() == dropped:
		return "", fmt.Errorf("%w: %s", errAway, said)
	case exited:
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return "", err
}

// bounded drops what a node says past maxOutput.
type bounded []byte

func (c *bounded) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxOutput-len(*c))]...)
	return len(p), nil
}

// A kubelet chooses its own address, and ssh may hand a host to a shell, as in ProxyCommand.
var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func isHost(s string) bool {
	ip, err := netip.ParseAddr(s)
	return err == nil && ip.Zone() == "" || hostName.MatchString(s)
}

// host is the node's name if ssh's configuration says how to reach that name, and otherwise its address.
func (l Login) host(ctx context.Context, name string, address func() (string, error)) (string, error) {
	if !isHost(name) {
		return "", fmt.Errorf("%q is not the name of a host", name)
	}
	own, err := l.route(ctx, name)
	if err != nil {
		return "", err
	}
	usual, err := l.route(ctx, unknownHost)
	if err != nil || !slices.Equal(own, usual) || !slices.Contains(own, "hostname") {
		return name, err
	}
	switch found, err := address(); {
	case err != nil || found == "":
		return name, err
	case !isHost(found):
		return "", fmt.Errorf("its address %.80q is not that of a host", found)
	default:
		return found, nil
	}
}

const unknownHost = "refit.invalid"

var routeSettings = []string{"hostname", "user", "port", "proxyjump", "proxycommand", "identityfile", "hostkeyalias"}

// route returns the settings that say how a host is reached, without connecting. A hostname that is the host's own has no value.
func (l Login) route(ctx context.Context, host string) (settings []string, err error) {
	out, err := l.ssh(ctx, callTimeout, "", "-G", "--", host)
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if key == "hostname" && strings.EqualFold(value, host) {
			settings = append(settings, key)
		} else if slices.Contains(routeSettings, key) {
			settings = append(settings, key+" "+value)
		}
	}
	return settings, err
}
