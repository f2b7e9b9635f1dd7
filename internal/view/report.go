package view

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/refit-project/refit/spec"
)

// maxSpans keeps a row readable. They come longest first, and JSON has all.
const maxSpans = 4

// onlyUndone stands for the changes of a run that put all of them back.
const onlyUndone = "only what is listed as undone"

// Report is the account of a run.
func Report(r spec.Report) string {
	m, result := reportVerdict(r)
	lines := []line{{text: heading(r.Cluster, r.From, r.To)}, {m, result}, {text: "  " + startedAs(r, func(s string) string { return s })}}
	lines = append(lines, each(people(r, oneLine), func(s string) line { return line{text: "  " + s} })...)
	lines = append(lines, sourceLines(r.Source)...)
	section := func(title string, body []line) {
		if len(body) == 0 {
			body = []line{{text: "  nothing"}}
		}
		lines = append(append(lines, line{}, line{text: title}), body...)
	}
	changed := each(r.Changed, func(c spec.Change) string { return c.Step + ": " + c.Text })
	remaining := each(r.Remaining, func(rest spec.Remainder) string { return strings.TrimPrefix(rest.Object+": ", ": ") + rest.Text })
	if len(changed) == 0 && len(r.Undone) > 0 {
		changed = []string{onlyUndone}
	}
	if showsVersions(r) {
		section("Versions", bullets("", versionLines(r.Versions)))
	}
	section("Changed", bullets("", changed))
	section("Undone", bullets("", r.Undone))
	section("Skipped", bullets("", r.Skipped))
	section("Deleted", bullets("", r.Deleted))
	section("Left in place", bullets("", r.Left))
	section("Remaining", bullets("", remaining))
	if len(r.Snapshots) > 0 {
		section("Snapshots", slices.Concat(each(r.Snapshots, snapshotReport)...))
	}
	if len(r.Decisions) > 0 {
		section("Decisions", slices.Concat(each(r.Decisions, decisionLines)...))
	}
	if len(r.Waivers) > 0 {
		section("Waivers", bullets("", each(r.Waivers, waiver)))
	}
	var rows [][]string
	for _, t := range r.Time {
		rows = append(rows, []string{t.Step, period(t), took(t.Seconds), spans(t.Spans, oneLine)})
		if len(t.Slowest) > 1 {
			rows = append(rows, []string{"", "", "", "slowest: " + spans(t.Slowest, oneLine)})
		}
	}
	section("Time", table("  ", rows))
	if notes := otherNotes(r); len(notes) > 0 {
		section("Notes", bullets("", notes))
	}
	return plain(lines...)
}

// people says who started and who stopped the run, as far as Temporal knows.
func people(r spec.Report, quote func(string) string) (lines []string) {
	if r.StartedBy != "" {
		lines = append(lines, "Started by "+quote(r.StartedBy))
	}
	stopped := func(how string, stop *spec.Stop) {
		if stop == nil {
			return
		}
		how += " " + clock(stop.At)
		if stop.By != "" {
			how += " by " + quote(stop.By)
		}
		if stop.Reason != "" {
			how += ": " + quote(stop.Reason)
		}
		lines = append(lines, how)
	}
	stopped("Cancelled", r.Cancelled)
	stopped("Terminated", r.Terminated)
	return lines
}

func decisionLines(d spec.Decision) []line {
	lines := table("  ", [][]string{{clock(d.At), decided(d)}})
	if d.Asked != "" {
		lines = append(lines, line{text: "    " + askedAs(d)})
		lines = append(lines, paragraph(icon{}, "    │ ", "    │ ", d.Asked)...)
	}
	return lines
}

func askedAs(d spec.Decision) string {
	return "Question " + d.Question + ", asked " + clock(d.AskedAt) + ":"
}

// period gives the date again only if it has changed.
func period(t spec.StepTime) string {
	start, end := clock(t.StartedAt), clock(t.EndedAt)
	if t.EndedAt.IsZero() {
		return start + " → now"
	}
	day, _, _ := strings.Cut(start, "T")
	return start + " → " + strings.TrimPrefix(end, day+"T")
}

// otherNotes leaves out those that have a section of their own.
func otherNotes(r spec.Report) []string {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return slices.Contains(r.Deleted, note) || slices.Contains(r.Left, note) })
}

func waiver(f spec.Finding) string {
	said := string(f.ID) + ", " + f.Object + ": " + f.Message
	if f.More > 0 {
		said += " (and " + strconv.Itoa(f.More) + " more)"
	}
	return said
}

// reportVerdict has no text but refit's own.
func reportVerdict(r spec.Report) (icon, string) {
	after := " after " + took(r.Seconds)
	switch r.Phase {
	case spec.PhaseSucceeded:
		if len(r.Remaining) > 0 {
			return iconWarning, "Done in " + took(r.Seconds) + ", with skipped work"
		}
		return iconDone, "Done in " + took(r.Seconds)
	case spec.PhaseFailed:
		return iconFailed, "Failed" + after
	case spec.PhaseCancelled:
		return iconFailed, "Cancelled" + after
	case spec.PhaseTerminated:
		return iconFailed, "Terminated" + after
	case spec.PhaseRefused:
		return iconFailed, "Refused before any change"
	case spec.PhaseNeedsPerson:
		return iconFailed, "Stopped" + after + ", and a person is needed"
	case spec.PhaseWaiting:
		return iconQuestion, "Waiting" + after
	default:
		return iconRunning, "Still running" + after
	}
}

func startedAs(r spec.Report, quote func(string) string) string {
	return "Started " + clock(r.StartedAt) + " as workflow " + quote(r.WorkflowID) + ", run " + quote(r.RunID)
}

func spans(all []spec.Span, quote func(string) string) string {
	parts := each(all, func(span spec.Span) string { return quote(span.Name) + " " + took(span.Seconds) })
	return strings.Join(parts[:min(len(parts), maxSpans)], ", ")
}

// took gives tenths only where a whole second would say too little.
func took(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return strconv.FormatFloat(seconds, 'f', 1, 64) + "s"
	}
	return d.Round(time.Second).String()
}
