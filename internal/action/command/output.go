package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/refit-project/refit/internal/base/capped"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/writable"
)

const (
	tailBytes   = 64 << 10
	quotedBytes = 2 << 10
	quotedLines = 15
)

// storedOutput keeps a command's output in a file: all of it if it is short, and otherwise its start
// and its end. A write never fails, so a full disk costs only the stored copy.
type storedOutput struct {
	mu   sync.Mutex
	file *os.File
	log  io.Writer
	end  capped.End
	// size is the file's, had every write succeeded.
	size   int64
	failed error
	closed bool
}

func (o *storedOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return len(p), nil
	}
	_, _ = o.end.Write(p)
	_, _ = o.log.Write(p)
	if o.store(p); o.size > 3*capped.Part {
		o.dropMiddle()
	}
	return len(p), nil
}

func (o *storedOutput) store(p []byte) {
	_, err := o.file.Write(p)
	o.size, o.failed = o.size+int64(len(p)), cmp.Or(o.failed, err)
}

func (o *storedOutput) dropMiddle() {
	o.size, o.failed = capped.Part, cmp.Or(o.failed, o.file.Truncate(capped.Part))
	o.store(capped.Gap(o.end.Total - 2*capped.Part))
	o.store(o.end.Bytes())
}

// close ends the storing, and says where the output is. The file is not redacted, so it is named only if there is no log.
func (o *storedOutput) close(shownBy string) (where string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed, where = true, "All of it is"
	if o.end.Total > 2*capped.Part {
		o.dropMiddle()
		where = "Its start and its end are"
	}
	if o.failed != nil {
		return "It could not be kept: " + writable.Explain(o.file.Name(), o.failed).Error()
	}
	if shownBy != "" {
		return where + " shown by: " + shownBy
	}
	return where + " on the worker, in " + o.file.Name()
}

// readBack is for output that went straight to the file.
func (o *storedOutput) readBack() {
	file, err := os.Open(o.file.Name())
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = io.Copy(io.MultiWriter(&o.end, o.log), file)
}

// quote is for after close. The end is whole in memory, so no secret is split by the file's gap.
func (o *storedOutput) quote(where string, secrets redact.Secrets) string {
	kept := o.end.Bytes()
	end := Quote(string(kept[max(0, len(kept)-tailBytes):]), o.end.Total > tailBytes, secrets, quotedBytes, quotedLines)
	if end == "" {
		return ", and printed nothing"
	}
	return fmt.Sprintf(". Its output ends%s\n%s", end, where)
}

// Quote returns a colon and the indented end of a program's output, or "" if that is blank.
// Cut is true if the output has lost its start. It redacts before it shortens.
func Quote(output string, cut bool, secrets redact.Secrets, maxBytes, maxLines int) string {
	hide := secrets.Hide
	if cut {
		hide = secrets.HideCut
	}
	end := strings.TrimSpace(hide(output))
	if end == "" {
		return ""
	}
	return ":\n" + text.Indent(text.Tail(end, maxBytes, maxLines))
}
