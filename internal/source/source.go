// Package source finds the files that an upgrade names: in a folder, or in a
// checkout of the commit that the run is pinned to.
package source

import "path/filepath"

// Dir is the absolute folder at which an upgrade's relative paths start. Only in
// a history can it be the stand-in that Checkouts.Locate replaces.
type Dir string

// Path returns p as an absolute path.
func (d Dir) Path(p string) string {
	if filepath.IsAbs(p) {
		return filepath.Clean(p)
	}
	return filepath.Join(string(d), p)
}

// Paths is Path for each of several.
func (d Dir) Paths(paths []string) []string {
	absolute := make([]string, len(paths))
	for i, p := range paths {
		absolute[i] = d.Path(p)
	}
	return absolute
}
