package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	reaperVariable = "REFIT_LAB_REAP"
	markFile       = "mark"
)

// The reaper is the owner's own binary run again, so any binary that links the lab can be one.
func init() {
	dir := os.Getenv(reaperVariable)
	if dir == "" {
		return
	}
	// The pipe closes however the owner ends. Anything written to it means "keep".
	if keep, _ := io.ReadAll(os.Stdin); len(keep) == 0 {
		if err := Destroy(context.Background(), dir); err != nil {
			fmt.Fprintln(os.Stderr, "lab:", err)
			os.Exit(1)
		}
	}
	os.Exit(0)
}

// startReaper uses a session of its own, out of the reach of Ctrl-C.
func startReaper(dir string) (*exec.Cmd, io.WriteCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isMark), reaperVariable+"="+dir)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, pipe, cmd.Start()
}

// Destroy kills the processes of the sandbox in dir and removes it. It refuses any other folder.
func Destroy(ctx context.Context, dir string) error {
	mark, err := os.ReadFile(filepath.Join(dir, markFile))
	if err != nil {
		return fmt.Errorf("%s is not a lab's folder: %w", dir, err)
	}
	if err := Mark(mark).Kill(ctx); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
