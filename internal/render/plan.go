package render

import (
	"io"

	"github.com/refit-project/refit/spec"
)

// Plan prints what a run would do, what would block it, and the verdict.
func Plan(w io.Writer, p spec.Plan) error {
	lines := append([]line{{text: heading(p.Cluster, p.From, p.To)}}, sourceLines(p.Source)...)
	nameColumns := 0
	for _, step := range p.Steps {
		nameColumns = max(nameColumns, columns(oneLine(step.Name)))
	}
	for _, step := range p.Steps {
		lines = append(lines, paragraph(markPending, pad(step.Name, nameColumns+2), pad("", nameColumns+4), step.Summary)...)
	}

	blockers, warnings := split(p.Findings)
	if len(p.Findings) > 0 {
		lines = append(lines, line{})
		lines = append(lines, findings(markFailed, blockers)...)
		lines = append(lines, findings(markWarning, warnings)...)
	}
	verdict := line{markDone, "Nothing blocks this upgrade."}
	if len(blockers) > 0 {
		verdict = line{markFailed, "A run would be refused: " + tally(p.Findings) + "."}
	} else if len(warnings) > 0 {
		verdict.text = "Nothing blocks this upgrade: " + tally(p.Findings) + "."
	}
	return write(w, append(lines, line{}, verdict))
}
