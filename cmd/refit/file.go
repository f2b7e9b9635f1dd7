package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

// Decode refuses far less than this, so a huge file is never read whole.
const maxRead = 16 << 20

// readUpgrade decodes the file, and returns the folder at which its relative
// paths start on this machine.
func readUpgrade(path string) (spec.Upgrade, source.Dir, error) {
	file, err := os.Open(path)
	if err != nil {
		return spec.Upgrade{}, "", fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRead))
	if err != nil {
		return spec.Upgrade{}, "", fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	u, err := spec.Decode(data)
	if err != nil {
		return u, "", fmt.Errorf("%s: %w", path, err)
	}
	// With links resolved, the same file is the same upgrade however it is reached.
	folder, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	return u, source.Dir(source.Dir(folder).Path(u.Source.Dir)), err
}
