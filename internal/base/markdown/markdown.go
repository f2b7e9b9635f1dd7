// Package markdown puts other people's text into Markdown so that it stays text.
package markdown

import (
	"regexp"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
)

// plain is text in which no renderer finds markup, a link, an emoji or a list.
var plain = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9 ,;/()'%+=→-]|[.:]( |$)|[.:][0-9])*$`)

var (
	listItem  = regexp.MustCompile(`^\d+[.)]( |$)`)
	backticks = regexp.MustCompile("`+")
)

// Text returns s on one line: as it is if it is plain, and as code otherwise.
func Text(s string) string {
	s = text.OneLine(s)
	if s == "" || (plain.MatchString(s) && !listItem.MatchString(s) && !strings.Contains(strings.ToLower(s), "www.")) {
		return s
	}
	return Code(s)
}

// Cell is Text for a table, where a bar ends the cell even in code.
func Cell(s string) string {
	// No spelling of a backslash before a bar is safe in every renderer.
	return strings.ReplaceAll(Text(strings.ReplaceAll(s, `\|`, `\ |`)), "|", `\|`)
}

// Code returns s as code on one line.
func Code(s string) string {
	s = text.OneLine(s)
	fence := fenceFor(s, 1)
	if len(fence) > 1 || s == "" {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Block returns s as a block of code, which must start a line.
func Block(s string) string {
	fence := fenceFor(s, 3)
	return fence + "\n" + strings.TrimRight(s, "\n") + "\n" + fence
}

func fenceFor(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Temporal refuses a summary of over 400 bytes.
const maxSummaryPart = 100

// FleetSummary is a fleet's line in the Web UI.
func FleetSummary(name string, clusters int) string {
	return "Upgrade fleet " + Text(name) + ", of " + text.Count(clusters, "cluster")
}

// UpgradeSummary heads a run's page in the Web UI.
func UpgradeSummary(cluster, version string) string {
	s := "Upgrade " + Text(text.Clip(cluster, maxSummaryPart))
	if version != "" {
		s += " to " + Text(text.Clip(version, maxSummaryPart/2))
	}
	return s
}
