package cli

import (
	"fmt"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// isFleetFile is false for a file that can't be read, so that readUpgrade says why.
func isFleetFile(path string) bool {
	data, err := readFile(path)
	return err == nil && specfile.IsFleet(data)
}

func readFleet(path string, set []string) (spec.Fleet, error) {
	params, err := parseSet(set)
	if err != nil {
		return spec.Fleet{}, err
	}
	data, err := readFile(path)
	if err != nil {
		return spec.Fleet{}, err
	}
	f, err := specfile.DecodeFleet(data, params)
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}
