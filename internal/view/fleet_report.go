package view

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/spec"
)

// asReport has what a fleet's report has in common with a cluster's.
func asReport(r spec.FleetReport, now time.Time) spec.Report {
	report := r.AsRun().Report(now)
	report.StartedBy, report.Cancelled, report.Terminated = r.StartedBy, r.Cancelled, r.Terminated
	return report
}

// FleetReport has the fleet's own account, and then that of each cluster's run.
func FleetReport(r spec.FleetReport, now time.Time) string {
	own := asReport(r, now)
	m, result := reportVerdict(own)
	lines := []line{{text: own.Cluster}, {m, result}, {text: "  " + startedAs(own, oneLine)}}
	lines = append(lines, each(people(own, oneLine), func(s string) line { return line{text: "  " + s} })...)
	section := func(title string, body []line) {
		if len(body) > 0 {
			lines = append(append(lines, line{}, line{text: title}), body...)
		}
	}
	if r.Message != "" {
		section("Cause", paragraph(icon{}, "  ", "  ", r.Message))
	}
	section("Waves", table("  ", fleetRows(r.FleetStatus, now)))
	section("Decisions", fleetDecisions(r.FleetStatus))
	return strings.Join(slices.Concat([]string{plain(lines...)}, each(r.Reports, Report)), "\n")
}

// FleetReportMarkdown is FleetReport with each cluster's part folded.
func FleetReportMarkdown(r spec.FleetReport, now time.Time) string {
	own := asReport(r, now)
	m, result := reportVerdict(own)
	blocks := []string{
		"## " + inline(own.Cluster),
		fmt.Sprintf("**%s %s.** %s.", m.symbol, result, startedAs(own, func(s string) string { return markdown.Code(oneLine(s)) })),
	}
	blocks = append(blocks, each(people(own, inline), func(who string) string { return who + "." })...)
	if r.Message != "" {
		blocks = append(blocks, "### Cause", markdown.Block(clean(r.Message)))
	}
	rows := each(fleetRows(r.FleetStatus, now)[1:], func(row []string) string { return tableRow(each(row, cell)...) })
	blocks = append(blocks, "### Waves", strings.Join(append(tableHead("Wave", "Cluster", "State", "Version", "Time", "Notes"), rows...), "\n"))
	if len(r.Decisions) > 0 {
		blocks = append(blocks, "### Decisions", strings.Join(each(r.Decisions, func(d spec.FleetDecision) string { return item("", clock(d.At)+" "+fleetDecided(d)) }), "\n"))
	}
	for _, report := range r.Reports {
		blocks = append(blocks, foldStart(html.EscapeString(oneLine(report.Cluster)))+ReportMarkdown(report)+"\n</details>")
	}
	return strings.Join(blocks, "\n\n") + "\n"
}
