package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/refit-project/refit/internal/base/atomicfile"
	"github.com/refit-project/refit/internal/contract"
)

// workDir is the folder of one key.
type workDir string

func (w workDir) file(name string) string { return filepath.Join(string(w), name) }

func (w workDir) name() string { return filepath.Base(string(w)) }

func (w workDir) folder() *Folder { return &Folder{path: filepath.Dir(filepath.Dir(string(w)))} }

// scratch holds what must not outlive the work: a kubeconfig, variables, a spent plan.
func (w workDir) scratch() string { return w.file("scratch") }

func write[R contract.WorkClaim | contract.WorkResult](path string, r R) (won bool, err error) {
	data, err := encode(r)
	if err != nil {
		return false, err
	}
	return atomicfile.Create(path, data)
}

func encode[R contract.WorkClaim | contract.WorkResult](r R) ([]byte, error) {
	return json.Marshal(contract.StateRecord[R]{Format: contract.StateFormat, Record: r})
}

// read returns nil if the record hasn't been written.
func read[R contract.WorkClaim | contract.WorkResult](path string) (*R, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var r contract.StateRecord[R]
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if r.Format != contract.StateFormat {
		return nil, fmt.Errorf("%s has format %d. Use the version of refit that wrote it", path, r.Format)
	}
	return &r.Record, nil
}
