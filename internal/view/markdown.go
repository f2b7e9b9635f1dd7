package view

import (
	"fmt"
	"strings"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// ReportMarkdown is the account of a run for a page such as a CI job's summary.
func ReportMarkdown(r spec.Report) string {
	m, result := reportVerdict(r)
	blocks := []string{
		"## " + heading(inline(r.Cluster), inline(r.From), inline(r.To)),
		fmt.Sprintf("**%s %s.** %s.", m.symbol, result, startedAs(r, func(s string) string { return markdown.Code(oneLine(s)) })),
	}
	for _, who := range people(r, inline) {
		blocks = append(blocks, who+".")
	}
	if source := r.Source.String(); source != "" {
		blocks = append(blocks, "From "+inline(source)+".")
	}
	section := func(title string, rows []string) {
		if len(rows) == 0 {
			rows = []string{"Nothing."}
		}
		blocks = append(blocks, "### "+title, strings.Join(rows, "\n"))
	}
	changed := each(r.Changed, func(c spec.Change) string { return item(c.Step, c.Text) })
	if len(changed) == 0 && len(r.Undone) > 0 {
		changed = []string{item("", onlyUndone)}
	}
	if showsVersions(r) {
		section("Versions", versionsMarkdown(r.Versions))
	}
	section("Changed", changed)
	section("Undone", items(r.Undone))
	section("Skipped", items(r.Skipped))
	section("Deleted", items(r.Deleted))
	section("Left in place", items(r.Left))
	section("Remaining", each(r.Remaining, func(rest spec.Remainder) string { return item(rest.Object, rest.Text) }))
	if len(r.Snapshots) > 0 {
		section("Snapshots", []string{strings.Join(each(r.Snapshots, snapshotMarkdown), "\n\n")})
	}
	if len(r.Decisions) > 0 {
		section("Decisions", append(tableHead("When", "Step", "Decision", "By", "Reason"), each(r.Decisions, func(d spec.Decision) string {
			return tableRow(clock(d.At), cell(d.Step), cell(verbPast(d.Verb)), cell(d.By), cell(d.Reason))
		})...))
		for _, d := range r.Decisions {
			if d.Asked != "" {
				blocks = append(blocks, "Step "+inline(d.Step)+", "+inline(verbPast(d.Verb))+". "+askedAs(d), markdown.Block(strings.TrimSpace(clean(d.Asked))))
			}
		}
	}
	if len(r.Waivers) > 0 {
		section("Waivers", each(r.Waivers, func(f spec.Finding) string { return item("", waiver(f)) }))
	}
	section("Time", append(tableHead("Step", "From and to", "Took", "Spent on", "Slowest"), each(r.Time, func(t spec.StepTime) string {
		return tableRow(cell(t.Step), period(t), took(t.Seconds), spans(t.Spans, cell), spans(t.Slowest, cell))
	})...))
	if notes := otherNotes(r); len(notes) > 0 {
		section("Notes", items(notes))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func items(lines []string) []string { return each(lines, func(s string) string { return item("", s) }) }

// item is one entry of a list. Any lines after the first, often a command's output, keep their shape.
func item(object, content string) string {
	first, rest, more := strings.Cut(strings.TrimSpace(clean(content)), "\n")
	entry := "- " + inline(first)
	if object != "" {
		entry = "- " + inline(object) + ": " + inline(first)
	}
	if more {
		entry += "\n" + text.Indent(markdown.Block(rest))
	}
	return entry
}

func inline(s string) string { return markdown.Text(oneLine(s)) }
func cell(s string) string   { return markdown.Cell(oneLine(s)) }

func tableHead(names ...string) []string {
	return []string{tableRow(names...), strings.Repeat("|---", len(names)) + "|"}
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |" }
