package notify

import (
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// Slack cuts a longer message in two, in the middle of a code block.
const maxQuoted = 2000

// slackMessage is what Slack's incoming webhooks take, and Mattermost's too.
type slackMessage struct {
	Text string `json:"text"`
}

// Slack reads mentions and links between angle brackets, even in code, and has no way to escape a backtick.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

func slack(n spec.Notification) slackMessage {
	subject := "The upgrade of `" + inert.Replace(n.Cluster) + "`"
	if n.To != "" {
		subject += " to " + inert.Replace(n.To)
	}
	lines := []string{text.Inert(subject) + " " + headline(n) + "."}
	quote := func(parts ...string) {
		if all := strings.TrimSpace(text.Inert(strings.Join(parts, "\n"))); all != "" {
			lines = append(lines, "```\n"+inert.Replace(text.Clip(all, maxQuoted))+"\n```")
		}
	}
	if q := n.Question; q != nil {
		quote(q.Text)
		var commands []string
		for _, c := range q.Choices {
			commands = append(commands, "# "+c.Effect, c.Command)
		}
		quote(commands...)
	}
	quote(n.Message)
	var skipped []string
	for _, object := range n.Skipped {
		skipped = append(skipped, "skipped: "+object)
	}
	quote(append(skipped, n.Undone...)...)
	if n.RunID != "" {
		lines = append(lines, footer(n))
	}
	return slackMessage{strings.Join(lines, "\n")}
}

// footer leads to the run, by a link or else by a command.
func footer(n spec.Notification) string {
	code := func(s string) string { return "`" + inert.Replace(text.Inert(s)) + "`" }
	way := code("refit report " + text.Shell(n.Cluster) + " --run " + n.RunID)
	if n.URL != "" {
		way = "<" + inert.Replace(n.URL) + "|Open the run>"
	}
	if n.ID == "" {
		return way
	}
	return way + " · event " + code(n.ID)
}

func headline(n spec.Notification) string {
	switch {
	case n.Event == spec.EventQuestion:
		return "is waiting for an answer"
	case n.Event == spec.EventStuck:
		return "is stuck, and will fail unless that clears"
	case n.Event == spec.EventFailure:
		return "has failed, and is cleaning up"
	case n.Phase == spec.PhaseSucceeded && len(n.Skipped) > 0:
		return "is done, but for what was skipped"
	}
	return map[spec.Phase]string{
		spec.PhaseSucceeded: "is done", spec.PhaseRefused: "was refused. Nothing was changed",
		spec.PhaseFailed: "has failed. Nothing is held", spec.PhaseCancelled: "was cancelled. Nothing is held",
		spec.PhaseTerminated: "has been repaired after it closed. Nothing is held", spec.PhaseNeedsPerson: "has stopped, and needs a person",
	}[n.Phase]
}
