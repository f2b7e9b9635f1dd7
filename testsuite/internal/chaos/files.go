package chaos

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed files
var files embed.FS

// installScripts runs before any case does: a script that one goroutine is writing
// while another forks can't be executed.
func installScripts(dir string) error {
	scripts, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, scripts); err != nil {
		return err
	}
	names, err := filepath.Glob(filepath.Join(dir, "bin", "*"))
	for _, name := range names {
		if err := os.Chmod(name, 0o755); err != nil {
			return err
		}
	}
	return errors.Join(err, os.Symlink("terraform", filepath.Join(dir, "bin", "tofu")))
}

func (r *run) copyFiles() error {
	for _, name := range []string{"bin", "chart"} {
		if err := os.Symlink(filepath.Join(r.rig.files, name), r.path(name)); err != nil {
			return err
		}
	}
	return os.CopyFS(r.path("infra"), os.DirFS(filepath.Join(r.rig.files, "infra")))
}
