package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

// A Sandbox is a temporary folder, and every process that this one starts from now on.
type Sandbox struct {
	// Dir is removed with the sandbox.
	Dir string

	cache  tools.Cache
	reaper *exec.Cmd
	pipe   io.WriteCloser
}

// NewSandbox marks this process's environment and starts the reaper. Call it once.
func NewSandbox() (*Sandbox, error) {
	cache, err := tools.DefaultCache()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "refit-lab-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir, cache: cache}
	mark := NewMark()
	name, value, _ := strings.Cut(string(mark), "=")
	err = errors.Join(os.WriteFile(filepath.Join(dir, markFile), []byte(mark), 0o600), os.Mkdir(s.Bin(), 0o755), os.Setenv(name, value))
	if err == nil {
		s.reaper, s.pipe, err = startReaper(dir)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("create a sandbox: %w", err), os.RemoveAll(dir))
	}
	return s, nil
}

// Close kills the sandbox's processes and removes its folder.
func (s *Sandbox) Close() error { return errors.Join(s.pipe.Close(), s.reaper.Wait()) }

// Keep is called in place of Close, and leaves everything running until Destroy.
func (s *Sandbox) Keep() error {
	_, err := io.WriteString(s.pipe, "keep")
	return errors.Join(err, s.Close())
}

// Bin is the folder that comes first on the PATH of a cluster's commands.
func (s *Sandbox) Bin() string { return filepath.Join(s.Dir, "bin") }

// Link installs tools if need be, and puts them in Bin.
func (s *Sandbox) Link(ctx context.Context, wanted ...tools.Tool) error {
	for _, tool := range wanted {
		program, err := s.cache.Program(ctx, tool)
		if err != nil {
			return err
		}
		if err := os.Symlink(program, filepath.Join(s.Bin(), tool.Name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

// Build compiles main packages of the checkout, such as ./cmd/refit, into Bin.
func (s *Sandbox) Build(ctx context.Context, packages ...string) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	// Without debug information, linking takes half the time.
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", s.Bin()}, packages...)...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
