package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/refit-project/refit/internal/redact"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/tfconfig"
	"github.com/refit-project/refit/spec"
)

// A preview has no lock to give back and no state to save.
const previewGrace = 10 * time.Second

// previewShim keeps flags from the environment away, as a run does, and Terragrunt from creating a backend.
const previewShim = shebang + "unset TF_CLI_ARGS TF_CLI_ARGS_init TF_CLI_ARGS_workspace TF_CLI_ARGS_workspace_list TF_CLI_ARGS_workspace_select " +
	"TF_CLI_ARGS_plan TF_CLI_ARGS_show TF_CLI_ARGS_version TG_BACKEND_BOOTSTRAP\n"

// Preview plans a located step without taking the state's lock, and keeps nothing. It needs no
// runner, and leaves this process's environment alone. Errors quote terraform without the secrets.
func Preview(ctx context.Context, t spec.Terraform, secrets redact.Secrets) (Outcome, error) {
	runtime.LockOSThread() // as in Job.Run
	defer runtime.UnlockOSThread()
	ctx, cancel := withTimeout(ctx, t)
	defer cancel()
	scratch, err := os.MkdirTemp("", "refit-terraform-")
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	output, err := os.OpenFile(filepath.Join(scratch, "output"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = output.Close() }()
	job := Job{Spec: t, PlanFile: filepath.Join(scratch, "plan"), DataDir: filepath.Join(scratch, "data")}
	s := &session{Job: job, scratch: scratch, output: output, secrets: secrets, preview: true}
	if err = s.preparePreview(); err == nil {
		err = s.plan(ctx)
	}
	return s.out, err
}

// preparePreview sets the environment in a script, since the library refuses one that has a TF_VAR_.
func (s *session) preparePreview() error {
	program, err := exec.LookPath(string(s.Spec.Binary))
	if err != nil {
		return err
	}
	script := []byte(previewShim)
	if s.Spec.Binary == spec.BinaryTerragrunt {
		if !stateMayBeCached(s.Spec.Dir) {
			script = fmt.Appendf(script, "export TG_DOWNLOAD_DIR=%s\n", text.Shell(s.DataDir))
		}
		script = fmt.Appendf(script, terragruntShim, text.Shell(program), text.Shell(s.Spec.Workspace))
	} else {
		if err := s.copyDataDir(); err != nil {
			return err
		}
		script = fmt.Appendf(script, "export TF_DATA_DIR=%s\nexec %s \"$@\"\n", text.Shell(s.DataDir), text.Shell(program))
	}
	s.program = filepath.Join(s.scratch, "terraform")
	// A child that another goroutine forks meanwhile would hold the script open, and so keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(s.program, script, 0o700)
}

// copyDataDir takes the workspace and the backend's settings from an earlier init, wherever a run would.
func (s *session) copyDataDir() error {
	const backend = "terraform.tfstate"
	if err := os.Mkdir(s.DataDir, 0o700); err != nil {
		return err
	}
	own := s.Spec.Workspace == "" && len(s.Spec.BackendConfig) == 0
	selected, _ := os.ReadFile(s.inOwnDataDir("environment")) // there is none for the default workspace
	s.Spec.Workspace = cmp.Or(s.Spec.Workspace, strings.TrimSpace(string(selected)))
	settings, err := os.ReadFile(s.inOwnDataDir(backend))
	if !own || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(s.DataDir, backend), settings, 0o600),
		os.WriteFile(filepath.Join(s.DataDir, "environment"), selected, 0o600))
}

// stateMayBeCached is true for a Terragrunt unit with a cache and no remote backend. In another cache it would find no state.
func stateMayBeCached(dir string) bool {
	_, err := os.Stat(cmp.Or(os.Getenv("TG_DOWNLOAD_DIR"), filepath.Join(dir, ".terragrunt-cache")))
	return err == nil && tfconfig.Module{Dir: dir, Binary: string(spec.BinaryTerragrunt)}.Backend() != tfconfig.Remote
}

// KeepLockFile returns a function that puts a module's dependency lock file back as it is now.
// Init can't be told to write it elsewhere, and with -lockfile=readonly it fails where a run's wouldn't.
func KeepLockFile(dir string) (restore func() error) {
	path := filepath.Join(dir, ".terraform.lock.hcl")
	before, unread := os.ReadFile(path)
	return func() error {
		switch after, err := os.ReadFile(path); {
		case err == nil && errors.Is(unread, fs.ErrNotExist):
			return os.Remove(path)
		case unread == nil && !bytes.Equal(before, after):
			return os.WriteFile(path, before, 0o644)
		}
		return nil
	}
}
