package view

import (
	"fmt"
	"strings"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// snapshotLines says where each of a run's snapshots is. A run that has gone wrong gives the
// way back at once.
func snapshotLines(s spec.Status) (lines []line) {
	report := "refit report " + text.Shell(s.Cluster)
	if s.RunID != "" {
		report += " --run " + text.Shell(s.RunID)
	}
	for _, saved := range s.Snapshots() {
		if s.Phase.Final() && s.Phase != spec.PhaseSucceeded {
			lines = append(lines, snapshotReport(saved)...)
			continue
		}
		lines = append(lines, bullets("", []string{savedAs(saved) + "\n" + measured(saved) + "\nTo see how to restore it: " + report})...)
	}
	return lines
}

// snapshotReport never wraps or shortens a command, so that it can be pasted.
func snapshotReport(saved spec.SavedSnapshot) []line {
	lines := bullets("", []string{strings.Join([]string{savedAs(saved), measured(saved), verifiedAs(saved), "To restore it:"}, "\n")})
	for i, step := range saved.Restore {
		lines = append(lines, line{text: fmt.Sprintf("    %d. %s", i+1, oneLine(step.Text))})
		for command := range strings.Lines(pasteable(step)) {
			lines = append(lines, line{text: "         " + strings.TrimSuffix(command, "\n")})
		}
	}
	return lines
}

func snapshotMarkdown(saved spec.SavedSnapshot) string {
	blocks := []string{
		fmt.Sprintf("**%s**: %s on %s", inline(saved.Step), markdown.Code(clean(saved.Path)), inline(saved.Place())),
		item("", measured(saved)) + "\n" + item("", verifiedAs(saved)), "To restore it:",
	}
	for i, step := range saved.Restore {
		blocks = append(blocks, fmt.Sprintf("**%d.** %s", i+1, inline(step.Text)))
		if len(step.Commands) > 0 {
			blocks = append(blocks, markdown.Block(pasteable(step)))
		}
	}
	return strings.Join(blocks, "\n\n")
}

func savedAs(s spec.SavedSnapshot) string { return s.Step + ": " + s.Path + " on " + s.Place() }

func measured(s spec.SavedSnapshot) string {
	return fmt.Sprintf("%s (%d bytes), SHA-256 %s", text.Bytes(s.Bytes), s.Bytes, s.SHA256)
}

func verifiedAs(s spec.SavedSnapshot) string {
	return "Taken at " + s.Version + ". Verified: " + s.Verified + "."
}

// pasteable stops at the first command that fails.
func pasteable(step spec.RestoreStep) string { return clean(strings.Join(step.Commands, " &&\n")) }
