// Package addons knows which versions of Kubernetes an add-on supports, from its image or its chart. It reads no cluster.
package addons

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"sync"

	"github.com/refit-project/refit/internal/base/yamlfile"
)

//go:embed table.yaml
var builtIn []byte

const maxFileMiB = 1

// Table has the add-ons in the order in which they are matched.
type Table []addon

type addon struct {
	name string
	// images and except are ends of repositories' paths.
	images, except []string
	// workload, if set, is the only one whose image counts.
	workload string
	// sameMinor is true if a version with no row is tested with the Kubernetes of its own number.
	sameMinor    bool
	source, read string
	// rows rise by version.
	rows []row
}

// row holds from its version to the end of that minor, or to the next row. Its bounds are minors of Kubernetes, or 0.
type row struct {
	version number
	// tag is the version as its images have it.
	tag                  number
	min, max             int
	testedMin, testedMax int
	// knownUpTo is the newest Kubernetes of which the source could have known.
	knownUpTo int
	source    string
}

// number is an add-on's version. Its patch is noPatch if it was written without one.
type number struct{ major, minor, patch int }

const noPatch = -1

func (n number) String() string {
	if n.patch == noPatch {
		return fmt.Sprintf("%d.%d", n.major, n.minor)
	}
	return fmt.Sprintf("%d.%d.%d", n.major, n.minor, n.patch)
}

func (n number) sameMinor(other number) bool { return n.major == other.major && n.minor == other.minor }

func (n number) compare(other number) int {
	return cmp.Or(n.major-other.major, n.minor-other.minor, max(n.patch, 0)-max(other.patch, 0))
}

// BuiltIn is refit's own table. It must not be changed.
var BuiltIn = sync.OnceValue(func() Table {
	documents, err := yamlfile.Documents(builtIn)
	if err != nil {
		panic(err)
	}
	table, err := Table{}.withDocuments(documents, "")
	if err != nil {
		panic(err)
	}
	return table
})

// WithFile returns the table with a file's rows, which win over its own. Messages cite a row with no source by name.
func (t Table) WithFile(path, name string) (Table, error) {
	file, err := yamlfile.Read(path, maxFileMiB)
	if err != nil {
		return t, err
	}
	merged, err := t.withDocuments(file.Documents, name)
	if err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	return merged, nil
}

func (t Table) index(name string) int {
	return slices.IndexFunc(t, func(a addon) bool { return a.name == name })
}

// with puts the add-on first, so that it also wins an image that another has.
func (t Table) with(a addon) Table {
	rest := slices.Clone(t)
	if i := t.index(a.name); i >= 0 {
		a, rest = t[i].overriddenBy(a), slices.Delete(rest, i, i+1)
	}
	slices.SortFunc(a.rows, func(x, y row) int { return x.version.compare(y.version) })
	return append(Table{a}, rest...)
}

func (a addon) overriddenBy(other addon) addon {
	kept := slices.DeleteFunc(slices.Clone(a.rows), func(old row) bool {
		return slices.ContainsFunc(other.rows, func(r row) bool { return r.version.sameMinor(old.version) && r.version.compare(old.version) <= 0 })
	})
	a.rows = slices.Concat(kept, other.rows)
	a.images, a.except = slices.Concat(a.images, other.images), slices.Concat(a.except, other.except)
	a.workload, a.sameMinor = cmp.Or(other.workload, a.workload), a.sameMinor || other.sameMinor
	return a
}
