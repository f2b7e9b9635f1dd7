package view

import (
	"fmt"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// maxFleetDiffs leaves each diff in a comment enough room to say something.
const maxFleetDiffs = 20

// FleetPlanMarkdown is a fleet's plan for a comment on a pull request. It shares its room out as PlanMarkdown does.
func FleetPlanMarkdown(p spec.FleetPlan) string {
	f, c := newPlannedFleet(p), &comment{room: maxComment}
	verdict := f.verdict()
	c.add("## "+f.heading(shortInline(p.Fleet)), fmt.Sprintf("**%s %s**", verdict.icon.symbol, verdict.text))
	c.sparing(c.room-maxCommentText, func() {
		for _, remark := range append(f.sources(), f.wardens()...) {
			c.add(shortInline(remark))
		}
	})
	if len(f.Waves) > 0 {
		c.addLines("### Waves\n\n", "", f.waveLines(), "", c.room/5)
	}
	blockers, others := split(f.findingSections(), func(s findingSection) bool { return s.findings[0].Severity == spec.SeverityBlocker })
	deletions := f.blocks(f.shared(func(p spec.Plan) []part {
		return each(deletionLines(p), func(s string) part { return part{lines: []string{s}} })
	}))
	c.sparing(min(sizeOf(deletions), c.room/2), func() { f.addFindings(c, blockers) })
	if len(deletions) > 0 {
		c.addLines("### Deletions\n\n", "", deletions, "", c.room)
	}
	c.sparing(c.room/2, func() { f.addFindings(c, others) })
	diffs := f.diffs()
	if len(diffs) > maxFleetDiffs {
		diffs, c.cut = diffs[:maxFleetDiffs], true
	}
	c.sparing(min(c.room/4, len(diffs)*maxCommentText), func() { f.addSteps(c) })
	c.addDiffs(diffs)
	return c.text()
}

func (f plannedFleet) addFindings(c *comment, all []findingSection) {
	for _, s := range all {
		for _, set := range s.sets {
			// A heading is of no use without room for what is under it.
			title := "### " + shortInline(f.title(s.title, set.clusters))
			if c.room < len(title)+minFindingRoom {
				c.cut = true
				return
			}
			c.add(title)
			c.addGroups(set.items)
		}
	}
}

const minFindingRoom = 200

func (f plannedFleet) addSteps(c *comment) {
	steps := f.steps()
	if len(steps) == 0 || !c.add("### Steps") {
		return
	}
	if route := f.route(); len(route) > 0 {
		c.addLines(foldStart("Hops, in "+text.Count(len(route), "line")), "", route, foldEnd, c.room/8)
	}
	titles := make([]string, len(steps))
	for i, step := range steps {
		titles[i] = fmt.Sprintf("**%d. %s**", i+1, shortInline(step.name))
	}
	c.addDetails(titles, each(steps, func(step fleetStep) []string { return step.lines }))
}
