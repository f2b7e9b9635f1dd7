package session

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// flags are those that another command needs to find the same runs.
func (s Settings) flags(local bool) (flags string) {
	if !local {
		return s.profileFlag()
	}
	if s.Local {
		flags += " --local"
	}
	if dir, err := filepath.Abs(s.StateDir); err == nil && dir != DefaultStateDir() {
		flags += " --state-dir " + text.Shell(dir)
	}
	return flags
}

func (s Settings) profileFlag() string {
	if s.Profile == "" {
		return ""
	}
	return " --profile " + text.Shell(s.Profile)
}

// Command is a refit command for the cluster that works from another terminal.
func (s *Session) Command(verb, cluster string) string {
	return "refit " + verb + " " + text.Shell(cluster) + s.settings.flags(s.IsLocal())
}

// UICommand serves the Web UI from another terminal.
func (s *Session) UICommand() string { return "refit ui" + s.settings.flags(s.IsLocal()) }

// Advise gives the commands that a message suggests the flags that this session was given.
func (s *Session) Advise(cluster, message string) string {
	command := regexp.MustCompile(`(?m)refit (resume|status|cancel|repair|logs) ` + regexp.QuoteMeta(text.Shell(cluster)) + `( --(run|node) \S+)*$`)
	return command.ReplaceAllStringFunc(message, func(found string) string { return found + s.settings.flags(s.IsLocal()) })
}

// Tailor is Advise for a status: the workflow can't know how it is reached.
func (s *Session) Tailor(status spec.Status) spec.Status {
	if s.answering[status.Cluster] && status.Phase != spec.PhaseWaiting && !status.Phase.Final() {
		status.Waiting = "waiting for a worker. " + repeatRun
	}
	status.Waiting, status.Message = s.Advise(status.Cluster, status.Waiting), s.Advise(status.Cluster, status.Message)
	status.Findings = slices.Concat(status.Findings, s.StartedIn.Differences(status.Source))
	if status.Question == nil {
		return status
	}
	temporalFlags := s.settings.profileFlag()
	if s.IsLocal() {
		temporalFlags = " --address " + s.Address + " --config-file " + text.Shell(s.cliConfig)
	}
	question := *status.Question
	question.Choices = slices.Clone(question.Choices)
	for i := range question.Choices {
		question.Choices[i].Command += s.settings.flags(s.IsLocal())
		question.Choices[i].TemporalCommand += temporalFlags
	}
	status.Question = &question
	return status
}

// These tell a person what to do next, with commands that reach the same runs.

// repeatRun is how a local run gets a worker again.
const repeatRun = "To carry on, repeat the refit run command."

// GoesOn is for a run that this command has stopped following.
func (s *Session) GoesOn(cluster string) string {
	goesOn := "The upgrade goes on."
	if s.IsLocal() {
		goesOn = "The upgrade goes on for as long as another refit run follows it."
	}
	return fmt.Sprintf("%s\nWatch it with: %s\nOr end it with: %s", goesOn, s.Command("status", cluster), s.Command("cancel", cluster))
}

// Waits is for a run that this command leaves while it waits.
func (s *Session) Waits(cluster string) string {
	held := "with the cluster locked and no node held."
	if strings.HasPrefix(cluster, spec.FleetPrefix) {
		held = "with no node held."
	}
	if s.IsLocal() {
		return "The run waits in the state folder, " + held + "\n" +
			"Once it may go on, repeat this command. Or end it with: " + s.Command("cancel", cluster)
	}
	return "The run waits, " + held + " To follow it again, repeat this command."
}

// StillOpen is for a local run that a repair leaves alone.
func (s *Session) StillOpen(run starter.Run) string {
	return fmt.Sprintf("%s (run %s) is still open. To resume it, repeat refit run. To end it and clean up, run: %s",
		run.WorkflowID, run.RunID, s.Command("cancel", run.Cluster))
}

// NotRunning is the error of a command that needs an open run.
func (s *Session) NotRunning(cluster string) error {
	return fmt.Errorf("no upgrade is running on %s. See how the last one ended with: %s", cluster, s.Command("status", cluster))
}

// Taken is for a verb that the run has accepted. It is "" if there is nothing to do.
func (s *Session) Taken(cluster string, verb spec.Verb, unattended bool) string {
	switch {
	case unattended && verb == spec.VerbReject:
		return "Nothing works on this run now. To clean up and unlock the cluster, run: " + s.Command("cancel", cluster)
	case unattended:
		return "Nothing works on this run now. " + repeatRun
	case verb == spec.VerbPause:
		return "Work in hand is finished first. See when it is at rest with: " + s.Command("status", cluster)
	}
	return ""
}

// Queued is for a verb that no worker has heard yet. Only an answer has a question.
func (s *Session) Queued(cluster string, verb spec.Verb, question string) string {
	message := fmt.Sprintf("No worker answers, so the %s is queued. It takes effect when a worker is back", verb)
	if question != "" {
		message += fmt.Sprintf(", if question %s is open then", text.Shell(question))
	}
	if s.IsLocal() {
		return message + ".\n" + repeatRun
	}
	if strings.HasPrefix(cluster, spec.FleetPrefix) {
		return message + ".\nAny refit worker serves fleets."
	}
	return message + ".\nStart one with: refit worker --cluster " + text.Shell(cluster)
}
