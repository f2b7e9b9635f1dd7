package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// How many findings with one ID are shown. Places in the file each need an edit of their own.
const (
	maxGroup  = 5
	maxPlaces = 100
)

func withSeverity(severity spec.Severity, all []spec.Finding) []spec.Finding {
	return slices.DeleteFunc(slices.Clone(all), func(f spec.Finding) bool { return f.Severity != severity })
}

// section is the findings of one severity.
type section struct {
	title    string
	icon     icon
	findings []spec.Finding
}

// sections has the blockers first, and none that is empty.
func sections(all []spec.Finding) []section {
	return slices.DeleteFunc([]section{
		{"Blockers", iconFailed, withSeverity(spec.SeverityBlocker, all)},
		{"Warnings", iconWarning, withSeverity(spec.SeverityWarning, all)},
		{"Waived", iconSkipped, withSeverity(spec.SeverityWaived, all)},
	}, func(s section) bool { return len(s.findings) == 0 })
}

// total includes the findings that were left out of a run's history.
func total(all []spec.Finding) (n int) {
	for _, f := range all {
		n += 1 + f.More
	}
	return n
}

// tally is such as "1 blocker, 2 warnings, 1 waived", or nothing.
func tally(all []spec.Finding) string {
	blockers, warnings := withSeverity(spec.SeverityBlocker, all), withSeverity(spec.SeverityWarning, all)
	var parts []string
	if len(blockers) > 0 {
		parts = append(parts, text.Count(total(blockers), "blocker"))
	}
	if len(warnings) > 0 {
		parts = append(parts, text.Count(total(warnings), "warning"))
	}
	if waived := total(withSeverity(spec.SeverityWaived, all)); waived > 0 {
		parts = append(parts, fmt.Sprint(waived, " waived"))
	}
	return strings.Join(parts, ", ")
}

// group is the findings of one severity that share an ID.
type group struct {
	id, note string
	shown    []spec.Finding
	more     int
}

func groups(all []spec.Finding) (found []group) {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b spec.Finding) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Line-b.Line, strings.Compare(a.Object, b.Object))
	})
	for len(all) > 0 {
		size := 1
		for size < len(all) && all[size].ID == all[0].ID {
			size++
		}
		limit := maxGroup
		if all[0].Line > 0 {
			limit = maxPlaces
		}
		g := group{id: string(all[0].ID), more: total(all[:size])}
		sets := sameWords(all[:size])
		for _, set := range sets[:min(len(sets), limit)] {
			g.shown, g.more = append(g.shown, asOne(set)), g.more-len(set)
		}
		if slices.ContainsFunc(all[:size], func(f spec.Finding) bool { return f.NotChecked }) {
			g.note = " (not checked)"
		}
		if all[0].Severity == spec.SeverityWaived {
			g.note += " (waived)"
		}
		found, all = append(found, g), all[size:]
	}
	return found
}

// sameWords puts together the warnings that differ only in their object. A blocker keeps its own line, as someone must act on each.
func sameWords(all []spec.Finding) (sets [][]spec.Finding) {
	type words struct{ message, remedy string }
	places := map[words]int{}
	for _, f := range all {
		if f.Severity != spec.SeverityBlocker && f.Object != "" && f.Line == 0 {
			if i, seen := places[words{f.Message, f.Remedy}]; seen {
				sets[i] = append(sets[i], f)
				continue
			}
			places[words{f.Message, f.Remedy}] = len(sets)
		}
		sets = append(sets, []spec.Finding{f})
	}
	return sets
}

// asOne is a finding that names the objects of all in the set.
func asOne(set []spec.Finding) spec.Finding {
	one := set[0]
	if len(set) > 1 {
		one.Object = "each of " + text.List(each(set, func(f spec.Finding) string { return f.Object }), maxGroup)
	}
	return one
}

// hasRemedy gives a remedy that neighbours share once, after the last of them.
func (g group) hasRemedy(i int) bool {
	return g.shown[i].Remedy != "" && (i+1 == len(g.shown) || g.shown[i+1].Remedy != g.shown[i].Remedy)
}

func whereFound(f spec.Finding) string {
	if f.Line > 0 {
		return fmt.Sprintf("line %d: %s", f.Line, f.Object)
	}
	return f.Object
}

func findingLines(m icon, all []spec.Finding) (lines []line) {
	for _, g := range groups(all) {
		lines = append(lines, line{m, g.id + g.note})
		for i, f := range g.shown {
			prefix := "  "
			if f.Object != "" {
				prefix += whereFound(f) + ": "
			}
			lines = append(lines, paragraph(icon{}, prefix, "    ", f.Message)...)
			if g.hasRemedy(i) {
				lines = append(lines, paragraph(icon{}, "    → ", "      ", f.Remedy)...)
			}
		}
		if g.more > 0 {
			lines = append(lines, andMore("  ", g.more))
		}
	}
	return lines
}

// shownWarnings remembers the warnings and waived findings that a view has printed.
type shownWarnings map[spec.Finding]bool

func (seen shownWarnings) fresh(all []spec.Finding) []line {
	all = slices.DeleteFunc(slices.Clone(all), func(f spec.Finding) bool { return seen[f] || f.Severity == spec.SeverityBlocker })
	for _, f := range all {
		seen[f] = true
	}
	return sectionLines(all)
}

func sectionLines(all []spec.Finding) (lines []line) {
	for _, s := range sections(all) {
		lines = append(lines, findingLines(s.icon, s.findings)...)
	}
	return lines
}
