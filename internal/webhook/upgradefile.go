package webhook

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/refit-project/refit/spec"
)

var errReach = errors.New("a request may not choose a cluster, a file, an address or a program")

// upgradeFile is a route's file, and what it says with no param given.
type upgradeFile struct {
	data     []byte
	defaults spec.Upgrade
}

// readUpgradeFile also checks that the file declares the route's params.
func readUpgradeFile(r spec.Route) (upgradeFile, error) {
	data, err := readFile(r.Upgrade)
	if err != nil {
		return upgradeFile{}, fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	u, err := spec.Decode(data)
	if err != nil {
		return upgradeFile{}, fmt.Errorf("%s: %w", r.Upgrade, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		if _, declared := u.Params[name]; !declared {
			return upgradeFile{}, fmt.Errorf("%s declares no param %q; add it there under params, with a default", r.Upgrade, name)
		}
	}
	return upgradeFile{data, u}, nil
}

// with returns the upgrade that a request's params make of the file.
func (f upgradeFile) with(params map[string]string) (spec.Upgrade, error) {
	u, err := spec.DecodeWith(f.data, params)
	if err != nil {
		return spec.Upgrade{}, err
	}
	want, got := reach(f.defaults), reach(u)
	for _, field := range slices.Sorted(maps.Keys(got)) {
		if !slices.Equal(got[field], want[field]) {
			return spec.Upgrade{}, fmt.Errorf("a param changes %s, and %w; write that field out in the upgrade file", field, errReach)
		}
	}
	return u, nil
}

// probe finds at the start most of what with would refuse only at a delivery.
func (f upgradeFile) probe(params map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if _, err := f.with(map[string]string{name: f.defaults.Params[name] + "1"}); errors.Is(err, errReach) {
			return fmt.Errorf("params.%s: %w", name, err)
		}
	}
	return nil
}
