package workflows

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	// Temporal allows 400 bytes in a summary and 20,000 in details.
	maxSummary = 150
	maxDetails = 19_000
)

// summaryOf is Markdown, as the Web UI takes it.
func summaryOf(about string) string { return inline(text.Clip(about, maxSummary)) }

// showDetails keeps the Web UI's details up to date. It needs the workflow's first
// context, since the SDK keeps details with the options that later ones copy.
func showDetails(ctx workflow.Context, details func() string) {
	workflow.Go(uncancellable(ctx), func(patient workflow.Context) {
		for {
			shown := details()
			workflow.SetCurrentDetails(ctx, shown)
			_ = workflow.Await(patient, func() bool { return details() != shown })
		}
	})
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
	p.add("### %s: %s", strings.TrimSpace(inline(s.Cluster)+" "+inline(versions)), state)
	if s.Message != "" {
		p.add("**Cause**%s", quote(s.Message))
	}
	if s.Question != nil {
		p.question(*s.Question, "step "+s.Question.Step)
	} else if s.Waiting != "" {
		p.add("%s", inline(s.Waiting))
	}
	for _, step := range s.Steps {
		p.work(step)
	}
	p.steps(s.Steps)
	if source := s.Source.String(); source != "" {
		p.add("From %s", inline(source))
	}
	var decisions, warnings []string
	for _, d := range s.Decisions[max(0, len(s.Decisions)-maxListed):] {
		decisions = append(decisions, strings.TrimSpace(clock(d.At)+": "+strings.TrimSpace(d.Step+" "+describeDecision(d))))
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
	p.list("**Warnings at the start**", warnings)
	return p.String()
}

func (p *page) question(q spec.Question, asker string) {
	deadline := ""
	if !q.Deadline.IsZero() {
		deadline = " (until " + clock(q.Deadline) + ")"
	}
	p.add("**Question %s, from %s**%s%s", q.ID, asker, deadline, quote(q.Text))
	for _, c := range q.Choices {
		p.add("To **%s** (%s), run either:%s", c.Verb, inline(c.Effect), quote(c.Command+"\n"+c.TemporalCommand))
	}
}

func (p *page) work(step spec.StepStatus) {
	for _, w := range step.Active[:min(len(step.Active), maxListed)] {
		title := inline(strings.TrimSpace(w.Object + " " + w.Doing))
		if !w.Deadline.IsZero() {
			title += "; gives up at " + clock(w.Deadline)
		}
		if title != "" || w.Waiting != "" {
			p.add("**Now, in step %s:** %s%s", step.Name, title, quote(w.Waiting))
		}
	}
}

var stateIcons = map[spec.StepState]string{
	spec.StepPending: "○", spec.StepRunning: "▸", spec.StepDone: "✓", spec.StepSkipped: "↷", spec.StepFailed: "✗", spec.StepCancelled: "✗",
}

// steps are lines, since the Web UI runs a table's columns together.
func (p *page) steps(steps []spec.StepStatus) {
	if len(steps) == 0 {
		return
	}
	lines := "**Steps**"
	for _, step := range steps {
		lines += fmt.Sprintf("\n%s **%s** %s", stateIcons[step.State], step.Name, step.State)
		if step.Summary != "" {
			lines += ": " + stepSummary(step)
		}
	}
	p.add("%s", lines)
}

// The Web UI would set 1/3 as a fraction.
var share = regexp.MustCompile(`^(\d+)/(\d+) `)

func stepSummary(step spec.StepStatus) string {
	summary := inline(text.Clip(share.ReplaceAllString(step.Summary, "$1 of $2 "), maxSummary))
	// The page is written only when the run changes, so a time left would go stale.
	if !step.ExpectedEnd.IsZero() {
		summary += "; should end at about " + clock(step.ExpectedEnd)
	}
	return summary
}

func nodeDetails(name string) string {
	var p page
	p.add("**Node %s** is cordoned, drained, upgraded, validated and released, in that order.", inline(name))
	p.add("Timeline shows how far it has come, and Pending Activities what it is waiting for.")
	return p.String()
}

func stepDetails(step spec.StepStatus) string {
	var p page
	p.add("**%s** %s", step.Name, stepSummary(step))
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

const (
	maxQuote  = 4 << 10
	maxListed = 10
)

// page is Markdown for the Web UI, whose renderer is not CommonMark's. A block that
// doesn't fit is left out whole: half a block of code would turn the text in it into markup.
type page struct{ strings.Builder }

func (p *page) add(format string, args ...any) {
	if block := fmt.Sprintf(format, args...); p.Len()+len(block)+2 <= maxDetails {
		p.WriteString(block + "\n\n")
	}
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	for _, item := range text.Cap(items, maxListed) {
		title += "\n• " + inline(text.Clip(item, maxQuote/8))
	}
	p.add("%s", title)
}

// Outside code, the Web UI turns these into dashes, fractions and symbols.
var typeset = regexp.MustCompile(`--|\d/\d|(?i)\((c|r|tm)\)`)

// inline is s on one line. Its backticks are parted, since the Web UI takes the
// three that would enclose two for the start of a block.
func inline(s string) string {
	for strings.Contains(s, "``") {
		s = strings.ReplaceAll(s, "``", "` `")
	}
	// Details are worded anew at each event, and most lines can be spared the slow expression.
	if (strings.Contains(s, "--") || strings.ContainsAny(s, "/(")) && typeset.MatchString(s) {
		return markdown.Code(s)
	}
	return markdown.Text(s)
}

// quote is s on the lines below. The Web UI wraps code only outside a block, and
// cuts a block's lines off at the edge, so a block is the last resort.
func quote(s string) (lines string) {
	s = text.Clip(s, maxQuote)
	if strings.Contains(s, "``") {
		return "\n\n" + markdown.Block(s)
	}
	for line := range strings.Lines(s) {
		if strings.TrimSpace(line) != "" {
			lines += "\n" + markdown.Code(line)
		}
	}
	return lines
}
