package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// maxGroup is how many findings with one ID are shown.
const maxGroup = 5

func split(all []spec.Finding) (blockers, warnings []spec.Finding) {
	for _, f := range all {
		if f.Severity == spec.SeverityBlocker {
			blockers = append(blockers, f)
		} else {
			warnings = append(warnings, f)
		}
	}
	return blockers, warnings
}

// tally is such as "1 blocker, 2 warnings", or nothing.
func tally(all []spec.Finding) string {
	blockers, warnings := split(all)
	var parts []string
	if len(blockers) > 0 {
		parts = append(parts, text.Count(len(blockers), "blocker"))
	}
	if len(warnings) > 0 {
		parts = append(parts, text.Count(len(warnings), "warning"))
	}
	return strings.Join(parts, ", ")
}

// findings groups findings by ID. A remedy that neighbours share is given once, after the last of them.
func findings(m mark, all []spec.Finding) []line {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b spec.Finding) int {
		return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(a.Line, b.Line), strings.Compare(a.Object, b.Object))
	})
	var lines []line
	for len(all) > 0 {
		size := 1
		for size < len(all) && all[size].ID == all[0].ID {
			size++
		}
		lines = append(lines, line{m, all[0].ID})
		shown := all[:min(size, maxGroup)]
		if all[0].Line > 0 { // each needs an edit of its own
			shown = all[:size]
		}
		for i, f := range shown {
			prefix := "  "
			if f.Line > 0 {
				prefix += fmt.Sprintf("line %d: ", f.Line)
			}
			if f.Object != "" {
				prefix += f.Object + ": "
			}
			lines = append(lines, paragraph(mark{}, prefix, "    ", f.Message)...)
			if f.Remedy != "" && (i+1 == len(shown) || shown[i+1].Remedy != f.Remedy) {
				lines = append(lines, paragraph(mark{}, "    → ", "      ", f.Remedy)...)
			}
		}
		if size > len(shown) {
			lines = append(lines, andMore("  ", size-len(shown)))
		}
		all = all[size:]
	}
	return lines
}

// warned remembers the warnings that a view has printed.
type warned map[spec.Finding]bool

func (seen warned) fresh(all []spec.Finding) []line {
	_, warnings := split(all)
	warnings = slices.DeleteFunc(warnings, func(f spec.Finding) bool { return seen[f] })
	for _, f := range warnings {
		seen[f] = true
	}
	return findings(markWarning, warnings)
}
