package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A checkout outlasts its last use by this long. It covers a run that has yet to take its lock.
const keepFor = time.Hour

// Prune removes the checkouts of all runs but the live ones. One that holds a
// Terraform state is never removed, since there may be no other copy; the states are returned.
func (c Checkouts) Prune(live []string) (states []string, err error) {
	entries, _ := os.ReadDir(string(c)) // there is no folder before the first checkout
	if len(entries) == 0 {
		return nil, nil
	}
	lock := c.lock()
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	defer func() { _ = lock.Unlock() }()
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), "-")
		info, gone := entry.Info()
		switch {
		case gone != nil || !entry.IsDir():
		case strings.HasPrefix(entry.Name(), unfinished):
			err = errors.Join(err, os.RemoveAll(c.path(entry.Name())))
		case !slices.Contains(live, owner) && time.Since(info.ModTime()) > keepFor:
			found, failed := c.remove(entry.Name())
			states, err = append(states, found...), errors.Join(err, failed)
		}
	}
	return states, err
}

func (c Checkouts) remove(name string) (states []string, err error) {
	if states, err = findStates(c.path(name)); err != nil || len(states) > 0 {
		return states, err
	}
	if err := os.Rename(c.path(name), c.path(unfinished+name)); err != nil {
		return nil, err
	}
	return nil, os.RemoveAll(c.path(unfinished + name))
}

// UnsavedState is the file in which Terraform leaves a state that it could not write to its backend.
const UnsavedState = "errored.tfstate"

// Unsaved lists the states that Terraform could not write to its backend in any run.
func (c Checkouts) Unsaved() []string {
	states, _ := findStates(string(c)) // what could be read is still worth telling
	return slices.DeleteFunc(states, func(path string) bool { return filepath.Base(path) != UnsavedState })
}

func findStates(root string) (states []string, unread error) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			unread = errors.Join(unread, err)
		// The terraform.tfstate in .terraform only says which backend is used.
		case entry.IsDir() && (entry.Name() == ".terraform" || entry.Name() == ".git"):
			return fs.SkipDir
		case strings.HasSuffix(strings.TrimSuffix(path, ".backup"), ".tfstate"):
			states = append(states, path)
		}
		return nil
	})
	return states, unread
}
