package workflows

import (
	"fmt"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// fleetDetails has what needs a person first. Clusters that are pending or done are only counted.
func fleetDetails(s spec.FleetStatus) string {
	var p page
	state := phaseWords[s.Phase]
	switch {
	case s.Phase == spec.PhasePreflight:
		state = "checking every cluster"
	case s.Paused && s.Phase != spec.PhaseWaiting:
		state += ", and will pause once the work in hand is done"
	}
	p.add("### Fleet %s: %s", inline(s.Fleet), state)
	if s.Message != "" {
		p.add("**Cause**%s", quote(s.Message))
	}
	for _, q := range s.Questions[:min(len(s.Questions), 3)] {
		asker := "wave " + q.Step
		if q.Cluster != "" {
			asker = fmt.Sprintf("step %s of %s", q.Step, inline(q.Cluster))
		}
		p.question(q.Question, asker)
	}
	if !s.WaveAsks() && s.Waiting != "" {
		p.add("%s", inline(s.Waiting))
	}
	for i := range s.Waves {
		p.wave(&s.Waves[i])
	}
	var decisions []string
	for _, d := range s.Decisions[max(0, len(s.Decisions)-maxListed):] {
		decisions = append(decisions, clock(d.At)+": "+text.OneLine(strings.Join([]string{d.Cluster, d.Step, describeDecision(d.Decision)}, " ")))
	}
	p.list("**Decisions**", decisions)
	return p.String()
}

func (p *page) wave(wave *spec.WaveStatus) {
	var clusters []string
	for i := range wave.Clusters {
		c := &wave.Clusters[i]
		if c.State == spec.ClusterPending || c.State == spec.ClusterSucceeded || len(clusters) == maxListed {
			continue
		}
		now := text.OneLine(text.Clip(c.Message, maxSummary))
		clusters = append(clusters, strings.TrimSuffix(fmt.Sprintf("%s, %s: %s", c.Name, wording.ClusterState(c.State), now), ": "))
	}
	title := fmt.Sprintf("%s **Wave %s** %s: %s", stateIcons[wave.State], wave.Name, wave.State, wording.Tally(wave.Clusters))
	if wave.Soak != "" {
		title += "; " + inline(wave.Soak)
	}
	if !wave.ExpectedEnd.IsZero() {
		title += "; should end at about " + clock(wave.ExpectedEnd)
	}
	if len(clusters) == 0 {
		p.add("%s", title)
	}
	p.list(title, clusters)
}
