package contract

import "github.com/refit-project/refit/spec"

// Chart returns the chart that was pinned for one of the step's releases.
func (s StepInput) Chart(r spec.Release) spec.PinnedChart {
	for _, c := range s.Charts {
		if c.Namespace == r.Namespace && c.Release == r.Name {
			return c.Chart
		}
	}
	return spec.PinnedChart{}
}

// ChartsOf returns those of a run's charts that one step uses.
func ChartsOf(step spec.Step, all []spec.ReleaseChart) (own []spec.ReleaseChart) {
	for _, c := range all {
		if c.Step == step.Name {
			own = append(own, c)
		}
	}
	return own
}

// RevisionsNamed returns the revisions of a release that any of the file's steps goes back to.
func RevisionsNamed(u spec.Upgrade, release spec.Release) (numbers []int) {
	for _, step := range u.Steps {
		if step.Helm == nil {
			continue
		}
		for _, r := range step.Helm.Releases {
			if r.GoesBack() && r.Namespace == release.Namespace && r.Name == release.Name {
				numbers = append(numbers, r.Revision)
			}
		}
	}
	return numbers
}

// Change is the start of the release's entry in the record of versions.
func (r ReleaseBefore) Change() spec.ReleaseChange {
	return spec.ReleaseChange{Namespace: r.Namespace, Name: r.Name, From: spec.ReleaseRevision{Revision: r.Good}}
}

// AppliedCRDs has the CRDs that were written. Failure is set if that was not the end of it.
type AppliedCRDs struct {
	Names   []string `json:"names,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// GuardInput asks what the upgrades of a Helm step would destroy.
type GuardInput struct {
	StepInput
	// Approved has the losses that answers have allowed.
	Approved []string `json:"approved,omitempty"`
}

// ReleasesInput are a Helm step's, as they were before it.
type ReleasesInput struct {
	Run
	Before []ReleaseBefore `json:"before"`
}
