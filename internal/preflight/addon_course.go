package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/kube/addons"
	"github.com/refit-project/refit/spec"
)

// bounded is an add-on's image, or a chart.
type bounded interface {
	fmt.Stringer
	Name() string
	On(kubernetes version.Version) addons.Verdict
	Least(kubernetes version.Version) string
}

// component is one place where something that has bounds is installed.
type component struct {
	bounded
	// object is its name in findings. Release is empty outside Helm, and workload for a chart.
	object, release, workload string
	// idle is true if it runs no pods, and operated if a controller decides its version.
	idle, operated bool
	// unseen names a step that upgrades its release in a way that can't be foreseen.
	unseen string
}

// key is the same for all the workloads of one add-on at one version.
func (p component) key() string { return fmt.Sprint(p.object, " ", p.bounded) }

func (p component) among(others []component) bool {
	return slices.ContainsFunc(others, func(other component) bool { return other.key() == p.key() })
}

// verdictsAmong judges the versions that the same add-on has among others.
func (p component) verdictsAmong(others []component, kubernetes version.Version) (verdicts []addons.Verdict) {
	for _, other := range others {
		if other.object == p.object {
			verdicts = append(verdicts, other.On(kubernetes))
		}
	}
	return verdicts
}

func mayBePastMax(v addons.Verdict) bool {
	return v.Support == addons.PastMax || v.Support == addons.Unknown
}

func (p component) title() string {
	if p.workload == "" {
		return "Its chart " + p.String()
	}
	return fmt.Sprintf("%s (%s)", p.bounded, p.workload)
}

// addonUpgrade is what one step does to one release.
type addonUpgrade struct {
	step    int
	release string
	// loaded is true if its chart's kubeVersion is known, and rendered if its workloads are.
	loaded, rendered bool
	workloads        []string
	brings           []component
}

// addonCourse follows the add-ons through a file's steps. It reads nothing itself.
type addonCourse struct {
	upgrade spec.Upgrade
	served  string
	// atMost has the newest version that the control plane may have at each step.
	atMost    map[string]string
	moves     []minorMove
	installed []component
	upgrades  []addonUpgrade
	// names reports whether a step that may do anything names an add-on.
	names func(step int, addon string) bool
}

// findings has at most one for each add-on at each of its versions, and one for all that is unknown.
func (a addonCourse) findings() []spec.Finding {
	notes := addonNotes{found: map[string]spec.Finding{}, unknown: map[string]string{}}
	for i := range a.moves {
		a.judgeMove(i, notes)
	}
	for _, u := range a.upgrades {
		a.judgeUpgrade(u, notes)
	}
	return notes.all()
}

// before returns what is installed when the step with that index starts.
func (a addonCourse) before(step int) []component {
	now := slices.Clone(a.installed)
	for _, u := range a.upgrades {
		if u.step >= step {
			break
		}
		now = slices.DeleteFunc(now, func(p component) bool {
			if p.workload == "" {
				return p.release == u.release && u.loaded
			}
			return u.rendered && (p.release == u.release || slices.Contains(u.workloads, p.workload))
		})
		for i := range now {
			if now[i].release == u.release || now[i].operated {
				now[i].unseen = a.stepName(u.step)
			}
		}
		now = append(now, u.brings...)
	}
	return now
}

func (a addonCourse) judgeMove(i int, notes addonNotes) {
	move := a.moves[i]
	atLast, later := a.before(move.last), a.before(a.nextMove(move.last).last)
	for _, p := range atLast {
		switch verdict := p.On(move.to); {
		case verdict.Support == addons.PastMax:
			notes.add(p, a.unsupported(p, verdict, i))
		// Such as cluster-autoscaler, which is meant to follow the control plane.
		case verdict.Support == addons.PastTested && p.among(later):
			notes.add(p, spec.FindingAddonUntested.About(p.object, a.meets(p, verdict, move), a.leastVersions(p, i)+"This one may work too."+cite(verdict)))
		case verdict.Support == addons.Unknown:
			notes.addUnknown(p, verdict, move.to)
		}
	}
	for _, p := range a.before(move.first) {
		if verdict := p.On(move.to); verdict.Support == addons.PastMax && !p.among(atLast) {
			notes.add(p, asWarning(spec.FindingAddonUnsupported.About(p.object,
				fmt.Sprintf("%s %s. It is upgraded too late if step %s takes the control plane to %s.", p.title(), verdict.Why, a.stepName(move.first), move.to.Minor()),
				fmt.Sprintf("Nothing is wrong if step %s does that. Otherwise upgrade it first.", a.stepName(move.last)))))
		}
	}
}

// unsupported blocks, unless an earlier step may upgrade the add-on. The run then looks again before the move.
func (a addonCourse) unsupported(p component, verdict addons.Verdict, i int) spec.Finding {
	move := a.moves[i]
	f := spec.FindingAddonUnsupported.About(p.object, a.meets(p, verdict, move), "")
	upgrader := p.unseen
	for step := range move.last {
		if a.names(step, p.Name()) {
			upgrader = a.stepName(step)
		}
	}
	switch {
	case p.idle:
		f = asWarning(f)
		f.Remedy = "It runs no pods. Upgrade it before it does."
	case upgrader != "" && move.last < len(a.upgrade.Steps) && a.upgrade.Steps[move.last].Approval != nil:
		f = asWarning(f)
		f.Remedy = fmt.Sprintf("Nothing is wrong if step %s upgrades it. See that it has, before you move the control plane.", upgrader)
	case upgrader != "" && move.last < len(a.upgrade.Steps):
		f = asWarning(f)
		f.Remedy = fmt.Sprintf("Nothing is wrong if step %s upgrades it. The run looks again before the control plane moves, and stops there otherwise.", upgrader)
	default:
		f.Remedy = fmt.Sprintf("Upgrade it first: by hand, in an earlier helm step, or in another earlier step that has %s in its name. To go on as it is, add: %s.",
			p.Name(), waiverLine(f.ID, p.object))
	}
	f.Remedy = a.leastVersions(p, i) + f.Remedy + cite(verdict)
	return f
}

