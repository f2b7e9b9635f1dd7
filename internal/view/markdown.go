package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	// GitHub takes 65,536 characters in a comment. The rest is for the last line, and for what a pipeline adds.
	maxComment = 64_000
	// No one text may crowd the others out.
	maxCommentText = 4 << 10
)

// PlanMarkdown is a plan for a comment on a pull request. What doesn't fit is left out from the end.
func PlanMarkdown(p spec.Plan) string {
	short := func(s string) string { return inline(text.Clip(s, maxCommentText)) }
	verdict := planVerdict(p)
	blocks := []string{
		"## " + heading(short(cmp.Or(p.Cluster, "refit plan")), short(p.From), short(p.To)),
		fmt.Sprintf("**%s %s**", verdict.icon.symbol, verdict.text),
	}
	if source := p.Source.String(); source != "" {
		blocks = append(blocks, "From "+short(source)+".")
	}
	if warden := wardenLine(p.Warden); warden != "" {
		blocks = append(blocks, warden)
	}
	for _, s := range sections(p.Findings) {
		blocks = append(blocks, "### "+s.title)
		blocks = append(blocks, each(groups(s.findings), groupBlock)...)
	}
	if len(p.Steps) > 0 {
		blocks = append(blocks, "### Steps")
	}
	if route := routeLines(p.Hops); len(route) > 0 {
		blocks = append(blocks, markdown.Block(strings.TrimSpace(strings.Join(route, "\n"))))
	}
	for i, step := range p.Steps {
		blocks = append(blocks, fmt.Sprintf("**%d. %s**: %s", i+1, short(step.Name), short(step.Summary)))
		if details := stepDetails(step); len(details) > 0 {
			blocks = append(blocks, markdown.Block(strings.Join(each(details, func(s string) string { return text.Clip(oneLine(s), maxCommentText) }), "\n")))
		}
	}
	var out strings.Builder
	for _, block := range blocks {
		if out.Len()+len(block) > maxComment {
			out.WriteString("The rest doesn't fit in a comment. `refit plan --output json` has it all.\n")
			break
		}
		out.WriteString(block + "\n\n")
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

func groupBlock(g group) string {
	var items []string
	for i, f := range g.shown {
		items = append(items, item(text.Clip(whereFound(f), maxCommentText), text.Clip(f.Message, maxCommentText)))
		if g.hasRemedy(i) {
			items = append(items, text.Indent(item("Remedy", text.Clip(f.Remedy, maxCommentText))))
		}
	}
	if g.more > 0 {
		items = append(items, fmt.Sprintf("- and %d more", g.more))
	}
	return "**" + markdown.Code(oneLine(g.id)) + "**" + g.note + "\n\n" + strings.Join(items, "\n")
}

// ReportMarkdown is the account of a run for a page such as a CI job's summary.
func ReportMarkdown(r spec.Report) string {
	m, result := reportVerdict(r)
	blocks := []string{
		"## " + heading(inline(r.Cluster), inline(r.From), inline(r.To)),
		fmt.Sprintf("**%s %s.** %s.", m.symbol, result, startedAs(r, func(s string) string { return markdown.Code(oneLine(s)) })),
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
	section("Undone", each(r.Undone, func(s string) string { return item("", s) }))
	section("Remaining", each(r.Remaining, func(rest spec.Remainder) string { return item(rest.Object, rest.Text) }))
	if len(r.Snapshots) > 0 {
		section("Snapshots", []string{strings.Join(each(r.Snapshots, snapshotMarkdown), "\n\n")})
	}
	if len(r.Decisions) > 0 {
		section("Decisions", append(tableHead("When", "Step", "Decision", "By", "Reason"), each(r.Decisions, func(d spec.Decision) string {
			return tableRow(clock(d.At), cell(d.Step), cell(verbPast(d.Verb)), cell(d.By), cell(d.Reason))
		})...))
	}
	if len(r.Waivers) > 0 {
		section("Waivers", each(r.Waivers, func(f spec.Finding) string { return item("", waiver(f)) }))
	}
	section("Time", append(tableHead("Step", "Took", "Spent on", "Slowest"), each(r.Time, func(t spec.StepTime) string {
		return tableRow(cell(t.Step), took(t.Seconds), spans(t.Spans, cell), spans(t.Slowest, cell))
	})...))
	if len(r.Notes) > 0 {
		section("Notes", each(r.Notes, func(s string) string { return item("", s) }))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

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
