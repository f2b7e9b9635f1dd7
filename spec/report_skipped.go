package spec

import (
	"slices"
	"strings"
)

// skipped lists all that the run was to do, and left out.
func (s Status) skipped() []string {
	all := []string{}
	for _, hop := range s.Hops {
		if len(hop.Done) > 0 {
			all = append(all, "hop to "+hop.Version+": an earlier run had done "+strings.Join(hop.Done, ", "))
		}
	}
	for _, step := range s.Steps {
		object := "step " + step.Name
		endedEarly := slices.ContainsFunc(s.Decisions, func(d Decision) bool { return d.Verb == VerbSkip && d.Question == "" && d.Step == step.Name })
		switch {
		case slices.Contains(s.Skipped, object):
		case step.State == StepSkipped:
			all = append(all, strings.TrimSuffix(object+": "+step.Summary, ": "))
		case endedEarly:
			all = append(all, strings.TrimSuffix(object+" was ended early: "+step.Summary, ": "))
		}
	}
	for _, object := range s.Skipped {
		all = append(all, object+": failed, and an answer skipped it")
	}
	return all
}

// removedMachines lists the nodes whose machines have gone.
func (s Status) removedMachines() []string {
	all := []string{}
	if s.Versions == nil {
		return all
	}
	for _, group := range s.Versions.Nodes {
		what := "the machine of node "
		if len(group.Names) > 1 {
			what = "the machines of nodes "
		}
		switch what += strings.Join(group.Names, ", "); {
		case group.Replaced && group.Unfinished:
			all = append(all, "step "+group.Step+" may have removed "+what)
		case group.Replaced:
			all = append(all, "step "+group.Step+" removed "+what)
		}
	}
	return all
}
