package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// ClusterState is the state of a fleet's cluster in words.
func ClusterState(state spec.ClusterState) string {
	if state == spec.ClusterNeedsPerson {
		return "needs a person"
	}
	return string(state)
}

// SoakCutShort is said of a wave whose fleet was cancelled or terminated during its soak.
const SoakCutShort = "its soak was cut short"

// ClusterCause says why a cluster has stopped its fleet.
func ClusterCause(wave string, c spec.ClusterStatus) string {
	what := ClusterState(c.State)
	switch c.State {
	case spec.ClusterUnwell:
		what = "did not stay well in the soak"
	case spec.ClusterRefused, spec.ClusterCancelled:
		what = "was " + what
	default:
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, in wave %s, %s: %s", c.Name, wave, what, c.Message), ": ")
}

// NamedTwice is the blocker of a fleet in which several names stand for one cluster.
func NamedTwice(names []string, uid string) spec.Finding {
	return spec.FindingClusterNamedTwice.About("contexts "+text.List(names, 10),
		"They reach the same cluster, whose namespace kube-system has the UID "+uid+".", "Correct the kubeconfig, or keep only one of these names in the fleet.")
}

// BusyWith says in a line what an open run is doing or waiting for.
func BusyWith(s spec.Status) string {
	var parts []string
	if s.Phase == spec.PhaseCleaningUp {
		parts = append(parts, "cleaning up")
	}
	for _, step := range s.Steps {
		if step.State != spec.StepRunning {
			continue
		}
		parts = append(parts, step.Name, step.Summary)
		if len(step.Active) > 0 && s.Waiting == "" {
			work := step.Active[0]
			parts = append(parts, strings.TrimSpace(work.Object+" "+work.Doing), work.Waiting)
		}
	}
	if s.Phase == spec.PhasePreflight && s.Waiting == "" {
		parts = append(parts, "checking the cluster")
	}
	return strings.Join(slices.DeleteFunc(append(parts, s.Waiting), func(part string) bool { return part == "" }), ": ")
}

var tallyOrder = [...]spec.ClusterState{
	spec.ClusterPending, spec.ClusterSucceeded, spec.ClusterRunning, spec.ClusterWaiting,
	spec.ClusterRefused, spec.ClusterCancelled, spec.ClusterFailed, spec.ClusterUnwell, spec.ClusterNeedsPerson,
}

// Tally counts clusters by state: "7 pending, 2 succeeded, 1 running".
func Tally(clusters []spec.ClusterStatus) string {
	var counts [len(tallyOrder)]int
	for c := range clusters {
		for i := range tallyOrder {
			if clusters[c].State == tallyOrder[i] {
				counts[i]++
				break
			}
		}
	}
	var parts []string
	for i, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", ClusterState(tallyOrder[i])))
		}
	}
	return strings.Join(parts, ", ")
}
