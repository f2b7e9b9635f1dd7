package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// FleetPlan says what would block a fleet, what it would do, and the verdict. What clusters have in common is said once.
func FleetPlan(p spec.FleetPlan) string {
	f := newPlannedFleet(p)
	lines := slices.Concat([]line{{text: f.heading(p.Fleet)}}, textLines("", f.sources()), []line{{}})
	for _, s := range f.findingSections() {
		for _, set := range s.sets {
			lines = append(lines, line{text: f.title(s.title, set.clusters) + ":"})
			lines = append(append(lines, findingLines(s.icon, set.items)...), line{})
		}
	}
	lines = slices.Concat(lines, textLines("", f.waveLines()), []line{{}})
	if route := f.route(); len(route) > 0 {
		lines = slices.Concat(lines, textLines("", route), []line{{}})
	}
	for _, step := range f.steps() {
		lines = slices.Concat(lines, []line{{iconPending, step.name}}, textLines("    ", step.lines))
	}
	for _, d := range f.diffs() {
		lines = slices.Concat(lines, []line{{}, {text: d.title}}, textLines("", d.lines))
	}
	return plain(slices.Concat(lines, []line{{}}, textLines("", f.wardens()), []line{f.verdict()})...)
}

func textLines(indent string, texts []string) []line {
	return each(texts, func(s string) line { return line{text: indent + s} })
}

// plannedFleet is a fleet's plan, as both views need it.
type plannedFleet struct {
	spec.FleetPlan
	plans []spec.Plan
}

func newPlannedFleet(p spec.FleetPlan) plannedFleet {
	return plannedFleet{p, slices.Concat(each(p.Waves, func(w spec.PlannedWave) []spec.Plan { return w.Clusters })...)}
}

func (f plannedFleet) heading(name string) string {
	if len(f.Waves) == 0 { // the file can't be read
		return "refit plan"
	}
	return fmt.Sprintf("%s%s: %s in %s", spec.FleetPrefix, name, text.Count(len(f.plans), "cluster"), text.Count(len(f.Waves), "wave"))
}

// verdict counts a shared finding once.
func (f plannedFleet) verdict() line {
	verdict := planVerdict(spec.Plan{Findings: each(f.Findings, func(shared spec.FleetFinding) spec.Finding { return shared.Finding })})
	if blocked, _ := split(f.plans, isBlocked); len(blocked) > 0 {
		verdict.text += fmt.Sprintf(" Blocked: %d of %s.", len(blocked), text.Count(len(f.plans), "cluster"))
	}
	return verdict
}

func isBlocked(p spec.Plan) bool { return len(p.Blockers()) > 0 }

// findingSection is the findings of one severity, by the clusters that share them.
type findingSection struct {
	section
	sets []clusterSet[spec.Finding]
}

func (f plannedFleet) findingSections() (all []findingSection) {
	for _, s := range sections(each(f.Findings, func(shared spec.FleetFinding) spec.Finding { return shared.Finding })) {
		own, _ := split(f.Findings, func(shared spec.FleetFinding) bool { return shared.Severity == s.findings[0].Severity })
		all = append(all, findingSection{s, byClusters(own, func(shared spec.FleetFinding) ([]string, []spec.Finding) {
			return shared.Clusters, []spec.Finding{shared.Finding}
		})})
	}
	return all
}

// waveLines has each wave's rules, and then its clusters by their versions and whether they are blocked.
func (f plannedFleet) waveLines() (lines []string) {
	for i, wave := range f.Waves {
		lines = append(lines, fmt.Sprintf("Wave %d, %s: %s", i+1, wave.Name, waveRules(wave)))
		type standing struct {
			from, to string
			blocked  bool
		}
		var order []standing
		names := map[standing][]string{}
		for _, p := range wave.Clusters {
			key := standing{p.From, p.To, isBlocked(p)}
			if names[key] == nil {
				order = append(order, key)
			}
			names[key] = append(names[key], p.Cluster)
		}
		for _, key := range slices.Concat(split(order, func(s standing) bool { return s.blocked })) {
			row := "  " + heading(clusterList(names[key]), key.from, key.to)
			if key.blocked {
				row += " (blocked)"
			}
			lines = append(lines, row)
		}
	}
	return lines
}

