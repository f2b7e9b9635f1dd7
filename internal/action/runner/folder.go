// Package runner starts work that must not start twice, in a detached process
// that outlives the worker. The work is found again by its key.
//
// Each key has a folder under the state folder:
//
//	claim   written once: by the runner before it starts, or by Stop to forbid that
//	alive   locked for as long as the runner or its command lives
//	stop    asks the runner to interrupt terraform
//	output  what the work printed, or its start and its end
//	spare   room for the result, in case the disk fills up
//	result  written once, at the end
package runner

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/refit-project/refit/internal/action/worklog"
	"github.com/refit-project/refit/internal/base/atomicfile"
	"github.com/refit-project/refit/internal/base/writable"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/source"
)

// Ended work is kept this long, with its unredacted output. Its log stays longer.
const keepFor = 30 * 24 * time.Hour

// Folder is a state folder.
type Folder struct {
	// ID is random, and the same for every worker that shares the folder.
	ID   string
	path string
}

// OpenFolder opens the state folder at path, and creates it if need be.
func OpenFolder(path string) (*Folder, error) {
	f, err := openFolder(path)
	if err != nil {
		return nil, unusable(path, err)
	}
	return f, nil
}

func unusable(path string, cause error) error {
	if refused, ok := errors.AsType[writable.Error](writable.Explain(path, cause)); ok {
		return fmt.Errorf("the state folder can't be used: %w, or pass another --state-dir", refused)
	}
	return fmt.Errorf("state folder %s can't be used: %w. Pass another with --state-dir", path, cause)
}

// ExistingFolder is OpenFolder with no write. If there is no state folder at path, the ID is empty.
func ExistingFolder(path string) *Folder {
	id, _ := os.ReadFile(filepath.Join(path, "id"))
	return &Folder{ID: strings.TrimSpace(string(id)), path: path}
}

// Check returns an error if no work could be recorded in the folder.
func (f *Folder) Check() error {
	if err := writable.Check(f.path); err != nil {
		return err
	}
	work := filepath.Join(f.path, "work")
	if err := unix.Access(work, unix.W_OK); !errors.Is(err, fs.ErrNotExist) {
		return writable.Explain(work, err)
	}
	return nil
}

func openFolder(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(path, "work"), 0o700); err != nil {
		return nil, err
	}
	idFile := filepath.Join(path, "id")
	if _, err := atomicfile.Create(idFile, []byte(strings.ToLower(rand.Text())+"\n")); err != nil {
		return nil, err
	}
	id, err := os.ReadFile(idFile)
	return &Folder{ID: strings.TrimSpace(string(id)), path: path}, err
}

// PlanFile is where the plan with that key is kept until it is applied.
func (f *Folder) PlanFile(cluster, owner, key string) string {
	return filepath.Join(f.plans(cluster), owner, digest(key))
}

// DataDir is where one step of a run keeps what terraform init makes.
func (f *Folder) DataDir(cluster, owner, step string) string {
	return filepath.Join(f.plans(cluster), owner, "data", step)
}

// OutputFile has what the work with that key has printed so far.
func (f *Folder) OutputFile(key string) string { return f.work(key).file("output") }

// Logs has the redacted output of work, wherever that ran.
func (f *Folder) Logs() worklog.Store { return worklog.Store(filepath.Join(f.path, "logs")) }

// RemovePlanFiles deletes the plans that a step has made and not applied. RemovePlans gets those that it misses.
func (f *Folder) RemovePlanFiles(cluster, owner string) {
	dir := filepath.Join(f.plans(cluster), owner)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// PlanOwners lists the runs that have left plans of a cluster here.
func (f *Folder) PlanOwners(cluster string) []string {
	entries, _ := os.ReadDir(f.plans(cluster)) // there is no folder before the first plan
	var owners []string
	for _, entry := range entries {
		owners = append(owners, entry.Name())
	}
	return owners
}

// RemovePlans deletes a run's plans, which hold secrets in clear.
func (f *Folder) RemovePlans(cluster, owner string) error {
	return os.RemoveAll(filepath.Join(f.plans(cluster), owner))
}

// Prune deletes the records of work that ended long ago.
func (f *Folder) Prune() error {
	err := f.each(func(w workDir) error {
		if info, err := os.Stat(string(w)); err != nil || time.Since(info.ModTime()) < keepFor {
			return nil //nolint:nilerr // another worker may have just pruned it
		}
		if state, err := w.inspect(); err != nil || state.Phase == contract.WorkRunning {
			return err
		}
		return os.RemoveAll(string(w))
	})
	return errors.Join(err, f.Logs().Prune())
}

// Busy reports whether any work for a cluster is running.
func (f *Folder) Busy(cluster string) (busy bool, err error) {
	err = f.each(func(w workDir) error {
		if c, err := read[contract.WorkClaim](w.file("claim")); err != nil || c == nil || c.Cluster != cluster {
			return err
		}
		state, err := w.inspect()
		busy = busy || state.Phase == contract.WorkRunning
		return err
	})
	return busy, err
}

func (f *Folder) each(visit func(workDir) error) error {
	entries, err := os.ReadDir(filepath.Join(f.path, "work"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, visit(workDir(filepath.Join(f.path, "work", entry.Name()))))
	}
	return err
}

func (f *Folder) plans(cluster string) string { return filepath.Join(f.path, "plans", digest(cluster)) }

func (f *Folder) work(key string) workDir { return workDir(filepath.Join(f.path, "work", digest(key))) }

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:10])
}

// Checkouts is where a cluster's runs have their files from source.git.
func (f *Folder) Checkouts(cluster string) source.Checkouts {
	return source.Checkouts(filepath.Join(f.path, "checkouts", digest(cluster)))
}
