package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/markdown"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

const (
	// Temporal allows 400 bytes in a summary and 20,000 in details.
	maxSummary = 150
	maxDetails = 19_000
	maxQuote   = 4 << 10
	maxListed  = 10
)

// summaryOf is Markdown, as the Web UI takes it.
func summaryOf(about string) string { return markdown.Text(text.Clip(about, maxSummary)) }

// showDetails keeps the Web UI's details up to date. It needs the workflow's first
// context, since the SDK keeps details with the options that later ones copy.
func showDetails(ctx workflow.Context, details func() string) {
	patient, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(patient, func(patient workflow.Context) {
		for {
			shown := details()
			workflow.SetCurrentDetails(ctx, shown)
			_ = workflow.Await(patient, func() bool { return details() != shown })
		}
	})
}

// page is Markdown in blocks. One that doesn't fit is left out whole: half a
// block of code would turn the text in it into markup.
type page struct{ strings.Builder }

func (p *page) add(format string, args ...any) {
	if block := fmt.Sprintf(format, args...); p.Len()+len(block)+2 <= maxDetails {
		p.WriteString(block + "\n\n")
	}
}

func (p *page) quote(s string) {
	if s != "" {
		p.add("%s", markdown.Block(text.Clip(s, maxQuote)))
	}
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	for _, item := range text.Cap(items, maxListed) {
		title += "\n- " + markdown.Text(text.Clip(item, maxQuote/8))
	}
	p.add("%s", title)
}

var phaseWords = map[spec.Phase]string{
	spec.PhasePreflight: "checking the cluster", spec.PhaseRunning: "running", spec.PhaseWaiting: "waiting",
	spec.PhaseCleaningUp: "cleaning up", spec.PhaseSucceeded: "done", spec.PhaseFailed: "failed, and nothing is held",
	spec.PhaseCancelled: "cancelled, and nothing is held", spec.PhaseRefused: "refused, and nothing was changed",
	spec.PhaseNeedsPerson: "stopped, and a person is needed",
}

// runDetails has what needs a person first.
func runDetails(s spec.Status) string {
	var p page
	state := phaseWords[s.Phase]
	if s.Paused && s.Phase != spec.PhaseWaiting {
		state += ", and will pause before the next step or node"
	}
	versions := s.From
	if s.To != "" && s.To != s.From {
		versions = strings.TrimSpace(s.From + " → " + s.To)
	}
	p.add("**%s: %s**", strings.TrimSpace(markdown.Text(s.Cluster)+" "+markdown.Text(versions)), state)
	p.quote(s.Message)
	if s.Question != nil {
		p.question(*s.Question)
	} else if s.Waiting != "" {
		p.add("%s", markdown.Text(s.Waiting))
	}
	for _, step := range s.Steps {
		p.work(step)
	}
	p.steps(s.Steps)
	if source := s.Source.String(); source != "" {
		p.add("From %s", markdown.Text(source))
	}
	var decisions, warnings []string
	for _, d := range s.Decisions[max(0, len(s.Decisions)-maxListed):] {
		decisions = append(decisions, strings.TrimSpace(clock(d.At)+": "+strings.TrimSpace(d.Step+" "+describe(d))))
	}
	for _, f := range s.Findings {
		if f.Severity == spec.SeverityWarning {
			warnings = append(warnings, f.Object+": "+f.Message)
		}
	}
	p.list("**Skipped**", s.Skipped)
	p.list("**Undone**", s.Undone)
	p.list("**Decisions**", decisions)
	p.list("**Notes**", s.Notes)
	p.list("**Warnings**", warnings)
	return p.String()
}

func (p *page) question(q spec.Question) {
	deadline := ""
	if !q.Deadline.IsZero() {
		deadline = " (until " + clock(q.Deadline) + ")"
	}
	p.add("**Question %s, from step %s**%s", q.ID, q.Step, deadline)
	p.quote(q.Text)
	for _, c := range q.Choices {
		p.add("**%s**: %s", c.Verb, markdown.Text(c.Effect))
		p.quote(c.Command + "\n" + c.TemporalCommand)
	}
}

func (p *page) work(step spec.StepStatus) {
	for _, w := range step.Active[:min(len(step.Active), maxListed)] {
		title := markdown.Text(strings.TrimSpace(w.Object + " " + w.Doing))
		if !w.Deadline.IsZero() {
			title += "; gives up at " + clock(w.Deadline)
		}
		if title != "" || w.Waiting != "" {
			p.add("**%s** %s", step.Name, title)
			p.quote(w.Waiting)
		}
	}
}

func (p *page) steps(steps []spec.StepStatus) {
	if len(steps) == 0 {
		return
	}
	table := "| Step | State | Summary |\n|---|---|---|"
	for _, step := range steps {
		table += fmt.Sprintf("\n| %s | %s | %s |", step.Name, step.State, markdown.Cell(text.Clip(step.Summary, maxSummary)))
	}
	p.add("%s", table)
}

func stepDetails(step spec.StepStatus) string {
	var p page
	p.add("**%s** %s", step.Name, markdown.Text(step.Summary))
	var objects []string
	for _, w := range step.Active {
		if w.Object != "" {
			objects = append(objects, w.Object)
		}
	}
	p.list("Working on:", objects)
	return p.String()
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
