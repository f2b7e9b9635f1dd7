package inputs

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

// Meant returns the caller's own copies of the files that a worker will read for an upgrade in
// that folder. It leaves out what differs from machine to machine: what is not here, and what git ignores.
func Meant(ctx context.Context, u spec.Upgrade, folder string) contract.Files {
	if u.Source.Git != "" { // the file itself says which commit is meant
		return nil
	}
	u = u.WithWrittenHops()
	tree := source.Inspect(ctx, folder)
	for _, dir := range candidates(u.Source.Dir, folder, tree.Top) {
		r := readWhole(withRelativePaths(u), contract.Dir(dir))
		paths := slices.Concat(slices.Collect(maps.Values(r.groups))...)
		if len(paths) == 0 {
			continue
		}
		ignored := tree.Ignored(ctx, paths)
		maps.DeleteFunc(r.groups, func(_ string, group []string) bool {
			return len(group) == 0 || slices.ContainsFunc(group, func(path string) bool { return slices.Contains(ignored, path) })
		})
		return r.digests()
	}
	return nil
}

// Differing names the meant files of which the folder has other content, or none.
func Differing(meant contract.Files, u spec.Upgrade, dir contract.Dir) []string {
	if len(meant) == 0 {
		return nil
	}
	return meant.Changed(readWhole(u.WithWrittenHops(), dir).digests())
}

// DependsOnCommit reports whether the upgrade reads files of the folder, and doesn't begin by updating it with git.
func DependsOnCommit(u spec.Upgrade, dir contract.Dir) bool {
	u = u.WithWrittenHops()
	if u.Steps[0].Run != nil && writerOf(u.Steps[0], dir).updates {
		return false
	}
	return len(readWhole(withRelativePaths(u), dir).groups) > 0
}

// candidates are where the worker's source.dir may be on this machine, the likeliest first. Only the worker knows its root.
func candidates(dir, folder, top string) []string {
	var found []string
	if !filepath.IsAbs(dir) {
		found = append(found, filepath.Join(folder, dir))
	}
	for rest := strings.Trim(filepath.Clean("/"+dir), "/"); top != "" && rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		found = append(found, filepath.Join(top, rest))
	}
	found = append(found, folder)
	if top != "" {
		found = append(found, top)
	}
	return found
}

// withRelativePaths takes out the files that are given by absolute path, which are the worker's own.
func withRelativePaths(u spec.Upgrade) spec.Upgrade {
	relative := func(paths []string) []string { return slices.DeleteFunc(slices.Clone(paths), filepath.IsAbs) }
	u.Steps, u.Addons = slices.Clone(u.Steps), relative(u.Addons)
	for i := range u.Steps {
		switch step := &u.Steps[i]; {
		case step.Terraform != nil && filepath.IsAbs(step.Terraform.Dir):
			step.Terraform = nil
		case step.Terraform != nil:
			step.Terraform = new(*step.Terraform)
			step.Terraform.VarFiles, step.Terraform.BackendConfig = relative(step.Terraform.VarFiles), relative(step.Terraform.BackendConfig)
		case step.Helm != nil:
			step.Helm = &spec.Helm{Releases: slices.Clone(step.Helm.Releases)}
			for j, release := range step.Helm.Releases {
				step.Helm.Releases[j].ValuesFiles = relative(release.ValuesFiles)
			}
		}
	}
	return u
}

// readWhole has the local charts too, which a run pins by itself once it has started.
func readWhole(u spec.Upgrade, dir contract.Dir) *reader {
	r := newReader(dir)
	r.files(dir.Paths(u.Addons))
	for i, step := range u.Steps {
		r.step(u, i)
		if step.Helm == nil {
			continue
		}
		for _, release := range step.Helm.Releases {
			if !release.GoesBack() && release.Repo == "" && !filepath.IsAbs(release.Chart) {
				r.chart(dir.Path(release.Chart))
			}
		}
	}
	r.step(u, len(u.Steps))
	r.separateOwnFiles()
	return r
}

// ownFile matches what Terraform reads unasked, and what people often keep out of git.
var ownFile = regexp.MustCompile(`\.tfvars(\.json)?$|[/_]override\.(tf|tofu)(\.json)?$`)

// separateOwnFiles takes each such file out of its group, so that one which only the worker has makes no difference.
func (r *reader) separateOwnFiles() {
	for _, name := range slices.Sorted(maps.Keys(r.groups)) {
		if !strings.HasPrefix(filepath.Base(name), "*") {
			continue
		}
		var shared []string
		for _, path := range r.groups[name] {
			if ownFile.MatchString(path) {
				r.file(path)
			} else {
				shared = append(shared, path)
			}
		}
		r.groups[name] = shared
	}
}

// chart leaves out what helm dependency build fetches.
func (r *reader) chart(dir string) {
	if r.file(dir) || !isFile(filepath.Join(dir, "Chart.yaml")) {
		return
	}
	paths := []string{filepath.Join(dir, "Chart.yaml"), filepath.Join(dir, "values.yaml")}
	for _, folder := range []string{"templates", "crds", "files"} {
		_ = filepath.WalkDir(filepath.Join(dir, folder), func(path string, _ fs.DirEntry, _ error) error { // each is optional
			if isFile(path) && !strings.HasPrefix(filepath.Base(path), ".") {
				paths = append(paths, path)
			}
			return nil
		})
	}
	r.group(dir, paths)
}
