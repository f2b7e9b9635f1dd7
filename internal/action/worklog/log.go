package worklog

import (
	"cmp"
	"os"
	"time"

	"github.com/refit-project/refit/internal/base/writable"
	"github.com/refit-project/refit/internal/contract"
)

// log is one that is being written.
type log struct {
	store Store
	dir   logDir
	contract.LogRecord
	// refused is the first write's error. Nothing is added after it, so the text has no hole.
	refused error
}

// open makes the log, or finds it again.
func (s Store) open(label contract.LogLabel) *log {
	l := &log{store: s, dir: s.Of(label.Cluster).log(label.RunID, label.Key)}
	var found bool
	if l.LogRecord, found = l.dir.record(); !found {
		l.LogRecord = contract.LogRecord{LogLabel: label, StartedAt: time.Now()}
		l.refused = cmp.Or(os.MkdirAll(string(l.dir), 0o700), l.dir.add(""))
		l.dir.save(l.LogRecord)
	}
	return l
}

func (l *log) add(text string) {
	if l.refused == nil && text != "" {
		l.refused = l.dir.add(text)
	}
}

func (l *log) end(failed bool) {
	l.EndedAt, l.Failed = time.Now(), failed
	if l.refused != nil {
		l.Missing = writable.Explain(string(l.store), l.refused).Error()
	}
	l.dir.save(l.LogRecord)
	if info, err := os.Stat(l.dir.file("text")); err == nil && info.Size() > smallText {
		l.store.trim()
	}
}
