package view

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// FleetLog shows a fleet as one timestamped line for each change, and its table at the end.
type FleetLog struct {
	w io.Writer
	// said has the last line about each subject.
	said      map[string]line
	decisions []spec.FleetDecision
	asked     []string
}

// NewFleetLog returns a log that has shown nothing yet.
func NewFleetLog(w io.Writer) *FleetLog { return &FleetLog{w: w, said: map[string]line{}} }

var clusterIcons = map[spec.ClusterState]icon{
	spec.ClusterRunning: iconRunning, spec.ClusterWaiting: iconWarning, spec.ClusterSucceeded: iconDone, spec.ClusterRefused: iconFailed,
	spec.ClusterFailed: iconFailed, spec.ClusterCancelled: iconFailed, spec.ClusterNeedsPerson: iconFailed, spec.ClusterUnwell: iconFailed,
}

// Show writes what is new in s.
func (v *FleetLog) Show(s spec.FleetStatus, now time.Time) {
	var out strings.Builder
	say := func(subject string, l line) {
		if v.said[subject] != l && l.text != "" {
			out.WriteString(clock(now) + " " + plain(l))
		}
		v.said[subject] = l
	}
	for _, d := range s.Decisions {
		if !slices.ContainsFunc(v.decisions, func(shown spec.FleetDecision) bool { return shown.Verb == d.Verb && shown.At.Equal(d.At) }) {
			out.WriteString(clock(now) + " " + plain(line{iconDecision, fleetDecided(d)}))
		}
	}
	v.decisions = s.Decisions
	if s.Phase == spec.PhasePreflight {
		say("checks", line{iconRunning, "checking every cluster"})
	}
	for _, wave := range s.Waves {
		waveLine := line{stateIcon(wave.State), strings.TrimSuffix("wave "+wave.Name+": "+wave.Soak, ": ")}
		if wave.State == spec.StepRunning && !wave.Soaking {
			say("wave "+wave.Name, waveLine)
		}
		for _, c := range wave.Clusters {
			isBetweenSteps := c.State == spec.ClusterRunning && (c.RunID == "" || c.Message == "")
			var inSoak line
			if c.State == spec.ClusterSucceeded && c.Message != "" {
				inSoak, c.Message = line{iconWarning, c.Name + ": " + clusterNow(c)}, ""
			}
			if c.State != spec.ClusterPending && !isBetweenSteps {
				say("cluster "+c.Name, line{clusterIcons[c.State], c.Name + ": " + clusterNews(c)})
			}
			say("soak of "+c.Name, inSoak)
		}
		if !wave.ExpectedEnd.IsZero() {
			waveLine.text += ", until " + clock(wave.ExpectedEnd)
		}
		if wave.State != spec.StepPending {
			say("wave "+wave.Name, waveLine)
		}
	}
	say("waiting", line{iconWarning, joinLines(fleetWaiting(s))})
	for _, q := range s.Questions {
		if !slices.Contains(v.asked, q.ID) {
			v.asked = append(v.asked, q.ID)
			out.WriteString(FleetQuestions([]spec.FleetQuestion{q}, now))
		}
	}
	if s.Phase.Final() {
		out.WriteString(plain(slices.Concat(table("", fleetRows(s, now)), fleetOutcome(s, true))...))
	}
	if out.Len() > 0 {
		_, _ = io.WriteString(v.w, out.String())
	}
}

// clusterNews leaves a cause to the outcome, which has it whole.
func clusterNews(c spec.ClusterStatus) string {
	switch {
	case c.State == spec.ClusterRunning || c.State == spec.ClusterWaiting:
		return strings.TrimSuffix(clusterNow(c), ".")
	case c.State == spec.ClusterSucceeded && clusterNow(c) != "":
		return "succeeded, " + clusterNow(c)
	}
	return strings.TrimSuffix(wording.ClusterState(c.State)+": "+cut(clusterNow(c), 200), ": ")
}
