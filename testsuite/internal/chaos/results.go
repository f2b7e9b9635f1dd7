package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/checker"
)

// A Result is the verdict on one case.
type Result struct {
	Case       string              `json:"case"`
	Seed       uint64              `json:"seed"`
	Variant    string              `json:"variant"`
	Exit       int                 `json:"exit"`
	Seconds    float64             `json:"seconds"`
	Violations []checker.Violation `json:"violations,omitempty"`
	// Error says why there is no verdict, as when the moment never came.
	Error string `json:"error,omitempty"`
	Logs  string `json:"logs,omitempty"`
}

// Passed reports whether the fault was injected and no rule was broken.
func (r Result) Passed() bool { return r.Error == "" && len(r.Violations) == 0 }

// Acceptable is Passed, except that a script's violations are only measured.
func (r Result) Acceptable() bool {
	return r.Passed() || (r.Error == "" && strings.HasPrefix(r.Case, "script/"))
}

// Problems has a line for each thing that went wrong.
func (r Result) Problems() string {
	var lines []string
	for _, v := range r.Violations {
		lines = append(lines, v.String())
	}
	return strings.TrimSpace(strings.Join(append(lines, r.Error), "\n"))
}

// Append adds the result to a file of JSON lines.
func (r Result) Append(file string) error {
	f, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(r), f.Close())
}

// ReadResults returns the newest result of each case under one seed.
func ReadResults(file string, seed uint64) (map[string]Result, error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	results := map[string]Result{}
	for line := range bytes.Lines(data) {
		var r Result
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
		if r.Seed == seed {
			results[r.Case] = r
		}
	}
	return results, nil
}
