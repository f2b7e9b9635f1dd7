// Package inputs finds the files that an upgrade's steps read, and takes their digests. It leaves out
// what a run may write, such as Terraform's state, its lock file and logs, and credentials that rotate.
package inputs

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// maxText bounds a file that is searched for the names of others.
const maxText = 1 << 20

// Read returns the files of each step, and after them those of the checks at the run's end.
func Read(u spec.Upgrade, dir contract.Dir) []contract.Files {
	all := make([]contract.Files, len(u.Steps)+1)
	var rolls []writer
	for i := range all {
		all[i] = ReadStep(u, i, dir)
		if i < len(u.Steps) && u.Steps[i].Nodes != nil {
			rolls = append(rolls, writerOf(u.Steps[i], dir))
		}
		// A roll is looked at before each node, so the values that its commands write can't be pinned.
		maps.DeleteFunc(all[i], func(name, _ string) bool {
			return holdsValues(name) && slices.ContainsFunc(rolls, func(w writer) bool { return w.names(dir.Path(name)) })
		})
	}
	return all
}

// ReadStep has at least the files of one item of Read.
func ReadStep(u spec.Upgrade, i int, dir contract.Dir) contract.Files {
	r := newReader(dir)
	r.step(u, i)
	return r.digests()
}

type reader struct {
	dir contract.Dir
	// groups has the paths of the files for which each name stands.
	groups map[string][]string
	// texts are those of the commands, their scripts and the modules.
	texts []string
	// tasks are the calls of make and its like that have been read.
	tasks []string
	// opaque is set if a command does more than the texts show.
	opaque bool
}

func newReader(dir contract.Dir) *reader { return &reader{dir: dir, groups: map[string][]string{}} }

func (r *reader) step(u spec.Upgrade, i int) {
	if i == len(u.Steps) {
		r.checks(u.Validate.Checks, spec.MomentEnd)
		for _, step := range u.Steps {
			r.checks(step.Validate.Checks, spec.MomentEnd)
		}
		return
	}
	step := u.Steps[i]
	r.checks(slices.Concat(u.Validate.Checks, step.Validate.Checks), spec.MomentNode, spec.MomentStep)
	if step.Changes().Version() { // the add-ons may be judged again before it
		r.files(r.dir.Paths(u.Addons))
	}
	for _, a := range contract.Actions(step) {
		r.command(a.Exec)
		r.files(r.dir.Paths(a.Files()))
	}
	if step.Terraform != nil {
		r.terraform(*step.Terraform)
	}
	if step.Helm != nil {
		for _, release := range step.Helm.Releases {
			r.files(r.dir.Paths(release.ValuesFiles))
		}
	}
}

func (r *reader) checks(checks []spec.Check, due ...spec.Moment) {
	for _, c := range checks {
		if slices.ContainsFunc(c.When, func(when spec.Moment) bool { return slices.Contains(due, when) }) {
			r.command(c.Exec)
		}
	}
}

// file adds one that exists, and reports whether it is new.
func (r *reader) file(path string) bool { return isFile(path) && r.group(path, []string{path}) }

func (r *reader) files(paths []string) {
	for _, path := range paths {
		r.file(path)
	}
}

// group reports whether the name is new.
func (r *reader) group(path string, paths []string) bool {
	_, known := r.groups[r.name(path)]
	r.groups[r.name(path)] = paths
	return !known
}

func (r *reader) name(path string) string {
	if relative, err := filepath.Rel(string(r.dir), path); err == nil {
		return relative
	}
	return path
}

func (r *reader) digests() contract.Files {
	files := contract.Files{}
	for name, paths := range r.groups {
		files[name] = digest(paths)
	}
	return files
}

// digest is short, since it only has to show an accident. A file that can't be read counts as empty.
func digest(paths []string) string {
	sum := sha256.New()
	for _, path := range paths {
		_, _ = fmt.Fprintf(sum, "\x00%s\x00", filepath.Base(path))
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, file)
			_ = file.Close()
		}
	}
	return fmt.Sprintf("%.4x", sum.Sum(nil))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// head returns the first bytes of a file, or nothing.
func head(path string, bytes int64) string {
	if !isFile(path) { // a pipe would never answer
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, bytes))
	return string(data)
}

func (r *reader) holds(path string) bool {
	relative, err := filepath.Rel(string(r.dir), path)
	return err == nil && filepath.IsLocal(relative)
}