func (a addonCourse) meets(p component, verdict addons.Verdict, move minorMove) string {
	mover := "the run"
	if move.last < len(a.upgrade.Steps) {
		mover = "step " + a.stepName(move.last)
	}
	return fmt.Sprintf("%s %s, and %s takes the control plane to %s.", p.title(), verdict.Why, mover, move.to.Minor())
}

// leastVersions is a sentence on the ith move and those after it.
func (a addonCourse) leastVersions(p component, i int) string {
	if p.workload == "" {
		return ""
	}
	var each []string
	for _, move := range a.moves[i:] {
		each = append(each, cmp.Or(p.Least(move.to), "not in the table")+" for "+move.to.Minor())
	}
	return "The least version is " + strings.Join(each, ", ") + ". "
}

// judgeUpgrade looks at the versions that a step brings, on the Kubernetes of that moment. The rehearsal does so for its chart.
func (a addonCourse) judgeUpgrade(u addonUpgrade, notes addonNotes) {
	now, _ := version.Parse(a.served) // the caller has read it
	for _, move := range a.moves {
		if move.first < u.step {
			now = move.to
		}
	}
	step, next, earlier := a.stepName(u.step), a.nextMove(u.step), a.before(u.step)
	for _, p := range u.brings {
		if p.workload == "" || p.among(earlier) {
			continue
		}
		verdict := p.On(now)
		message := fmt.Sprintf("%s %s, and step %s installs it on %s.", p.title(), verdict.Why, step, now.Minor())
		replaced := p.verdictsAmong(earlier, now)
		switch verdict.Support {
		case addons.BelowMin:
			noWorse := slices.ContainsFunc(replaced, func(v addons.Verdict) bool { return v.Why == verdict.Why })
			f := spec.FindingAddonTooNew.About(p.object, message,
				"Take an older version there, or move the step to after the control plane's. To go on, add: "+waiverLine(spec.FindingAddonTooNew, p.object)+"."+cite(verdict))
			if newest, err := version.Parse(a.atMost[step]); p.idle || noWorse || err == nil && p.On(newest).Support != addons.BelowMin {
				f = asWarning(f)
			}
			notes.add(p, f)
		case addons.PastMax:
			f := spec.FindingAddonUnsupported.About(p.object, message, "Take a later version."+cite(verdict))
			// One that is past its bound already may have to catch up a version at a time.
			if p.idle || len(replaced) == 0 || slices.ContainsFunc(replaced, mayBePastMax) {
				f = asWarning(f)
			} else {
				f.Remedy = "Keep the version that it has, or take a later one. To go on, add: " + waiverLine(f.ID, p.object) + "." + cite(verdict)
			}
			notes.add(p, f)
		case addons.BelowTested, addons.PastTested:
			if next.last == len(a.upgrade.Steps) || p.On(next.to).Support != addons.Supported {
				notes.add(p, spec.FindingAddonUntested.About(p.object, message, "It may work all the same."+cite(verdict)))
			}
		case addons.Unknown:
			notes.addUnknown(p, verdict, now)
		}
	}
}

// nextMove returns the first after a step. Where there is none, its steps are past the last.
func (a addonCourse) nextMove(step int) minorMove {
	if i := slices.IndexFunc(a.moves, func(m minorMove) bool { return m.first > step }); i >= 0 {
		return a.moves[i]
	}
	return minorMove{first: len(a.upgrade.Steps), last: len(a.upgrade.Steps)}
}

func (a addonCourse) stepName(i int) string { return a.upgrade.Steps[i].Name }

func cite(verdict addons.Verdict) string {
	if verdict.Source == "" {
		return ""
	}
	return " See " + verdict.Source
}

func asWarning(f spec.Finding) spec.Finding {
	f.Severity = spec.SeverityWarning
	return f
}

// addonNotes are by a component's key.
type addonNotes struct {
	found   map[string]spec.Finding
	unknown map[string]string
}

// add keeps the first of the gravest.
func (n addonNotes) add(p component, f spec.Finding) {
	gravity := func(f spec.Finding) int {
		switch {
		case f.Severity == spec.SeverityBlocker:
			return 2
		case f.ID != spec.FindingAddonUntested:
			return 1
		}
		return 0
	}
	if known, found := n.found[p.key()]; !found || gravity(f) > gravity(known) {
		n.found[p.key()] = f
	}
}

func (n addonNotes) addUnknown(p component, verdict addons.Verdict, on version.Version) {
	n.unknown[p.key()] = cmp.Or(n.unknown[p.key()], fmt.Sprintf("on %s, %s in %s %s", on.Minor(), p.bounded, cmp.Or(p.workload, p.object), verdict.Why))
}

func (n addonNotes) all() (all []spec.Finding) {
	for _, f := range n.found {
		all = append(all, f)
	}
	var unknown []string
	for _, what := range n.unknown {
		unknown = append(unknown, what)
	}
	if slices.Sort(unknown); len(unknown) > 0 {
		all = append(all, spec.FindingAddonSupportUnknown.About("add-ons", "It is unknown whether these are supported: "+strings.Join(text.Cap(unknown, 15), "; ")+".",
			"Look in each project's own docs. To have refit judge them, add their rows to a file under addons."))
	}
	return all
}
