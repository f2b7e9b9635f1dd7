package inputs

import (
	"context"
	"maps"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

// Unwritten returns the files that an upgrade reads and doesn't write. A run leaves them as they are, for the next cluster too.
func Unwritten(ctx context.Context, u spec.Upgrade, dir contract.Dir) contract.Files {
	u = u.WithWrittenHops()
	files := readWhole(u, dir).digests()
	for _, step := range u.Steps {
		w := writerOf(step, dir)
		var ignored []string
		if w.generates {
			ignored = source.Inspect(ctx, string(dir)).Ignored(ctx, dir.Paths(files.Names()))
		}
		maps.DeleteFunc(files, func(name, _ string) bool {
			return w.updates || w.names(dir.Path(name)) || slices.Contains(ignored, dir.Path(name))
		})
	}
	return files
}
