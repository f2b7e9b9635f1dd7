// Package text words lists, counts and output for operators: sorted and capped,
// so that the same state always prints the same bytes.
package text

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// List joins the first limit items in order, and counts the rest.
func List(items []string, limit int) string {
	sorted := slices.Sorted(slices.Values(items))
	if len(sorted) <= limit {
		return strings.Join(sorted, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(sorted[:limit], ", "), len(sorted)-limit)
}

// Cap keeps the first limit lines as they are, and counts the rest.
func Cap(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(slices.Clone(lines[:limit]), fmt.Sprintf("and %d more", len(lines)-limit))
}

// Lines puts the first limit items in order, one to a line, and counts the rest.
func Lines(items []string, limit int) string {
	return strings.Join(Cap(slices.Sorted(slices.Values(items)), limit), "\n")
}

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Indent sets every line in by two spaces.
func Indent(s string) string {
	return "  " + strings.ReplaceAll(s, "\n", "\n  ")
}

// Duration writes d as a person would: 15m, not 15m0s.
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Clip keeps the start and the end of a text that is longer than limit bytes.
func Clip(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit/2] + " … " + s[len(s)-limit/2:]
	}
	return strings.ToValidUTF8(s, "?")
}

// Tail keeps the end of a program's output, within both limits. Secrets must be
// hidden first: half of one would no longer be recognised.
func Tail(s string, maxBytes, maxLines int) string {
	lines := strings.Split(strings.ToValidUTF8(s[max(0, len(s)-maxBytes):], "?"), "\n")
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}

// Bytes is a size as people read it: "2.5 MiB".
func Bytes(n int64) string {
	size, unit := float64(n), "B"
	for _, next := range []string{"KiB", "MiB", "GiB"} {
		if size >= 1024 {
			size, unit = size/1024, next
		}
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + unit
}

// OneLine trims s, and turns each run of white space into one space.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

var shellSafe = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+$`)

// Shell quotes s as one word of a POSIX shell, if it needs that.
func Shell(s string) string {
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Printable escapes a text that would break its line or steer a terminal.
func Printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
