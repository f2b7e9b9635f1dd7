// Package sshd is a real OpenSSH server on loopback, behind which a folder stands in for a machine.
//
// Whatever logs in gets that folder as REFIT_ROOT and HOME, and a PATH with only harmless
// programs and the test's stand-ins. So it finds no package manager, systemctl or reboot of the real machine.
package sshd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

const harmless = "cat chmod cp cut date dd dirname du env find grep head id ln ls mkdir mktemp mv od readlink rm sed setsid sh sha256sum sleep sort sync tail tr uname wc"

// Server is a server and its folder.
type Server struct {
	// Root stands in for /. Config is an ssh_config that leads every worker-* and master-* here.
	Root, Config string

	dir     string
	process *exec.Cmd
}

// Serve starts a server that keeps its files in dir, and puts ssh in the sandbox's Bin.
func Serve(ctx context.Context, sandbox *lab.Sandbox, dir string) (*Server, error) {
	s := &Server{dir: dir, Root: filepath.Join(dir, "root"), Config: filepath.Join(dir, "ssh_config")}
	if err := errors.Join(sandbox.Link(ctx, tools.SSH, tools.SSHKeygen, tools.SSHD), s.furnish()); err != nil {
		return nil, err
	}
	for _, key := range []string{"host_key", "user_key"} {
		keygen := exec.CommandContext(ctx, filepath.Join(sandbox.Bin(), tools.SSHKeygen.Name), "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key))
		if err := keygen.Run(); err != nil {
			return nil, fmt.Errorf("making the %s: %w", key, err)
		}
	}
	address, err := lab.ReserveAddress(dir)
	if err == nil {
		err = s.configure(address)
	}
	if err == nil {
		err = s.listen(ctx, filepath.Join(sandbox.Bin(), tools.SSHD.Name), address)
	}
	return s, err
}

// Close ends the server, and all that was started through it.
func (s *Server) Close() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	s.killAll()
}

// furnish gives the machine a boot ID and its programs.
func (s *Server) furnish() error {
	err := errors.Join(s.write("proc/sys/kernel/random/boot_id", rand.Text()+"\n"), os.MkdirAll(s.Path("harmless"), 0o755))
	for name := range strings.FieldsSeq(harmless) {
		program, missing := exec.LookPath(name)
		err = errors.Join(err, missing, os.Symlink(program, s.Path("harmless/"+name)))
	}
	return err
}

func (s *Server) configure(address string) error {
	_, port, _ := net.SplitHostPort(address)
	client := fmt.Sprintf(`Host worker-* master-*
  HostName 127.0.0.1
Host *
  Port %[2]s
  HostKeyAlias machine
  IdentityFile %[1]s/user_key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile %[1]s/known_hosts
  GlobalKnownHostsFile /dev/null
  KexAlgorithms curve25519-sha256
`, s.dir, port)
	login := fmt.Sprintf(`[ ! -e %[1]s/away ] || { kill -KILL $PPID; exit 1; }
echo "$SSH_ORIGINAL_COMMAND" >>%[1]s/commands
cd %[2]s && exec env -i REFIT_ROOT=%[2]s HOME=%[2]s TMPDIR=%[2]s PATH=%[2]s/usr/bin:%[2]s/harmless sh -c "$SSH_ORIGINAL_COMMAND"
`, text.Shell(s.dir), text.Shell(s.Root))
	server := fmt.Sprintf(`ListenAddress %[2]s
HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/user_key.pub
AuthenticationMethods publickey
ForceCommand exec /bin/sh %[1]s/login
SetEnv HOME=%[1]s/root
DisableForwarding yes
PermitUserRC no
StrictModes no
PidFile none
`, s.dir, address)
	return errors.Join(s.write("../known_hosts", "machine "+s.Read("../host_key.pub")),
		s.write("../ssh_config", client), s.write("../login", login), s.write("../sshd_config", server))
}

func (s *Server) listen(ctx context.Context, program, address string) error {
	if os.Getuid() == 0 { // its service would make this
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return err
		}
	}
	s.process = exec.Command(program, "-D", "-f", s.Path("../sshd_config"), "-E", s.Path("../log"))
	s.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.process.Start(); err != nil {
		return err
	}
	err := lab.Await(ctx, "sshd", func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: %s", err, s.Read("../log"))
		}
		return conn.Close()
	})
	if err != nil {
		s.Close()
	}
	return err
}

func (s *Server) write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(s.Path(name), []byte(content), 0o700)
}

// Path is where a file of the machine really is.
func (s *Server) Path(name string) string { return filepath.Join(s.Root, name) }

// Read returns nothing for a file that doesn't exist.
func (s *Server) Read(name string) string {
	data, _ := os.ReadFile(s.Path(name))
	return string(data)
}

// Commands has a line for each login.
func (s *Server) Commands() string { return s.Read("../commands") }

// Idle reports whether nothing runs on the machine.
func (s *Server) Idle() bool { return len(s.processes()) == 0 }

// killAll stops them all first, so that none records another's end.
func (s *Server) killAll() {
	for found := s.processes(); len(found) > 0; found = s.processes() {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range found {
				_ = syscall.Kill(pid, signal)
			}
		}
	}
}

// processes returns those that logins here have started.
func (s *Server) processes() (found []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			data, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
			if strings.Contains("\x00"+string(data), "\x00REFIT_ROOT="+s.Root+"\x00") {
				found = append(found, pid)
			}
		}
	}
	return found
}
