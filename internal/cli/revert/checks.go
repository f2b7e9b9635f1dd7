package revert

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
)

// sharedChecks doesn't ask the cluster to be well before the last step, since going back is what should make it so. A node's checks still guard its roll.
func (w *Way) sharedChecks() {
	moments := map[spec.Moment]spec.Moment{spec.MomentStep: spec.MomentEnd, spec.MomentEnd: spec.MomentEnd}
	if w.rollsNodes() {
		moments[spec.MomentNode] = spec.MomentNode
	}
	w.Upgrade.Validate.Checks = w.keptChecks(w.run.Upgrade.Validate.Checks, moments)
}

// keptChecks moves each check from its moments to those given for them.
func (w *Way) keptChecks(checks []spec.Check, moments map[spec.Moment]spec.Moment) (kept []spec.Check) {
	for _, check := range checks {
		var when []spec.Moment
		for _, moment := range check.When {
			if now, stays := moments[moment]; stays && !slices.Contains(when, now) {
				when = append(when, now)
			}
		}
		check.When = when
		switch {
		case len(when) == 0:
			w.review("Check %s is left out, since going back doesn't wait for its moment.", check.Name)
		case w.dependsOnVersion(check):
			w.review("Check %s is left out, since it names a version that the run brought.", check.Name)
		default:
			kept = append(kept, check)
			if slices.Contains(when, spec.MomentNode) {
				w.review("Check %s must pass after each node. If it fails until all are back, take node out of its when.", check.Name)
			}
		}
	}
	return kept
}

func (w *Way) dependsOnVersion(check spec.Check) bool {
	check.Name = ""
	data, _ := json.Marshal(check) // it has only text
	written, u := string(data), w.run.Upgrade
	if strings.Contains(written, "REFIT_VERSION") && slices.Contains(check.When, spec.MomentEnd) { // where the way back has none
		return true
	}
	numbers := dotted.FindAllString(written, -1)
	return slices.ContainsFunc(u.Steps, func(step spec.Step) bool { return namesMinorOf(written, u.Target(step)) }) ||
		slices.ContainsFunc(w.run.Report.Versions.Releases, func(r spec.ReleaseChange) bool {
			named := func(was, is string) bool { return was != is && slices.Contains(numbers, dotted.FindString(is)) }
			return named(r.From.Version, r.To.Version) || named(r.From.AppVersion, r.To.AppVersion)
		})
}
