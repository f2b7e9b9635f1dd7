package hops

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// addHop adds the steps of one minor, less those that an earlier run has made.
func (l *layout) addHop(minor int, catchUp []string) {
	steps := l.each.EachMinor.Steps
	hop := contract.Hop{Hop: spec.Hop{Version: l.versionAt(minor, steps), Steps: []string{}, RollsFirst: catchUp}, Completes: map[string]int{}}
	hop.RollsNodes = slices.ContainsFunc(steps, isRoll)
	for _, step := range steps {
		hop.Digests = append(hop.Digests, digest(step))
	}
	done := l.doneEarlier(hop)
	hop.Record = contract.HopRecord{Version: hop.Version, Done: hop.Digests[:done], Finished: done == len(steps) && l.cluster.Record.Finished}
	// Until a server has moved, the hop may have been called off long ago, and its baseline says nothing of today.
	if minorOf(l.cluster.Record.Version) == minor && slices.ContainsFunc(l.cluster.Servers, func(s roll.Server) bool { return s.Minor() >= minor }) {
		hop.Record.Before = l.cluster.Record.Before
	}

	// A failure has the undos run, so their steps, and those that count on them, are done only once the run has succeeded.
	lasting := len(steps)
	if i := slices.IndexFunc(steps[done:], spec.Step.HasUndo); i >= 0 {
		lasting = done + i
	}
	again, past := l.repeated(steps, done), version.IsPast(roll.Oldest(l.cluster.Servers).Version, hop.Version)
	for i, step := range steps {
		if i < done && !again[i] {
			hop.Done = append(hop.Done, step.InHop(hop.Version).Name)
			continue
		}
		if past && !isRoll(step) && step.Soak == nil { // it could take the control plane back
			continue
		}
		name := l.addInHop(step, hop.Version)
		hop.Steps, hop.Completes[name] = append(hop.Steps, name), max(done, min(i+1, lasting))
		if step.Soak != nil && hasMoved(steps[:i], steps[i+1:]) {
			hop.NeedVersion = append(hop.NeedVersion, name)
		}
	}
	l.Hops = append(l.Hops, hop)
}

// doneEarlier counts the hop's first steps that need no repeat. Until the control plane has reached
// the hop that is none: a backup or an approval from before is too old to move it on.
func (l *layout) doneEarlier(hop contract.Hop) (done int) {
	record := l.cluster.Record
	sameHop := minorOf(record.Version) == minorOf(hop.Version) && (hop.Version != l.target || !version.IsBehind(record.Version, hop.Version))
	if !sameHop || len(ServersBehind(l.cluster.Servers, hop.Version, hop.RollsNodes)) > 0 {
		return 0
	}
	for done < min(len(record.Done), len(hop.Digests)) && record.Done[done] == hop.Digests[done] {
		done++
	}
	return done
}

// ServersBehind returns those that have yet to reach a hop. Where nothing but a kubelet
// tells of a server, that counts only if the hop rolls nodes: otherwise the kubelet is meant to lag.
func ServersBehind(servers []roll.Server, hop string, rollsNodes bool) []roll.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s roll.Server) bool { return !s.Behind(hop) || (s.IsGuessed() && !rollsNodes) })
}

// repeated says of each of the hop's first done steps whether it runs again all the same.
func (l *layout) repeated(steps []spec.Step, done int) []bool {
	again := make([]bool, done)
	// A roll can't run without the apply that has its revision. No later step has run while a roll is unfinished.
	needsApply := l.Upgrade.Revision.TerraformOutput != ""
	lacksApply := false
	for i, step := range steps[:done] {
		again[i] = l.isWorthRepeating(step)
		switch {
		case needsApply && step.Terraform != nil:
			again[i] = again[i] || slices.ContainsFunc(steps[done:], isRoll)
			lacksApply = lacksApply || !again[i]
		case lacksApply && isRoll(step):
			again[i] = false
		}
	}
	// The files may have been edited since an approval, so it is asked for again before any change.
	changeFollows := slices.ContainsFunc(steps[done:], func(step spec.Step) bool { return step.Changes().ByRefit() })
	for i, step := range slices.Backward(steps[:done]) {
		if step.Approval != nil {
			again[i] = changeFollows
		} else {
			changeFollows = changeFollows || again[i]
		}
	}
	return again
}

// isWorthRepeating is true for a step that changes only what differs from the file. It is
// false if a step after the hops works on the same module or release, which a repeat would take back.
func (l *layout) isWorthRepeating(step spec.Step) bool {
	switch {
	case step.Terraform != nil:
		return !slices.ContainsFunc(l.later, func(later spec.Step) bool { return sameModule(step, later) })
	case step.Helm != nil:
		return !slices.ContainsFunc(l.later, func(later spec.Step) bool { return shareRelease(step, later) })
	}
	return isRoll(step)
}

// hasMoved reports whether the steps before a soak are those that upgrade the control plane, all of it.
func hasMoved(before, after []spec.Step) bool {
	mayMove := func(step spec.Step) bool { return step.Changes().Version() }
	isApply := func(step spec.Step) bool { return step.Terraform != nil }
	rollsInParts := slices.ContainsFunc(before, isRoll) && slices.ContainsFunc(after, isRoll)
	return slices.ContainsFunc(before, mayMove) && !slices.ContainsFunc(after, isApply) && !rollsInParts
}

func isRoll(step spec.Step) bool { return step.Nodes != nil }

func sameModule(a, b spec.Step) bool {
	return a.Terraform != nil && b.Terraform != nil && filepath.Clean(a.Terraform.Dir) == filepath.Clean(b.Terraform.Dir) && a.Terraform.Workspace == b.Terraform.Workspace
}

func shareRelease(a, b spec.Step) bool {
	return b.Helm != nil && slices.ContainsFunc(a.Helm.Releases, func(one spec.Release) bool {
		return slices.ContainsFunc(b.Helm.Releases, func(other spec.Release) bool { return one.Namespace == other.Namespace && one.Name == other.Name })
	})
}

// digest tells whether a later run has the same step. It leaves out what people mend after a failure, and what
// a later release may give another default: that must not have a command run twice.
func digest(step spec.Step) string {
	identity := spec.Step{Name: step.Name, Soak: step.Soak}
	if step.Run != nil {
		identity.Run = &spec.Run{Exec: step.Run.Exec, Env: step.Run.Env}
	}
	data, _ := json.Marshal(identity) // it has only text
	sum := sha256.Sum256(append(data, step.Kind()...))
	return hex.EncodeToString(sum[:6])
}
