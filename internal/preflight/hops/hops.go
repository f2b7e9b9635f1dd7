// Package hops turns an eachMinor step into ordinary steps, for the cluster as it is, and keeps the
// record from which a later run goes on.
package hops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/managed"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// These keep a mistyped version, or a long list of steps, from making a run that its history can't hold.
const (
	maxHops  = 15
	maxSteps = 200
)

// Cluster is what the hops are worked out from.
type Cluster struct {
	// Servers has the answering one first.
	Servers []roll.Server
	Nodes   []corev1.Node
	// Record is zero if no run has made a hop.
	Record contract.HopRecord
}

// Layout is an upgrade with its hops in place of its eachMinor step. With blockers it must not be run.
type Layout struct {
	Upgrade  spec.Upgrade
	Hops     []contract.Hop
	Blockers []spec.Finding
}

// layout is the state of one call of LayOut.
type layout struct {
	Layout
	cluster Cluster
	// each is the eachMinor step, and later has the steps after it. The text of both has its versions open.
	each  spec.Step
	later []spec.Step
	// from is the control plane's minor, and target the version of the last hop.
	from   int
	target string
	// kubelets has each node's minor, as the steps so far leave it.
	kubelets map[string]int
}

// LayOut is for an upgrade that has an eachMinor step.
func LayOut(u spec.Upgrade, c Cluster) Layout {
	at := u.EachMinorAt()
	l := &layout{Layout: Layout{Upgrade: u}, cluster: c, each: u.Steps[at], later: u.Steps[at+1:]}
	l.from, l.target, l.kubelets = roll.Oldest(c.Servers).Minor(), u.Target(l.each), KubeletMinors(c.Nodes)
	if cause, remedy := l.whyImpossible(); cause != "" {
		l.Upgrade = u.WithWrittenHops()
		l.block(spec.FindingHopsImpossible, cause, remedy)
		return l.Layout
	}

	l.Upgrade.Steps = nil
	for _, step := range u.Steps[:at] {
		l.add(step)
	}
	for minor := l.firstMinor(); minor <= minorOf(l.target); minor++ {
		catchUp := l.catchUp(minor)
		l.addHop(minor, catchUp)
	}
	for _, step := range l.later {
		l.add(step.WithVersion(u.Target(step)))
	}
	if count := len(l.Upgrade.Steps); count > maxSteps {
		l.block(spec.FindingHopsImpossible, fmt.Sprintf("Its hops come to %d steps, and the limit is %d.", count, maxSteps), "Go to a nearer version first.")
	}
	return l.Layout
}

func (l *layout) whyImpossible() (cause, remedy string) {
	switch controlPlane := roll.Oldest(l.cluster.Servers); {
	case l.from == 0:
		return fmt.Sprintf("The control plane reports %q, which is not a Kubernetes version.", controlPlane.Version), "Write each hop as steps with a version of their own."
	case !strings.HasPrefix(l.target, "v1.") || minorOf(l.target)-l.from > maxHops:
		return fmt.Sprintf("From %s to %s is more than %d hops.", controlPlane, l.target, maxHops), "Check the version, or go to a nearer one first."
	}
	return "", ""
}

// firstMinor is the cluster's own if the target is in it, or if an earlier run has left that hop unfinished.
func (l *layout) firstMinor() int {
	record := l.cluster.Record
	if l.from == minorOf(l.target) || (minorOf(record.Version) == l.from && !record.Finished) {
		return l.from
	}
	return l.from + 1
}

// versionAt is the version to which these steps go in a minor.
func (l *layout) versionAt(minor int, steps []spec.Step) string {
	if minor == minorOf(l.target) {
		return l.target
	}
	bare, controlPlane, written := fmt.Sprintf("v1.%d", minor), roll.Oldest(l.cluster.Servers).Version, ""
	if i := slices.IndexFunc(l.each.EachMinor.Via, func(patch string) bool { return minorOf(patch) == minor }); i >= 0 {
		written = l.each.EachMinor.Via[i]
	}
	// A step at a patch that the control plane has passed would be skipped, or would take it back.
	if minor == l.from && (written == "" || version.IsPast(controlPlane, written)) {
		if slices.ContainsFunc(steps, func(step spec.Step) bool { return lacksRelease(step, bare) != "" }) {
			return controlPlane
		}
		return bare
	}
	return cmp.Or(written, bare)
}

// addInHop adds a step at the version of a hop, and returns its name there.
func (l *layout) addInHop(step spec.Step, hop string) string {
	if what := lacksRelease(step, hop); what != "" {
		_, suffix, _ := strings.Cut(l.target, "+")
		example := strings.TrimSuffix(fmt.Sprintf("v1.%d.PATCH+%s", minorOf(hop), suffix), "+")
		l.block(spec.FindingHopNeedsRelease, fmt.Sprintf("Step %s would go to %s, and %s needs the whole name of a release.", step.Name, hop, what),
			fmt.Sprintf("List a release of 1.%d in eachMinor.via, as %s.", minorOf(hop), example))
	}
	step = step.InHop(hop)
	l.add(step)
	return step.Name
}

func (l *layout) add(step spec.Step) {
	l.Upgrade.Steps = append(l.Upgrade.Steps, step)
	for _, name := range l.selectedBy(step) {
		l.kubelets[name] = max(l.kubelets[name], minorOf(l.Upgrade.Target(step)))
	}
}

// selectedBy names the kubelets that a step rolls.
func (l *layout) selectedBy(step spec.Step) (names []string) {
	if step.Nodes == nil {
		return nil
	}
	selected, _ := roll.Select(roll.SelectionOf(step.Nodes, "", ""), l.cluster.Nodes) // decoding has checked the selector
	for i := range selected {
		if name := selected[i].Name; l.kubelets[name] > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (l *layout) block(id spec.FindingID, cause, remedy string) {
	if f := id.About("step "+l.each.Name, cause, remedy); !slices.Contains(l.Blockers, f) {
		l.Blockers = append(l.Blockers, f)
	}
}

// lacksRelease words the step's action if it could not tell what to install for that version.
func lacksRelease(step spec.Step, hop string) (what string) {
	if step.Nodes == nil {
		return ""
	}
	switch upgrade := step.Nodes.Upgrade; {
	case !upgrade.Preset().CanInstall(hop):
		return "the preset " + string(upgrade.Preset())
	case upgrade.SystemUpgrade != nil && upgrade.SystemUpgrade.TakesVersionAsTag() && strings.Count(hop, ".") < 2:
		return "the tag of its image"
	}
	return ""
}

// KubeletMinors leaves out virtual nodes, removed ones, and those whose version can't be read.
func KubeletMinors(nodes []corev1.Node) map[string]int {
	minors := map[string]int{}
	for i := range nodes {
		if minor := minorOf(nodes[i].Status.NodeInfo.KubeletVersion); minor > 0 && !roll.Removed(&nodes[i]) && !managed.IsVirtual(&nodes[i]) {
			minors[nodes[i].Name] = minor
		}
	}
	return minors
}

// minorOf is 34 for v1.34.3, and 0 for what can't be read.
func minorOf(kubernetes string) int {
	v, _ := version.Parse(kubernetes)
	return v.MinorNumber()
}
