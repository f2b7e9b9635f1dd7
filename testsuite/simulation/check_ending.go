package simulation

import (
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// checkEnding judges a run at the moment that it closes.
func (s *simulation) checkEnding() {
	r, ending := s.run, endingOf(s.run.execution)
	s.result.Endings[ending]++
	if ending == terminated {
		return
	}
	if ending == succeeded {
		s.checkTarget()
	}
	if ending != spec.ErrorNeedsPerson {
		s.checkNothingHeld("the run ended as " + ending)
	}
	switch doubt := s.doubt(); {
	case ending != succeeded && !r.harmed:
		s.breach(ruleEnding, "the run ended as %s, though nothing harmed it", ending)
	case ending == spec.ErrorRefused && r.changed:
		s.breach(ruleEnding, "the run was refused after a change")
	case ending == cancelled && !r.cancelled:
		s.breach(ruleEnding, "the run ended as cancelled, and nobody had cancelled it")
	case ending != spec.ErrorNeedsPerson && doubt != "" && !r.cleanupRefused:
		s.breach(ruleEnding, "the run ended as %s, though %s", ending, doubt)
	case ending == spec.ErrorNeedsPerson && !s.mayNeedPerson():
		s.breach(ruleEnding, "the run asked for a person, with no cause")
	}
}

// doubt says why a person must look at the cluster, or returns "".
func (s *simulation) doubt() string {
	for _, j := range s.jobs {
		lost, kind := j.Phase == contract.WorkLost, j.deed.kind
		switch {
		case j.run != s.run || kind == harmless:
		case lost && j.landed && (kind == nodeCommand || kind == apply): // the cluster may show it done
		case lost && kind == apply && s.run.retries > j.retries:
		case lost && kind == saving: // it changes nothing in the cluster, so its step only fails
		case lost:
			return j.Work.What + " was lost"
		case kind == undoCommand && j.Error != "":
			return j.Work.What + " failed"
		}
	}
	for _, m := range s.machines {
		if m.Spec.Unschedulable && !m.theirCordon {
			return m.Name + " stays cordoned"
		}
	}
	return ""
}

func (s *simulation) mayNeedPerson() bool {
	r := s.run
	return r.cleanupRefused || r.folderLost || s.doubt() != "" || slices.ContainsFunc(s.machines, s.mayBeQuarantined) ||
		slices.ContainsFunc(s.jobs, func(j *job) bool { return j.run == r && (j.Phase == contract.WorkLost || j.LeftLock) })
}

// checkTarget judges a claim that all is done. It excuses the steps in which the user has skipped something.
func (s *simulation) checkTarget() {
	for _, step := range specSteps(s.file) {
		if missing := s.missing(step); missing != "" && !s.run.skipped[step.Name] {
			s.breach(ruleTarget, "step %s is not done: %s", step.Name, missing)
		}
	}
}

// specSteps returns the steps with their names.
func specSteps(file spec.Upgrade) []spec.Step {
	var named spec.Upgrade
	must(payloads.FromPayloads(encode(file), &named))
	named.SetDefaults()
	return named.Steps
}

func (s *simulation) missing(step spec.Step) string {
	switch {
	case step.Terraform != nil && !s.state.applied:
		return "its plan was not applied"
	case step.Helm != nil && s.releasesAtTarget() < len(s.releases):
		return "a release is not upgraded"
	case step.Approval != nil && !s.run.approved[step.Name]:
		return "nobody approved"
	case step.Run != nil && !s.hasSucceeded(deed{stepCommand, step.Name}), step.Snapshot != nil && !s.hasSucceeded(deed{saving, step.Name}):
		return "its command has not succeeded"
	case step.Nodes != nil:
		if i := slices.IndexFunc(s.machines, func(m *machine) bool { return !m.upgraded || !m.ready() }); i >= 0 {
			return s.machines[i].Name + " is not upgraded and Ready"
		}
	}
	return ""
}

func (s *simulation) hasSucceeded(d deed) bool {
	return slices.ContainsFunc(s.jobs, func(j *job) bool {
		return j.run == s.run && j.deed == d && j.Phase == contract.WorkEnded && j.Error == ""
	})
}

func (s *simulation) releasesAtTarget() (n int) {
	for _, r := range s.releases {
		if r.atTarget() {
			n++
		}
	}
	return n
}

// checkCleanedUp judges a run once it and all its repairs have ended.
func (s *simulation) checkCleanedUp() {
	r := s.run
	s.checkNothingHeld("after the cleanup")
	for _, m := range s.machines {
		if m.theirCordon && !m.Spec.Unschedulable && !r.cleanupRefused {
			s.breach(ruleOwnChanges, "someone else's cordon of %s was lost", m.Name)
		}
	}
	if r.cleanupRefused { // the run has said so, and what was refused is left to a person
		return
	}
	s.checkUndos()
	for _, step := range s.file.Steps {
		if n := s.releasesAtTarget(); step.Helm != nil && step.Helm.Rollback == spec.RollbackStep && n != r.upgradedBefore && n != len(s.releases) {
			s.breach(ruleWholeStep, "%d of %d releases are upgraded", n, len(s.releases))
		}
	}
}

func (s *simulation) checkUndos() {
	r := s.run
	for _, j := range s.jobs {
		if j.run != r || j.undo == "" {
			continue
		}
		due := j.deed.kind == nodeHook || !r.committed || r.skipped[j.deed.name]
		if ran := s.hasStarted(deed{undoCommand, j.undo}); ran != due {
			s.breach(ruleUndos, "the undo of %s was due: %t, and ran: %t", j.Work.What, due, ran)
		} else if ran && j.deed.kind == stepCommand && endingOf(r.execution) == succeeded && !r.skipped[j.deed.name] {
			s.breach(ruleUndos, "the run succeeded, and %s was undone", j.Work.What)
		}
	}
}

// checkAllEnded judges the simulation's end.
func (s *simulation) checkAllEnded() {
	for _, e := range s.open {
		s.breach(ruleEnds, "%s never ended", e.id)
	}
	if len(s.open) == 0 {
		s.checkCleanedUp()
	}
}
