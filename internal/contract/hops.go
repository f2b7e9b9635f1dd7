package contract

import (
	"time"

	"github.com/refit-project/refit/spec"
)

// Hop is one minor version of a run with eachMinor. The run's first activity works them all out.
type Hop struct {
	spec.Hop
	// Record is what the cluster is told before the hop's first step.
	Record HopRecord `json:"record"`
	// Digests has one for each of the hop's steps as the file has them.
	Digests []string `json:"digests"`
	// Completes has, by a step's name, how many of those need no repeat once it has ended well.
	Completes map[string]int `json:"completes,omitempty"`
	// NeedVersion names the steps before which the control plane must have reached the hop.
	NeedVersion []string `json:"needVersion,omitempty"`
	// RollsNodes is true if the hop has a nodes step.
	RollsNodes bool `json:"rollsNodes,omitempty"`
}

// HopRecord tells later runs how far the latest hop has come. It is kept in the cluster.
type HopRecord struct {
	Version string `json:"version"`
	// Done has the digests of the hop's first steps, which need no repeat.
	Done     []string `json:"done,omitempty"`
	Finished bool     `json:"finished,omitempty"`
	// Before stays until then, or the soak of a later run would excuse what the hop has broken.
	Before Accepted `json:"before,omitzero"`
}

// Accepted is the cluster as a run took it to be well enough.
type Accepted struct {
	At       time.Time `json:"at"`
	Baseline Baseline  `json:"baseline"`
}

// RecordHopInput is the input of RecordHop.
type RecordHopInput struct {
	Run
	Record HopRecord `json:"record"`
}

// AwaitHopInput is the input of AwaitHop.
type AwaitHopInput struct {
	Run
	Version    string        `json:"version"`
	RollsNodes bool          `json:"rollsNodes,omitempty"`
	Timeout    time.Duration `json:"timeout"`
}

// SoakInput asks for one stretch of a soak.
type SoakInput struct {
	ChecksInput
	Baseline Baseline `json:"baseline"`
	// Since is when the run last accepted the cluster as it was. A node that was down by then is no fault.
	Since time.Time `json:"since"`
	// Began is when the soak did. Earlier crashes don't count.
	Began time.Time `json:"began"`
	// For is how long this stretch is, and Every the time between two looks.
	For   time.Duration `json:"for"`
	Every time.Duration `json:"every"`
	// UpgradeRunID is set for a wave's soak. What that run has changed must not have been taken back.
	UpgradeRunID string `json:"upgradeRunId,omitempty"`
}

// Soaked is a stretch of a soak that ended with all well.
type Soaked struct {
	Watched time.Duration `json:"watched"`
	// Lapses has what was unwell for a while, and recovered in time.
	Lapses []string `json:"lapses,omitempty"`
}

// PublicHops returns the hops as a plan and a status show them.
func PublicHops(hops []Hop) (public []spec.Hop) {
	for _, hop := range hops {
		public = append(public, hop.Hop)
	}
	return public
}
