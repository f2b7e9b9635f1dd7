package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// A daemon is a detached server. It holds a lock on the file with its process ID, so
// any process can tell whether it lives, and stop it.
type daemon struct{ dir, name string }

func (d daemon) file(extension string) string { return filepath.Join(d.dir, d.name+extension) }

// start gives the server only the marks of its sandbox, whoever restarts it.
func (d daemon) start(marks []string, program string, args ...string) error {
	pidFile, err := os.OpenFile(d.file(".pid"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer pidFile.Close()
	if err := syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("%s is already running in %s: %w", d.name, d.dir, err)
	}
	if err := pidFile.Truncate(0); err != nil {
		return err
	}
	log, err := os.OpenFile(d.file(".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", `echo $$ >&3 && exec "$@"`, "sh", program}, args...)...)
	cmd.Dir = d.dir
	cmd.Env = append([]string{"HOME=" + d.dir, "GOGC=300"}, marks...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{pidFile}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func (d daemon) alive() bool {
	probe := flock.New(d.file(".pid"))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// await waits until probe passes, and gives up at once if the server exits.
func (d daemon) await(ctx context.Context, probe func(context.Context) error) error {
	err := Await(ctx, d.name, func(ctx context.Context) error {
		if !d.alive() {
			return fatal{fmt.Errorf("%s exited", d.name)}
		}
		return probe(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, d.logTail())
	}
	return nil
}

func (d daemon) logTail() string {
	log, _ := os.ReadFile(d.file(".log"))
	lines := slices.Collect(strings.Lines(string(log)))
	return d.file(".log") + " ends:\n" + strings.Join(lines[max(0, len(lines)-10):], "")
}

func (d daemon) signal(s syscall.Signal) error {
	text, _ := os.ReadFile(d.file(".pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 1 {
		return fmt.Errorf("%s has no process ID", d.name)
	}
	return syscall.Kill(pid, s)
}

// kill ends servers with SIGKILL and waits for them. One that isn't running is skipped.
func kill(ctx context.Context, daemons ...daemon) error {
	return Await(ctx, "servers to end", func(context.Context) (left error) {
		for _, d := range daemons {
			if !d.alive() {
				continue
			}
			left = fmt.Errorf("%s is running", d.name)
			_ = d.signal(syscall.SIGKILL) // it may have no process ID yet, or have ended
		}
		return left
	})
}

func ownMarks() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return !isMark(variable) })
}