func waveRules(wave spec.PlannedWave) string {
	rules := text.Count(len(wave.Clusters), "cluster")
	if len(wave.Clusters) > 1 {
		rules += fmt.Sprintf(", %d at a time", min(wave.MaxConcurrent, len(wave.Clusters)))
	}
	if wave.Approval {
		rules = "an approval, then " + rules
	}
	if wave.Soak > 0 {
		rules += fmt.Sprint(", then a soak of ", wave.Soak)
	}
	return rules
}

func (f plannedFleet) sources() []string {
	return f.remarks(func(p spec.Plan) string {
		return strings.Join(each(sourceLines(p.Source), func(l line) string { return strings.TrimSpace(l.text) }), " ")
	})
}

func (f plannedFleet) wardens() []string {
	return f.remarks(func(p spec.Plan) string { return wardenLine(p.Warden) })
}

func (f plannedFleet) route() []string {
	return f.blocks(f.shared(func(p spec.Plan) []part {
		route := routeLines(p.Hops)
		return []part{{lines: route[:max(len(route)-1, 0)]}} // less the empty line that ends it
	}))
}

// fleetStep is what one step would do in all the clusters that have it.
type fleetStep struct {
	name  string
	lines []string
}

// The order of nodes differs in every cluster, and is what a reviewer needs least.
const maxNodeOrders = 5

func (f plannedFleet) steps() (steps []fleetStep) {
	for _, name := range stepNames(f.plans) {
		of := func(parts func(spec.PlannedStep) []part) func(spec.Plan) []part {
			return func(p spec.Plan) []part {
				if i := slices.IndexFunc(p.Steps, func(step spec.PlannedStep) bool { return step.Name == name }); i >= 0 {
					return parts(p.Steps[i])
				}
				return nil
			}
		}
		orders := f.shared(of(func(step spec.PlannedStep) []part { return []part{{lines: batchLines(step.Batches)}} }))
		shown := min(len(orders), maxNodeOrders)
		lines, left := f.blocks(append(f.shared(of(stepParts)), orders[:shown]...)), 0
		for _, order := range orders[shown:] {
			left += len(order.clusters)
		}
		if left > 0 {
			lines = append(lines, "--output json has the order of the nodes in "+text.Count(left, "more cluster")+".")
		}
		steps = append(steps, fleetStep{name, lines})
	}
	return steps
}

// stepParts are compared one by one, so that a release that differs doesn't repeat the others.
func stepParts(step spec.PlannedStep) []part {
	own := stepDetails(spec.PlannedStep{After: step.After, Terraform: step.Terraform})
	parts := []part{{lines: append(strings.Split(step.Summary, "\n"), own...)}}
	for _, r := range step.Releases {
		parts = append(parts, part{topic: "release", lines: releaseLines(r)})
	}
	return parts
}

// stepNames keeps each cluster's order. One that is further behind has more hops than the others.
func stepNames(plans []spec.Plan) (names []string) {
	for _, p := range plans {
		next := len(names)
		for _, step := range slices.Backward(p.Steps) {
			if at := slices.Index(names, step.Name); at >= 0 {
				next = at
			} else {
				names = slices.Insert(names, next, step.Name)
			}
		}
	}
	return names
}

// diffs has first those of the most clusters.
func (f plannedFleet) diffs() []releaseDiff {
	all := f.shared(func(p spec.Plan) []part {
		return each(releaseDiffs(p), func(d releaseDiff) part { return part{lines: append([]string{d.title}, d.lines...)} })
	})
	slices.SortStableFunc(all, func(a, b clusterSet[string]) int { return cmp.Compare(len(b.clusters), len(a.clusters)) })
	return each(all, func(d clusterSet[string]) releaseDiff {
		return releaseDiff{f.title(d.items[0]+",", d.clusters), d.items[1:]}
	})
}
