package logs

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
)

// located is a log, and the state folder that has it.
type located struct {
	contract.ListedLog
	folder string
}

func (l located) id() string { return l.folder + "/" + l.Key }

// progress is how much of a log has been printed.
type progress struct {
	located
	offset       int64
	begun, ended bool
}

// printer puts a heading above each stretch of one log. What the work has printed is indented, so it can't pass for refit's words.
type printer struct {
	out      io.Writer
	progress map[string]*progress
	current  *progress
	// inLine is true after a page that ended within a line.
	inLine bool
}

// print prints what is new in a log.
func (p *printer) print(ctx context.Context, from source, log located) error {
	at := p.progress[log.id()]
	if at == nil {
		at = &progress{located: log}
		p.progress[log.id()] = at
		if err := p.write(at, ""); err != nil {
			return err
		}
	}
	for at.offset < log.Size {
		page, err := from.read(ctx, contract.ReadLog{RunID: log.RunID, Key: log.Key, Offset: at.offset})
		if err != nil {
			return err
		}
		if page.Next <= at.offset {
			break
		}
		if err := p.write(at, p.indent(at, page.Text)); err != nil {
			return err
		}
		at.offset = page.Next
	}
	if at.ended || (log.EndedAt.IsZero() && !log.Pruned) {
		return nil
	}
	at.ended = true
	return p.remark(at, ending(log.ListedLog, at.offset))
}

func ending(log contract.ListedLog, printed int64) (words string) {
	switch {
	case log.Missing != "":
		words = "Some output was not kept: " + text.OneLine(log.Missing) + "\n"
	case log.Pruned || printed < log.Size:
		words = "The output has been pruned, to save room on the worker's disk.\n"
	}
	took := text.Duration(log.EndedAt.Sub(log.StartedAt).Round(time.Second))
	switch {
	case log.EndedAt.IsZero():
		return words
	case log.Failed:
		return words + "✗ Ended with an error after " + took + ".\n"
	}
	return words + "✓ Ended after " + took + ".\n"
}

func (p *printer) remarkOnUnended(open bool) error {
	remark := "Its end was not recorded, so some output may be missing.\n"
	if open {
		remark = "No end is recorded yet.\n"
	}
	finished := map[string]bool{}
	for _, at := range p.progress {
		finished[at.Key] = finished[at.Key] || at.ended
	}
	for _, id := range slices.Sorted(maps.Keys(p.progress)) {
		if at := p.progress[id]; !finished[at.Key] {
			if err := p.remark(at, remark); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *printer) indent(at *progress, page string) string {
	var out strings.Builder
	goesOn := p.inLine && p.current == at
	for line := range strings.Lines(text.Inert(page)) {
		if !goesOn && line != "\n" {
			out.WriteString("  ")
		}
		out.WriteString(line)
		goesOn = false
	}
	return out.String()
}

func (p *printer) remark(at *progress, words string) error {
	if p.inLine && p.current == at {
		words = "\n" + words
	}
	return p.write(at, text.Inert(words))
}

func (p *printer) write(at *progress, words string) error {
	if p.current != at {
		when := at.StartedAt.UTC().Format(time.RFC3339)
		if at.begun {
			when = "continued"
		}
		words = text.Inert(text.OneLine(fmt.Sprintf("▸ %s: %s (%s)", at.Step, at.What, when))) + "\n" + words
		if p.inLine {
			words = "\n" + words
		}
	}
	p.current, at.begun, p.inLine = at, true, words != "" && !strings.HasSuffix(words, "\n")
	_, err := io.WriteString(p.out, words)
	return err
}
