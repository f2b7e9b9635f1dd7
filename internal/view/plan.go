package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// Plan says what would block a run, what it would do, and the verdict.
func Plan(p spec.Plan) string {
	lines := append([]line{{text: heading(p.Cluster, p.From, p.To)}}, sourceLines(p.Source)...)
	if len(p.Findings) > 0 {
		lines = slices.Concat(lines, []line{{}}, sectionLines(p.Findings), []line{{}})
	}
	nameColumns := widest(p.Steps, func(step spec.PlannedStep) string { return step.Name })
	for _, route := range routeLines(p.Hops) {
		lines = append(lines, line{text: route})
	}
	for _, step := range p.Steps {
		lines = append(lines, paragraph(iconPending, pad(step.Name, nameColumns+2), pad("", nameColumns+4), step.Summary)...)
		for _, detail := range stepDetails(step) {
			lines = append(lines, line{text: "    " + detail})
		}
	}
	for _, d := range releaseDiffs(p) {
		lines = append(lines, line{}, line{text: d.title})
		lines = append(lines, each(d.lines, func(s string) line { return line{text: s} })...)
	}
	lines = append(lines, line{})
	if warden := wardenLine(p.Warden); warden != "" {
		lines = append(lines, line{text: warden})
	}
	return plain(append(lines, planVerdict(p))...)
}

// routeLines says which hops a run would make, and with which steps.
func routeLines(hops []spec.Hop) (lines []string) {
	for i, hop := range hops {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("Hop %d of %d, to %s: %s", i+1, len(hops), hop.Version, strings.Join(hop.Steps, ", ")), ": "))
		if len(hop.RollsFirst) > 0 {
			lines = append(lines, "  First, so that no kubelet falls too far behind: "+strings.Join(hop.RollsFirst, ", "))
		}
		if len(hop.Done) > 0 {
			lines = append(lines, "  Done by an earlier run: "+strings.Join(hop.Done, ", "))
		}
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	return lines
}

func wardenLine(w spec.PlannedWarden) string {
	switch w.State {
	case spec.WardenWatching:
		return fmt.Sprintf("A warden is watching. It steps in if the run shows no life for %s.", w.After)
	case spec.WardenAbsent:
		return "No warden is watching. If refit's machine is lost, a node stays cordoned. See: refit warden --help"
	case spec.WardenUnknown:
		return "Whether a warden is watching is unknown, since the Lease refit-warden can't be read."
	}
	return ""
}

func planVerdict(p spec.Plan) line {
	counts := tally(p.Findings)
	switch {
	case len(p.Blockers()) > 0:
		return line{iconFailed, "A run would be refused: " + counts + "."}
	case slices.ContainsFunc(p.Findings, func(f spec.Finding) bool { return f.NotChecked }):
		return line{iconQuestion, "No blocker was found, but not everything could be checked: " + counts + "."}
	case counts != "":
		return line{iconDone, "Nothing blocks this upgrade: " + counts + "."}
	}
	return line{iconDone, "Nothing blocks this upgrade."}
}

// How much of a step is shown. JSON has it all.
const (
	maxResources = 40
	maxNodes     = 30
	maxPods      = 3
	maxPaths     = 5
)

// stepDetails says what a step would do.
func stepDetails(step spec.PlannedStep) (lines []string) {
	if step.After != "" {
		lines = append(lines, "Shown as of today. It may differ after step "+step.After+".")
	}
	if step.Terraform != nil {
		lines = append(lines, resourceLines(*step.Terraform)...)
	}
	lines = append(lines, batchLines(step.Batches)...)
	for _, r := range step.Releases {
		lines = append(lines, releaseLines(r)...)
	}
	return lines
}

var guardSays = map[spec.Verdict]string{
	spec.VerdictPasses:  "The guard passes this plan.",
	spec.VerdictAsks:    "The run would ask before it applies this plan.",
	spec.VerdictRefused: "The guard refuses this plan.",
}

