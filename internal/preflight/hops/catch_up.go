package hops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// catchUp adds the rolls without which the hop to a minor would leave kubelets too far behind, and names their steps.
// It waits for as long as it can, and then goes as far as it can, so that nodes are rolled as seldom as possible.
func (l *layout) catchUp(hop int) (names []string) {
	lowest := slices.Min(append(slices.Collect(maps.Values(l.kubelets)), hop))
	for minor := lowest + 1; minor < hop; minor++ {
		var due []spec.Step
		for _, steps := range [][]spec.Step{l.each.EachMinor.Steps, l.later} {
			due = append(due, l.catchUpAmong(steps, minor, hop)...)
		}
		at := l.versionAt(minor, due)
		for _, step := range due {
			l.checkVarsLast(step, at)
			names = append(names, l.addInHop(step, at))
		}
	}
	return names
}

// catchUpAmong returns those of the steps that must run for a minor before the hop, in their order.
func (l *layout) catchUpAmong(steps []spec.Step, minor, hop int) (due []spec.Step) {
	needsSetUp := false
	for _, step := range slices.Backward(steps) {
		switch {
		case step.Version != "":
		case isRoll(step) && l.mustRoll(step, minor, hop):
			due, needsSetUp = append(due, step), needsSetUp || takesVersionFromElsewhere(step.Nodes)
		case step.Approval != nil && len(due) > 0: // it guards the roll, whenever that comes
			due = append(due, step)
		case needsSetUp && (step.Terraform != nil || step.Run != nil) && step.HasOpenVersion():
			due = append(due, step)
		}
	}
	slices.Reverse(due)
	return due
}

func (l *layout) mustRoll(step spec.Step, minor, hop int) bool {
	return slices.ContainsFunc(l.selectedBy(step.WithVersion(l.target)), func(node string) bool {
		kubelet := l.kubelets[node]
		if !step.Nodes.Upgrade.MaySkipMinors() {
			return kubelet < minor
		}
		return minor == hop-1 && hop-kubelet > l.allowedLag(kubelet)
	})
}

// allowedLag knows that GKE is stricter than Kubernetes.
func (l *layout) allowedLag(kubelet int) int {
	if strings.Contains(l.cluster.Servers[0].Version, "-gke.") {
		return 2
	}
	return roll.AllowedLag(kubelet)
}

// takesVersionFromElsewhere is true if an earlier step sets the version of the nodes' pool or template.
func takesVersionFromElsewhere(n *spec.Nodes) bool {
	if n.Upgrade.Managed != nil {
		return n.Upgrade.Managed.Start == nil
	}
	return n.Expect.Has(spec.ExpectReplaced)
}

// checkVarsLast refuses an apply of a catch-up if the next hop's would take its variables back, and with them the nodes.
func (l *layout) checkVarsLast(apply spec.Step, at string) {
	for _, next := range l.each.EachMinor.Steps {
		if !sameModule(apply, next) || len(next.Terraform.Targets) > 0 || slices.ContainsFunc(l.each.EachMinor.Steps, func(s spec.Step) bool { return s.Name == apply.Name }) {
			continue
		}
		lost := slices.DeleteFunc(slices.Sorted(maps.Keys(apply.Terraform.Vars)), func(name string) bool { return next.Terraform.Vars[name] != nil })
		if len(lost) > 0 {
			l.block(spec.FindingHopsImpossible,
				fmt.Sprintf("The nodes must go to %s on the way, by step %s. The next hop's step %s would then take back %s.", at, apply.Name, next.Name, text.List(lost, 5)),
				fmt.Sprintf("Give step %s targets that leave the nodes out. Or go to %s first, and put those values in the module's var file.", next.Name, at))
		}
	}
}
