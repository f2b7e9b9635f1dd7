package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// A wave of more clusters than this has rows only for those that need a look.
const wholeWave = 30

// Fleet is one table of a fleet's waves and clusters, with its questions or its outcome.
func Fleet(s spec.FleetStatus, now time.Time) string {
	lines := slices.Concat([]line{{text: fleetHeading(s, now)}}, table("", fleetRows(s, now)))
	if s.Phase.Final() {
		return plain(slices.Concat(lines, fleetDecisions(s), fleetOutcome(s, false))...)
	}
	if what := fleetWaiting(s); what != "" {
		lines = append(lines, paragraph(iconWarning, "", "  ", what)...)
	}
	return plain(slices.Concat(lines, fleetDecisions(s))...) + FleetQuestions(s.Questions, now)
}

// FleetQuestions has the commands that answer each at the fleet.
func FleetQuestions(all []spec.FleetQuestion, now time.Time) string {
	return plain(slices.Concat(each(all, func(q spec.FleetQuestion) []line {
		if q.Cluster == "" {
			return questionFrom("wave "+q.Step, q.Question, now)
		}
		return questionFrom("step "+q.Step+" of "+q.Cluster, q.Question, now)
	})...)...)
}

func fleetHeading(s spec.FleetStatus, now time.Time) string {
	return strings.TrimSuffix(fmt.Sprintf("%s%s: %s, %s", spec.FleetPrefix, s.Fleet, s.Phase, elapsed(s.StartedAt, cmp.Or(s.EndedAt, now))), ", ")
}

func fleetWaiting(s spec.FleetStatus) string {
	switch {
	case s.WaveAsks() && !s.Paused: // the question says it all
		return ""
	case s.Phase == spec.PhaseCleaningUp:
		return cmp.Or(s.Waiting, cleaningUp)
	case s.Paused && s.Phase != spec.PhaseWaiting:
		return cmp.Or(s.Waiting, "pausing once the work in hand is done")
	}
	return s.Waiting
}

func fleetRows(s spec.FleetStatus, now time.Time) [][]string {
	rows := [][]string{{"WAVE", "CLUSTER", "STATE", "VERSION", "TIME", "NOW"}}
	for _, wave := range s.Waves {
		rows = append(rows, []string{wave.Name, "", waveState(wave), "", elapsed(wave.StartedAt, cmp.Or(wave.EndedAt, now)), waveNow(wave, now)})
		for _, c := range wave.Clusters {
			if len(wave.Clusters) <= wholeWave || c.Skipped || (c.State != spec.ClusterPending && c.State != spec.ClusterSucceeded) {
				rows = append(rows, []string{"", c.Name, wording.ClusterState(c.State), clusterVersions(c), elapsed(c.StartedAt, cmp.Or(c.EndedAt, now)), cut(clusterNow(c), 120)})
			}
		}
	}
	return rows
}

func waveState(wave spec.WaveStatus) string {
	if wave.Soaking {
		return "soaking"
	}
	return string(wave.State)
}

func waveNow(wave spec.WaveStatus, now time.Time) string {
	soak := wave.Soak + timeLeft(spec.StepStatus{State: wave.State, ExpectedEnd: wave.ExpectedEnd}, now)
	if len(wave.Clusters) > wholeWave {
		return strings.TrimSuffix(wording.Tally(wave.Clusters)+"; "+soak, "; ")
	}
	return soak
}

func clusterVersions(c spec.ClusterStatus) string {
	return strings.TrimPrefix(heading("", c.From, c.To), ": ")
}

func clusterNow(c spec.ClusterStatus) string {
	switch {
	case c.Message != "":
		return joinLines(c.Message)
	case c.Earlier:
		return "by an earlier run"
	case c.Skipped:
		return "with skipped work"
	}
	return ""
}

func fleetDecided(d spec.FleetDecision) string {
	return strings.TrimPrefix(d.Cluster+": ", ": ") + decided(d.Decision)
}

func fleetDecisions(s spec.FleetStatus) []line {
	return each(s.Decisions, func(d spec.FleetDecision) line { return line{iconDecision, clock(d.At) + " " + fleetDecided(d)} })
}

// fleetOutcome shows the blockers of the first check in place of the message, which only repeats them.
func fleetOutcome(s spec.FleetStatus, settled bool) []line {
	run := s.AsRun()
	var lines, unexplained []line
	for _, f := range s.Findings {
		lines = append(lines, findingLines(iconFailed, []spec.Finding{f.Finding})...)
		in := strings.Join(f.Clusters, ", ")
		if f.MoreClusters > 0 {
			in += fmt.Sprintf(" and %d more", f.MoreClusters)
		}
		lines = append(lines, line{text: "    in " + in})
	}
	if len(s.Findings) > 0 && s.Phase == spec.PhaseRefused {
		run.Message = text.Count(len(s.Findings), "blocker") + "."
		for _, wave := range s.Waves {
			for _, c := range wave.Clusters {
				// One that has no version was not checked, so it has no findings.
				if c.State == spec.ClusterRefused && c.From == "" && len(unexplained) < wholeWave {
					unexplained = append(unexplained, paragraph(iconFailed, "", "  ", wording.ClusterCause(wave.Name, c))...)
				}
			}
		}
	}
	return slices.Concat(lines, unexplained, outcome(run, settled))
}
