package runner

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/refit-project/refit/internal/contract"
)

const (
	// spareSize holds the longest error, however it is escaped.
	spareSize = 8 * maxErrorSize
	// outputBudget is for all the outputs in a state folder. One of a disk block or less isn't counted.
	outputBudget = 32 << 20
	smallOutput  = 4 << 10
)

// setRoomAside fills the spare with blanks, which may follow JSON.
func (w workDir) setRoomAside() error {
	return os.WriteFile(w.file("spare"), bytes.Repeat([]byte(" "), spareSize), 0o600)
}

// writeResult turns the spare into the result if the disk has filled up meanwhile.
func (w workDir) writeResult(result contract.WorkResult) error {
	if won, err := write(w.file("result"), result); won || err == nil {
		return err
	}
	data, err := encode(result)
	if err != nil {
		return err
	}
	spare, err := os.OpenFile(w.file("spare"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = spare.Write(data)
	if err := errors.Join(err, spare.Sync(), spare.Close()); err != nil {
		return err
	}
	return os.Rename(spare.Name(), w.file("result"))
}

// trimOutputs deletes the oldest outputs of ended commands that this work's has pushed
// past the budget. Terraform's stay, since a settle may still have to read them.
func (w workDir) trimOutputs() {
	if own, err := os.Stat(w.file("output")); err != nil || own.Size() <= smallOutput {
		return
	}
	type output struct {
		workDir
		fs.FileInfo
	}
	var outputs []output
	_ = w.folder().each(func(other workDir) error {
		if info, err := os.Stat(other.file("output")); err == nil && info.Size() > smallOutput {
			outputs = append(outputs, output{other, info})
		}
		return nil
	})
	slices.SortFunc(outputs, func(a, b output) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, o := range outputs {
		if total += o.Size(); total > outputBudget && o.isEndedCommand() {
			_ = os.Remove(o.file("output"))
		}
	}
}

func (w workDir) isEndedCommand() bool {
	c, _ := read[contract.WorkClaim](w.file("claim"))
	state, err := w.inspect()
	return err == nil && c != nil && !c.Overdue.IsZero() && state.Phase != contract.WorkRunning
}
