package worklog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// keepFor counts from a run's last work. It outlasts local mode's 90 days, which count from the run's end.
	keepFor = 100 * 24 * time.Hour
	// Work whose end another state folder has seen has none here.
	abandonedAfter = 24 * time.Hour
	// budget is for the texts of all clusters together.
	budget = 128 << 20
	// A text up to this size isn't worth a look at the budget when it ends.
	smallText = 64 << 10
	// A text of a disk block or less is never deleted for room.
	tinyText = 4 << 10
)

// Prune deletes the logs of old runs, and the oldest texts beyond the budget.
func (s Store) Prune() (err error) {
	for _, run := range s.glob("*/*") {
		if info, statErr := os.Stat(run); statErr == nil && time.Since(info.ModTime()) > keepFor {
			err = errors.Join(err, os.RemoveAll(run))
		}
	}
	for _, passed := range s.glob("*/*/*/passed") {
		if info, statErr := os.Stat(passed); statErr == nil && time.Since(info.ModTime()) > abandonedAfter {
			err = errors.Join(err, os.Remove(passed))
		}
	}
	s.trim()
	return err
}

// trim leaves the records, so that a reader is told what has gone.
func (s Store) trim() {
	type text struct {
		dir logDir
		fs.FileInfo
	}
	var texts []text
	for _, path := range s.glob("*/*/*/text") {
		if info, err := os.Stat(path); err == nil && info.Size() > tinyText {
			texts = append(texts, text{logDir(filepath.Dir(path)), info})
		}
	}
	slices.SortFunc(texts, func(a, b text) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, t := range texts {
		if total += t.Size(); total <= budget {
			continue
		}
		if record, _ := t.dir.record(); !record.EndedAt.IsZero() || time.Since(t.ModTime()) > abandonedAfter {
			_ = os.Remove(t.dir.file("text"))
		}
	}
}

// glob keeps the store's own path out of the pattern, where a bracket would mean something.
func (s Store) glob(pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(string(s)), pattern)
	for i := range paths {
		paths[i] = filepath.Join(string(s), paths[i])
	}
	return paths
}