// resourceLines has the worst first. The cap hides nothing destructive.
func resourceLines(t spec.PlannedTerraform) []string {
	if len(t.Changes) == 0 {
		return nil
	}
	rank := func(c spec.ResourceChange) int {
		return slices.Index([]bool{c.Verdict == spec.VerdictRefused, c.Destructive, true}, true)
	}
	changes := slices.SortedStableFunc(slices.Values(t.Changes), func(a, b spec.ResourceChange) int { return rank(a) - rank(b) })
	return append(text.Cap(each(changes, resourceLine), max(maxResources, len(destructive(t)))), guardSays[t.Verdict])
}

func destructive(t spec.PlannedTerraform) []spec.ResourceChange {
	return slices.DeleteFunc(slices.Clone(t.Changes), func(c spec.ResourceChange) bool { return !c.Destructive })
}

func resourceLine(c spec.ResourceChange) string {
	verb := strings.Join(c.Actions, "+")
	if verb == "delete+create" || verb == "create+delete" {
		verb = "replace"
	}
	s := pad(verb, len("replace")) + " " + c.Address
	if c.Deposed != "" {
		s += " (deposed object " + c.Deposed + ")"
	}
	if len(c.Updated) > 0 {
		s += ": " + text.List(c.Updated, maxPaths)
	}
	if len(c.ForcedBy) > 0 {
		s += ": forced by " + text.List(c.ForcedBy, maxPaths)
	}
	switch {
	case !c.Destructive:
	case c.Verdict == spec.VerdictPasses:
		s += " (allowed)"
	case c.Verdict == spec.VerdictAsks:
		s += " (needs approval)"
	default:
		s += " (refused)"
	}
	return s
}

var batchNames = map[spec.BatchKind]string{
	spec.BatchControlPlane: "control plane", spec.BatchCanary: "canary", spec.BatchWorkers: "workers", spec.BatchManaged: "provider's roll",
}

// batchLines has a line for each node. The first of a batch has its number and kind.
func batchLines(batches []spec.NodeBatch) (lines []string) {
	var labels, nodes []string
	labelColumns, hiddenNodes, hiddenPods, slides := 0, 0, 0, false
	for i, batch := range batches {
		label := strings.TrimSuffix(fmt.Sprintf("%d. %s, %s", i+1, batchNames[batch.Kind], batch.Group), ", ")
		slides = slides || (batch.Kind == spec.BatchWorkers && len(batch.Nodes) > 1)
		for _, node := range batch.Nodes {
			if len(nodes) == maxNodes {
				hiddenNodes, hiddenPods = hiddenNodes+1, hiddenPods+len(node.Pods)
				continue
			}
			labels, nodes = append(labels, label), append(nodes, node.Name+" "+moves(node.Pods))
			labelColumns, label = max(labelColumns, columns(oneLine(label))), ""
		}
	}
	for i := range nodes {
		lines = append(lines, pad(labels[i], labelColumns+2)+nodes[i])
	}
	if hiddenNodes > 0 {
		more := "and " + text.Count(hiddenNodes, "more node")
		if hiddenPods > 0 {
			more += " with " + text.Count(hiddenPods, "pod")
		}
		lines = append(lines, fmt.Sprintf("%s, up to batch %d", more, len(batches)))
	}
	if slides {
		lines = append(lines, "Within a group, the next worker starts as soon as one is done, so batches overlap.")
	}
	return lines
}

func moves(pods []string) string {
	switch {
	case pods == nil:
		return "(its pods were not checked)"
	case len(pods) == 0:
		return "moves no pod"
	}
	return "moves " + text.List(pods, maxPods)
}

func chartVersion(v spec.ChartVersion) string {
	switch {
	case v == spec.ChartVersion{}:
		return "?"
	case v.AppVersion == "":
		return v.Chart + " " + v.Version
	}
	return fmt.Sprintf("%s %s (app %s)", v.Chart, v.Version, v.AppVersion)
}
