package simulation

import (
	"slices"

	"github.com/refit-project/refit/internal/contract"
)

// checkCordon judges a change that refit has made to a node's cordon.
func (s *simulation) checkCordon(m *machine) {
	s.run.changed = true
	running := slices.ContainsFunc(s.jobs, func(j *job) bool { return j.deed == deed{nodeCommand, m.Name} && j.Phase == contract.WorkRunning })
	switch {
	case m.Spec.Unschedulable && !m.theirCordon:
		s.checkKuredIsOut(m)
		s.checkBudget(m)
	case m.Spec.Unschedulable:
	case m.theirCordon:
		s.breach(ruleOwnChanges, "someone else's cordon of %s was undone", m.Name)
	case running && !s.run.cleanupRefused:
		s.breach(ruleInOrder, "%s was uncordoned while its command ran", m.Name)
	}
}

// checkBudget judges that a node goes out of service. One that is down already costs nothing.
func (s *simulation) checkBudget(next *machine) {
	if !next.ready() {
		return
	}
	out, allowed := []string{next.Name}, s.atOnce
	if next.server {
		allowed = 1
	}
	for _, m := range s.machines {
		held := m.Spec.Unschedulable && m.Labels[contract.OwnerLabel] != "" && !m.theirCordon
		down := !m.ready() && !m.spare && len(s.run.skipped) == 0 // to skip a node is to accept that
		if m != next && m.server == next.server && (held || down) {
			out = append(out, m.Name)
		}
	}
	if len(out) > allowed {
		s.breach(ruleBudget, "%v are out, and %d may be", out, allowed)
	}
}

func (s *simulation) checkConsent(step, what string, given bool) {
	if !given {
		s.breach(ruleConsent, "in step %s %s, and nobody had agreed", step, what)
	}
}

// checkStart judges work that is about to start.
func (s *simulation) checkStart(j *job) {
	s.run.changed = s.run.changed || (j.deed.kind != harmless && j.deed.kind != saving)
	for _, earlier := range s.jobs {
		switch {
		case earlier.Phase == contract.WorkForbidden:
		case earlier.Work.Key == j.Work.Key:
			s.breach(ruleOnce, "the key %s was started twice", j.Work.Key)
		case earlier.undo == j.Work.Key && earlier.Phase == contract.WorkRunning && !s.run.cleanupRefused:
			s.breach(ruleUndos, "%s started before %s had ended", j.Work.What, earlier.Work.What)
		case earlier.run == j.run && earlier.deed == j.deed && !s.mayRepeat(earlier, j):
			s.breach(ruleOnce, "%s %s was started again", j.deed.kind, j.deed.name)
		}
	}
	if j.deed.kind == nodeCommand {
		m := s.machine(j.deed.name)
		if !m.Spec.Unschedulable || !m.drained {
			s.breach(ruleInOrder, "the command started on %s, which was not cordoned and drained", m.Name)
		}
		s.checkBudget(m)
	}
}

func (s *simulation) mayRepeat(earlier, next *job) bool {
	failedApply := earlier.deed.kind == apply && earlier.Phase == contract.WorkEnded && earlier.Error != "" // retry.attempts allows it
	undone := earlier.deed.kind == nodeHook && s.hasStarted(deed{undoCommand, earlier.undo})                // after the warden has cut a turn short
	return earlier.deed.kind == harmless || failedApply || undone || next.retries > earlier.retries
}

func (s *simulation) hasStarted(d deed) bool {
	return slices.ContainsFunc(s.jobs, func(j *job) bool { return j.deed == d })
}
