package view

import (
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	nothingHeld = "Nothing is held. "
	carriesOn   = "Finished steps stay as they are, and running the same file again carries on."
)

// outcome says how a run ended. A terminated workflow can't clean up itself,
// so only a caller that waited for that may say that the run is settled.
func outcome(s spec.Status, settled bool) []line {
	m, title, closing := iconFailed, string(s.Phase), ""
	switch s.Phase {
	case spec.PhaseSucceeded:
		m, title = iconDone, "Done"
		if took := elapsed(s.StartedAt, s.EndedAt); took != "" {
			title += " in " + took
		}
		if len(s.Skipped) > 0 {
			m, title, closing = iconWarning, title+", with skipped work", "Running the same file again takes up what was skipped."
		}
	case spec.PhaseRefused:
		title, closing = "Refused", "Nothing was changed."
	case spec.PhaseFailed:
		title, closing = "Failed", nothingHeld+carriesOn
	case spec.PhaseCancelled:
		title, closing = "Cancelled", nothingHeld+carriesOn
	case spec.PhaseTerminated:
		title, closing = "Terminated", carriesOn
		if settled {
			closing = nothingHeld + carriesOn
		}
	case spec.PhaseNeedsPerson:
		title, closing = "Stopped", "A person is needed: see to the above before running the file again."
	}

	var lines []line
	switch blockers := withSeverity(spec.SeverityBlocker, s.Findings); {
	case s.Phase == spec.PhaseRefused && len(blockers) > 0:
		// The message only repeats them.
		lines = append(findingLines(iconFailed, blockers), line{m, title + ": " + text.Count(total(blockers), "blocker") + "."})
	case s.Message != "":
		lines = paragraph(m, title+": ", "  ", s.Message)
	default:
		lines = []line{{m, title + "."}}
	}
	lines = append(lines, noteLines(s)...)
	if closing != "" {
		lines = append(lines, line{text: "  " + closing})
	}
	return lines
}

// noteLines lists what a run saved, skipped, undid and noted.
func noteLines(s spec.Status) []line {
	return slices.Concat(snapshotLines(s), bullets("skipped: ", s.Skipped), bullets("undone: ", s.Undone), bullets("", s.Notes))
}

func bullets(label string, all []string) []line {
	var lines []line
	for _, note := range all {
		lines = append(lines, paragraph(icon{}, "  - "+label, "    ", note)...)
	}
	return lines
}
