package terraform

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/source"
)

// Unsaved returns the path of an errored.tfstate in a root module, or in Terragrunt's copy of it.
func Unsaved(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, source.UnsavedState)); err == nil {
		return filepath.Join(dir, source.UnsavedState)
	}
	return findUnsaved(filepath.Join(dir, ".terragrunt-cache"), time.Time{})
}

func findUnsaved(cache string, since time.Time) (path string) {
	_ = filepath.WalkDir(cache, func(p string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && p != cache && strings.HasPrefix(e.Name(), ".") {
			return fs.SkipDir
		}
		if err == nil && e.Name() == source.UnsavedState {
			if info, err := e.Info(); err == nil && info.ModTime().After(since) {
				path = p
			}
		}
		return nil
	})
	return path
}

// rescue copies the file from a cache that is elsewhere into dir, where later runs look for it.
func rescue(dir string, since time.Time) string {
	found := findUnsaved(os.Getenv("TG_DOWNLOAD_DIR"), since)
	if found == "" {
		return "the folder in which Terraform ran, if it could write there"
	}
	state, err := os.ReadFile(found)
	if kept := filepath.Join(dir, source.UnsavedState); err == nil && os.WriteFile(kept, state, 0o600) == nil {
		return kept
	}
	return found
}

func describeUnsaved(path string) string {
	return fmt.Sprintf("Terraform could not save its state, so the backend's is out of date. The newer one is kept on the worker, in %s.\n"+
		"Upload it with terraform state push, and move the file away, before you run again.", path)
}
