// Package revert writes the upgrade file that takes back what a run changed. It does no I/O.
package revert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
)

// Run is one that has ended. Upgrade has the steps that it ran, with their expressions expanded.
type Run struct {
	Upgrade spec.Upgrade
	Report  spec.Report
}

// WentBack is true for a run that took kubelets or releases back, and none forward.
func (r Run) WentBack() bool {
	var back []bool
	for _, step := range r.Upgrade.Steps {
		switch {
		case step.Nodes != nil:
			back = append(back, step.Downgrades())
		case step.Helm != nil:
			for _, release := range step.Helm.Releases {
				back = append(back, release.GoesBack())
			}
		}
	}
	return len(back) > 0 && !slices.Contains(back, false)
}

// Way is the way back from a run.
type Way struct {
	// Upgrade has no steps if nothing can be taken back.
	Upgrade spec.Upgrade
	// Back says what its steps take back, and Stays what they don't. Review is for a person to look at before the run.
	Back, Stays, Review []string

	run Run
	// origins has, for each step of Upgrade, the name of the one that it takes back.
	origins []string
}

// From works out the way back from a run that has a record of versions.
func From(run Run) Way {
	u := run.Upgrade
	w := &Way{run: run, Upgrade: spec.Upgrade{
		APIVersion: spec.APIVersion, Kind: spec.Kind, Cluster: u.Cluster, Windows: u.Windows, OnFailure: u.OnFailure,
		Validate: spec.Validate{Timeout: u.Validate.Timeout, StableFor: u.Validate.StableFor},
	}}
	if c := run.Report.Versions.ControlPlane; c.Changed() {
		w.stays("The control plane stays at %s. It was at %s, and refit never downgrades one.", c.To, c.From)
	}
	for _, step := range slices.Backward(u.Steps) {
		switch {
		case step.Helm != nil:
			w.releases(step)
		case step.Nodes != nil:
			w.nodes(step)
		}
		w.otherChanges(step)
	}
	w.snapshots()
	if len(w.Upgrade.Steps) > 0 {
		w.sharedChecks()
		w.waivers()
		w.source()
	}
	return *w
}

func (w *Way) back(format string, args ...any)   { say(&w.Back, format, args...) }
func (w *Way) stays(format string, args ...any)  { say(&w.Stays, format, args...) }
func (w *Way) review(format string, args ...any) { say(&w.Review, format, args...) }

func say(lines *[]string, format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}

// add gives a step its name, and the settings of the one that it takes back.
func (w *Way) add(step, origin spec.Step) {
	step.Name = step.Kind() + "-back"
	for n := 2; slices.ContainsFunc(w.Upgrade.Steps, func(other spec.Step) bool { return other.Name == step.Name }); n++ {
		step.Name = fmt.Sprintf("%s-back-%d", step.Kind(), n)
	}
	step.OnFailure, step.Validate.Timeout, step.Validate.StableFor = origin.OnFailure, origin.Validate.Timeout, origin.Validate.StableFor
	w.Upgrade.Steps, w.origins = append(w.Upgrade.Steps, step), append(w.origins, origin.Name)
}

// server is the control plane's version at the run's end.
func (w *Way) server() string {
	plane := w.run.Report.Versions.ControlPlane
	return cmp.Or(plane.To, plane.From)
}

func (w *Way) rollsNodes() bool {
	return slices.ContainsFunc(w.Upgrade.Steps, func(step spec.Step) bool { return step.Nodes != nil })
}

// source names the run's own files, in a way that doesn't depend on where the new file is.
func (w *Way) source() {
	from := w.run.Report.Source
	mayReadFiles := func(c spec.Check) bool { return c.Resource == nil }
	switch {
	case !w.rollsNodes() && len(w.Upgrade.Addons) == 0 && !slices.ContainsFunc(w.Upgrade.Validate.Checks, mayReadFiles):
	case from.Git != "":
		w.Upgrade.Source = spec.Source{Git: from.Git, Ref: cmp.Or(from.Commit, from.Ref), Dir: from.Dir}
	default:
		w.Upgrade.Source = spec.Source{Dir: from.Dir}
		w.review("source.dir is the folder that the run used, on its worker's machine.")
	}
}

// lastingFindings start the IDs of those that are about the cluster as it stands. A waiver of any other was consent to the way forward.
var lastingFindings = []string{
	"budget", "check-", "cluster-", "group-", "job-", "node-", "other-owner-", "pod-", "preset-", "program-",
	"replacement", "room-", "ssh-", "storage-", "webhook-", "workload-",
}

func (w *Way) waivers() {
	for _, waiver := range w.run.Upgrade.Waive {
		id, object := spec.SplitWaiver(waiver)
		origin, ofStep := strings.CutPrefix(object, "step ")
		switch {
		case !slices.ContainsFunc(lastingFindings, func(start string) bool { return strings.HasPrefix(string(id), start) }):
		case !ofStep:
			w.Upgrade.Waive = append(w.Upgrade.Waive, waiver)
		default:
			for i, step := range w.Upgrade.Steps {
				if w.origins[i] == origin {
					w.Upgrade.Waive = append(w.Upgrade.Waive, string(id)+" step "+step.Name)
				}
			}
		}
	}
}
