package worklog

import (
	"sync"
	"time"

	"github.com/refit-project/refit/internal/base/capped"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
)

// gatherFor spares a chatty program a redaction for each write.
const gatherFor = 200 * time.Millisecond

// Writer logs work on this machine. The start of the output is stored as it comes, and its end at Close.
type Writer struct {
	mu sync.Mutex
	*log
	hider hider
	seam  string
	// pending is not stored yet. Once room is used up, it and all that follows goes to late.
	pending []byte
	room    int
	late    capped.End
	timer   *time.Timer
}

// Begin starts a log.
func (s Store) Begin(label contract.LogLabel, secrets redact.Secrets) *Writer {
	return &Writer{log: s.open(label), hider: newHider(secrets), room: capped.Part}
}

// Write never fails.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.late.Total > 0 {
		return w.late.Write(p)
	}
	fits := min(len(p), w.room)
	w.pending, w.room = append(w.pending, p[:fits]...), w.room-fits
	if fits < len(p) {
		w.flush()
		w.add(overflowNotice)
		_, _ = w.late.Write(append(w.pending, p[fits:]...))
		w.pending = nil
	} else if w.timer == nil {
		w.timer = time.AfterFunc(gatherFor, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.timer = nil
			w.flush()
		})
	}
	return len(p), nil
}

func (w *Writer) flush() {
	piece := string(w.pending[:w.hider.ready(string(w.pending))])
	w.add(w.hider.hide(w.seam, piece))
	w.seam, w.pending = seamOf(w.seam+piece), w.pending[len(piece):]
}

// Close stores the rest. Nothing may be written after it.
func (w *Writer) Close(failed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	kept := w.late.Bytes()
	w.add(w.hider.hideRest(w.seam, w.late.Total-int64(len(kept)), string(w.pending)+string(kept)))
	w.pending = nil
	w.end(failed)
}
