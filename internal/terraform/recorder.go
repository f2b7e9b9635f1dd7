package terraform

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/refit-project/refit/internal/base/capped"
)

// recorder takes Terraform's output, a line at a time. It stores every event that a Stream follows.
// Of the rest, such as what a provisioner prints, it stores the start and the end.
type recorder struct {
	file *os.File
	// job has followed all the events, and command those of the last command. Neither depends on the disk.
	job, command Stream
	// stored is how much of the rest is in the file, and late has what came after that.
	stored int
	late   capped.End

	narrator narrator
}

// Write never fails: the library would stop reading, and Terraform would hang in mid-apply.
func (r *recorder) Write(line []byte) (int, error) {
	r.narrator.tell(line)
	var e event
	switch {
	case json.Unmarshal(line, &e) == nil && r.job.take(e):
		r.command.take(e)
	case r.late.Total == 0 && r.stored+len(line) <= capped.Part:
		r.stored += len(line)
	default:
		return r.late.Write(line)
	}
	_, _ = r.file.Write(line)
	return len(line), nil
}

// flush is for the job's end.
func (r *recorder) flush() {
	end := r.late.Bytes()
	if r.late.Total > capped.Part {
		_, end, _ = bytes.Cut(end, []byte("\n"))
		_, _ = r.file.Write(capped.Gap(r.late.Total - int64(len(end))))
	}
	_, _ = r.file.Write(end)
}
