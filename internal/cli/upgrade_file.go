package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// Decode refuses far less than this, so a huge file is never read whole.
const maxRead = 16 << 20

// readUpgrade decodes the file, and returns the folder at which its relative
// paths start on this machine.
func readUpgrade(path string, set []string) (spec.Upgrade, contract.Dir, error) {
	params, err := parseSet(set)
	if err != nil {
		return spec.Upgrade{}, "", err
	}
	data, err := readFile(path)
	if err != nil {
		return spec.Upgrade{}, "", err
	}
	u, err := specfile.DecodeWith(data, params)
	if err != nil {
		return u, "", fmt.Errorf("%s: %w", path, err)
	}
	dir, err := sourceDir(path, u)
	return u, dir, err
}

// filesRead has the bytes of each path, since a pipe gives them only once.
var filesRead sync.Map

// readFile gives the same bytes each time that it is called with a path.
func readFile(path string) ([]byte, error) {
	if data, known := filesRead.Load(path); known {
		return data.([]byte), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRead))
	if err != nil {
		return nil, fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	filesRead.Store(path, data)
	return data, nil
}

func sourceDir(path string, u spec.Upgrade) (contract.Dir, error) {
	folder, err := folderOf(path)
	return contract.Dir(contract.Dir(folder).Path(u.Source.Dir)), err
}

func folderOf(path string) (string, error) {
	// With links resolved, the same file is the same upgrade however it is reached.
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}

// addSet's flag is an array, not a slice, so that a comma or a quote in a value stays text.
func addSet(cmd *cobra.Command, set *[]string) {
	cmd.Flags().StringArrayVar(set, "set", nil, "`NAME=VALUE` for a param that the file declares; may be repeated")
}

func parseSet(set []string) (map[string]string, error) {
	params := map[string]string{}
	for _, flag := range set {
		name, value, given := strings.Cut(flag, "=")
		if _, twice := params[name]; !given || name == "" || twice {
			return nil, fmt.Errorf("--set %.60q: give each param once, as NAME=VALUE", flag)
		}
		params[name] = value
	}
	return params, nil
}
