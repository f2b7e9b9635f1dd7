package view

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"sort"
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
	// A step with more lines is folded.
	maxOpenLines = 25
)

// PlanMarkdown is a plan for a comment on a pull request.
func PlanMarkdown(p spec.Plan) string { return planMarkdownWithin(p, maxComment) }

// planMarkdownWithin gives its bytes to the verdict, the blockers and the deletions, then to the other findings
// and the steps, and last to the diffs. A line that says what was left out comes on top of those.
func planMarkdownWithin(p spec.Plan, room int) string {
	c := &comment{room: room}
	verdict := planVerdict(p)
	c.add("## "+heading(shortInline(cmp.Or(p.Cluster, "refit plan")), shortInline(p.From), shortInline(p.To)), fmt.Sprintf("**%s %s**", verdict.icon.symbol, verdict.text))
	if source := p.Source.String(); source != "" {
		c.add("From " + shortInline(source) + ".")
	}
	if warden := wardenLine(p.Warden); warden != "" {
		c.add(warden)
	}
	blockers, others := split(p.Findings, func(f spec.Finding) bool { return f.Severity == spec.SeverityBlocker })
	deletions := deletionLines(p)
	c.sparing(min(sizeOf(deletions), c.room/2), func() { c.addFindings(blockers) })
	if len(deletions) > 0 {
		c.addLines("### Deletions\n\n", "", deletions, "", c.room)
	}
	c.sparing(c.room/2, func() { c.addFindings(others) })
	diffs := releaseDiffs(p)
	c.sparing(min(c.room/4, len(diffs)*maxCommentText), func() { c.addSteps(p) })
	c.addDiffs(diffs)
	return c.text()
}

// deletionLines is what the steps would delete or replace, each with its step or release.
func deletionLines(p spec.Plan) (lines []string) {
	for _, step := range p.Steps {
		if step.Terraform != nil {
			lines = append(lines, each(destructive(*step.Terraform), func(c spec.ResourceChange) string { return step.Name + ": " + resourceLine(c) })...)
		}
		for _, r := range step.Releases {
			if r.Objects != nil {
				lines = append(lines, each(crdsFirst(r.Objects.Removed), func(o spec.ObjectName) string { return r.Namespace + "/" + r.Name + ": " + removalLine(o) })...)
			}
		}
	}
	return lines
}

func shortInline(s string) string { return inline(text.Clip(s, maxCommentText)) }

// comment takes blocks of Markdown while it has room. It never has half of one.
type comment struct {
	blocks []string
	room   int
	// cut is true once something was left out.
	cut bool
}

// add takes all of the blocks, or none.
func (c *comment) add(blocks ...string) bool {
	joined := strings.Join(blocks, "\n\n")
	if len(joined)+2 > c.room {
		c.cut = true
		return false
	}
	c.blocks, c.room = append(c.blocks, joined), c.room-len(joined)-2
	return true
}

// text ends with a line that says whether something was left out.
func (c *comment) text() string {
	if c.cut {
		c.blocks = append(c.blocks, "The rest doesn't fit in a comment. `refit plan --output json` has it all.")
	}
	return strings.Join(c.blocks, "\n\n") + "\n"
}

// sparing keeps some room from what fill adds.
func (c *comment) sparing(spared int, fill func()) {
	c.room -= spared
	fill()
	c.room += spared
}

func (c *comment) addFindings(all []spec.Finding) {
	for _, s := range sections(all) {
		c.add("### " + s.title)
		c.addGroups(s.findings)
	}
}

func (c *comment) addGroups(findings []spec.Finding) {
	for _, g := range groups(findings) {
		// One that is too long still gets its name in.
		if !c.add(groupBlock(g)) {
			c.add(fmt.Sprintf("**%s**%s: %d not shown", markdown.Code(oneLine(g.id)), g.note, len(g.shown)+g.more))
		}
	}
}

func (c *comment) addSteps(p spec.Plan) {
	if len(p.Steps) > 0 {
		c.add("### Steps")
	}
	if route := routeLines(p.Hops); len(route) > 0 {
		c.add(markdown.Block(strings.TrimSpace(strings.Join(route, "\n"))))
	}
	titles, details := make([]string, len(p.Steps)), each(p.Steps, stepDetails)
	for i, step := range p.Steps {
		titles[i] = fmt.Sprintf("**%d. %s**: %s", i+1, shortInline(step.Name), shortInline(step.Summary))
	}
	c.addDetails(titles, details)
}

// addDetails puts each step's lines under its title.
func (c *comment) addDetails(titles []string, details [][]string) {
	share := fairShare(each(details, sizeOf), c.room-sizeOf(titles))
	for i, lines := range details {
		switch {
		case !c.add(titles[i]):
			return
		case len(lines) > maxOpenLines:
			c.addLines(foldStart(text.Count(len(lines), "line")), "", lines, foldEnd, share)
		case len(lines) > 0:
			c.addLines("", "", lines, "", share)
		}
	}
}

func (c *comment) addDiffs(diffs []releaseDiff) {
	if len(diffs) == 0 || !c.add("### Diff") {
		return
	}
	share := fairShare(each(diffs, func(d releaseDiff) int { return sizeOf(d.lines) + len(d.title) }), c.room)
	for _, d := range diffs {
		// In code, a name is no mention and no link.
		c.addLines(foldStart("<code>"+html.EscapeString(text.Clip(oneLine(d.title), maxCommentText))+"</code>"), "diff", d.lines, foldEnd, share)
	}
}

const foldEnd = "\n\n</details>"

func foldStart(summary string) string { return "<details><summary>" + summary + "</summary>\n\n" }

// addLines adds a block of code with as many of the lines as fit in a share of the room, and counts the others.
func (c *comment) addLines(before, language string, lines []string, after string, share int) {
	lines = each(lines, func(s string) string { return text.Clip(oneLine(s), maxCommentText) })
	block := func(n int) string {
		code := markdown.Block(strings.Join(text.Cap(lines, n), "\n"))
		return before + strings.Replace(code, "\n", language+"\n", 1) + after
	}
	fits := len(lines)
	if room := min(share, c.room) - 2; len(block(fits)) > room {
		fits, c.cut = sort.Search(len(lines), func(n int) bool { return len(block(n)) > room })-1, true
	}
	if fits >= 0 {
		c.add(block(fits))
	}
}

// sizeOf is about what the lines take in a block, with its fences and its fold.
func sizeOf(lines []string) (size int) {
	const frame = 200
	for _, s := range lines {
		size += len(s) + 2
	}
	return size + frame*min(len(lines), 1)
}

// fairShare is the most that any one may take, so that the small get all that they need, and the large the same.
func fairShare(sizes []int, room int) int {
	limit, left := room, len(sizes)
	for _, size := range slices.Sorted(slices.Values(sizes)) {
		if limit = room / left; size > limit {
			break
		}
		room, left = room-size, left-1
	}
	return limit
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
