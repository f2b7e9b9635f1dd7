package revert

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// A run's input has its expressions expanded, so its commands have the new version as text. That came from
// ${{ version }}, from a param or from the user's own hand, and a copy would upgrade again in each case.

// move is from the version that a step aimed at, to the one that goes in its place.
type move struct{ from, to string }

// moveOf gives the earlier version the form of the target, which is the form that the step's command takes.
func moveOf(step spec.Step, target string, kubelet spec.VersionChange) move {
	aimed, _ := version.Parse(target) // both have been read
	was, _ := version.Parse(kubelet.From)
	if reached, err := version.Parse(kubelet.To); err == nil && aimed.Bare() == aimed.Minor() && reached.Minor() == aimed.Minor() &&
		slices.Contains(numbersIn(step.Nodes.Upgrade), reached.Bare()) {
		aimed, target = reached, "v"+reached.Bare() // the command has the patch that the step lacks
	}
	asBare, _ := version.Compare(kubelet.From, was.Bare())
	switch {
	case aimed.Bare() == aimed.Minor() && step.Nodes.Upgrade.Preset() == "" && was.Minor() != aimed.Minor():
		return move{target, "v" + was.Minor()}
	case target == "v"+aimed.Bare() && asBare == version.At:
		return move{target, "v" + was.Bare()}
	}
	return move{target, version.WithV(kubelet.From)}
}

// dotted takes all of a number, so that 1.34 is not found in 10.1.34.7 or in 1.345.
var dotted = regexp.MustCompile(`[0-9]+(\.[0-9]+)+`)

// apply puts the one version in place of the other, in each of its forms.
func (m move) apply(s string) string {
	from, _ := version.Parse(m.from)
	to, _ := version.Parse(m.to)
	oldSuffix, newSuffix := strings.TrimPrefix(m.from, "v"+from.Bare()), strings.TrimPrefix(m.to, "v"+to.Bare())
	var out strings.Builder
	for {
		at := dotted.FindStringIndex(s)
		if at == nil {
			return out.String() + s
		}
		out.WriteString(s[:at[0]])
		number, rest := s[at[0]:at[1]], s[at[1]:]
		switch number {
		case from.Minor():
			number = to.Minor()
		case from.Bare():
			number = to.Bare()
			for _, plus := range []string{"+", "-", "%2B", "~"} { // as in an image's tag, an address and a package
				if after, found := strings.CutPrefix(rest, strings.ReplaceAll(oldSuffix, "+", plus)); found {
					number, rest = number+strings.ReplaceAll(newSuffix, "+", plus), after
					break
				}
			}
		}
		out.WriteString(number)
		s = rest
	}
}

// namesMinorOf reports whether a text has the target's minor version, or a patch of it.
func namesMinorOf(s, target string) bool {
	aimed, err := version.Parse(target)
	return err == nil && slices.ContainsFunc(dotted.FindAllString(s, -1), func(number string) bool {
		v, err := version.Parse(number)
		return err == nil && v.Minor() == aimed.Minor()
	})
}

// retarget returns the action with the earlier version in place of the run's. No change goes unmentioned, since a number may only look like it.
func (w *Way) retarget(a spec.Action, m move) spec.Action {
	leavesMinor := !namesMinorOf(m.to, m.from)
	if a.SSH != nil && namesMinorOf(string(a.SSH.Script), m.from) {
		w.review("A script names a version like %s, and is copied as it was.", m.from)
	}
	if a.Job != nil && strings.Contains(a.Job.Image, "@") && m.apply(a.Job.Image) != a.Job.Image {
		w.review("The job's image keeps its digest, which wins over the tag. Put the digest for %s in its place.", m.to)
	}
	return withTexts(a, func(s string) string {
		changed := m.apply(s)
		if changed != s {
			w.review("%.200q now reads %.200q.", s, changed)
		}
		if leavesMinor && namesMinorOf(changed, m.from) {
			w.review("%.200q still names a version like %s.", changed, m.from)
		}
		return changed
	})
}

func numbersIn(a spec.Action) (numbers []string) {
	withTexts(a, func(s string) string {
		numbers = append(numbers, dotted.FindAllString(s, -1)...)
		return s
	})
	return numbers
}

// withTexts returns a copy in which each text that may have had an expression has gone through change. A script has none.
func withTexts(a spec.Action, change func(string) string) spec.Action {
	each := func(texts []string) (changed []string) {
		for _, s := range texts {
			changed = append(changed, change(s))
		}
		return changed
	}
	a.Exec, a.Env = each(a.Exec), maps.Clone(a.Env)
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		a.Env[name] = change(a.Env[name])
	}
	if a.Job != nil {
		a.Job = new(*a.Job)
		a.Job.Image, a.Job.Command, a.Job.Args = change(a.Job.Image), each(a.Job.Command), each(a.Job.Args)
	}
	if a.SSH != nil {
		a.SSH = new(*a.SSH)
		a.SSH.Config = change(a.SSH.Config)
	}
	return a
}
