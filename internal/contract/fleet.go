package contract

import (
	"encoding/json"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

// The keys of a memo, beside spec's.
const (
	// MemoFormat has the format of an Upgrade's input. Format 1 has no memo.
	MemoFormat = "refitFormat"
	// MemoCampaign has a Fleet's Campaign, and MemoMember the Member that an Upgrade is.
	MemoCampaign = "refitCampaign"
	MemoMember   = "refitMember"
	// MemoAccepted has, once such an Upgrade has succeeded, what its wave's soak compares the cluster with.
	MemoAccepted = "refitAccepted"
)

const inputFormat = 2

// UpgradeMemo is what an Upgrade is started with, beside its input.
func UpgradeMemo(demands spec.SourceDemands) map[string]any {
	return map[string]any{MemoFormat: inputFormat, spec.MemoSource: demands}
}

// Campaign is the runs of one fleet up to the first that leaves nothing to do. It is in each one's memo, which outlasts a terminate.
type Campaign struct {
	// ID is the run ID of the first.
	ID string `json:"id"`
	// Soaked has a digest of each wave whose soak has passed, and whose clusters no fleet has changed since.
	Soaked []string `json:"soaked,omitempty"`
}

// Member says for which fleet an Upgrade runs.
type Member struct {
	Fleet    string `json:"fleet"`
	Campaign string `json:"campaign"`
	// Digest stands for the cluster, the upgrade, its files and its charts.
	Digest string `json:"digest"`
}

// FleetResolved is a fleet's input as its first activity decoded it.
type FleetResolved struct {
	Fleet spec.Fleet `json:"fleet"`
	FleetSettings
}

// FleetSettings are those that are no part of the file.
type FleetSettings struct {
	Demands  spec.FleetDemands `json:"demands,omitzero"`
	Campaign Campaign          `json:"campaign"`
}

// DemandsOf returns what one cluster's files must be.
//
//workflowcheck:ignore
func (s FleetSettings) DemandsOf(cluster string) spec.SourceDemands {
	demands := s.Demands.SourceDemands
	if own := s.Demands.OwnFiles[cluster]; len(own) > 0 {
		demands.Files = maps.Clone(own)
		maps.Copy(demands.Files, s.Demands.Files)
	}
	return demands
}

// DemandsSize is about the most bytes that DemandsOf takes as JSON for any cluster.
//
//workflowcheck:ignore
func (s FleetSettings) DemandsSize() int {
	sizeOf := func(files map[string]string) (size int) {
		for name, digest := range files {
			size += len(name) + len(digest) + len(`"":"",`)
		}
		return size
	}
	own := 0
	for _, files := range s.Demands.OwnFiles {
		own = max(own, sizeOf(files))
	}
	return sizeOf(s.Demands.Files) + own
}

// FleetProgress is what a fleet hands to its next run when it continues as new. No cluster is at work then.
type FleetProgress struct {
	FleetSettings
	Status spec.FleetStatus `json:"status"`
	// Checked counts the clusters that have had their first check, and Checks has a place for each.
	Checked int          `json:"checked,omitempty"`
	Checks  []FirstCheck `json:"checks,omitempty"`
	Pins    []Pin        `json:"pins,omitempty"`
	// Wave is the index of the one at hand, and Started counts its clusters that have had their turn.
	Wave     int  `json:"wave,omitempty"`
	Started  int  `json:"started,omitempty"`
	Approved bool `json:"approved,omitempty"`
	// WasSoaked is true if the wave had passed its soak before this run's first cluster in it.
	WasSoaked bool `json:"wasSoaked,omitempty"`
	// Watched is how much of the wave's soak has passed.
	Watched time.Duration `json:"watched,omitempty"`
	// Watches counts how often a soak has been started or resumed.
	Watches int `json:"watches,omitempty"`
	// Causes counts the clusters that have ended with a message.
	Causes int `json:"causes,omitempty"`
	// Notifier is a cluster whose worker has somewhere to send notifications.
	Notifier       string `json:"notifier,omitempty"`
	IgnoresWindows bool   `json:"ignoresWindows,omitempty"`
	Unattended     bool   `json:"unattended,omitempty"`
}

// FirstCheck is what a fleet keeps of a cluster's check until its turn.
type FirstCheck struct {
	Identity types.UID `json:"identity,omitempty"`
	Digest   string    `json:"digest,omitempty"`
	// Pins are indexes in FleetProgress.Pins.
	Pins []int `json:"pins,omitempty"`
}

// Pin has every cluster of a fleet get the same commit for a branch, or the same chart for a range of versions.
type Pin struct {
	// Of is a digest of what the file names.
	Of    string `json:"of"`
	Value string `json:"value"`
}

// ClusterInput is one cluster of a fleet, for that cluster's worker.
type ClusterInput struct {
	Upgrade spec.UpgradeTemplate `json:"upgrade"`
	Cluster spec.FleetCluster    `json:"cluster"`
	// Folder is where relative paths start in local mode.
	Folder   string             `json:"folder,omitempty"`
	Demands  spec.SourceDemands `json:"demands,omitzero"`
	Pins     []Pin              `json:"pins,omitempty"`
	Campaign string             `json:"campaign,omitempty"`
	// Digest is that of the first check. At its turn, a cluster must still have it.
	Digest string `json:"digest,omitempty"`
}

// ClusterLook is what a fleet finds at a cluster. With Busy, it has nothing else.
type ClusterLook struct {
	// Busy words the run of its own that the cluster has.
	Busy string `json:"busy,omitempty"`
	// Input is that of the cluster's Upgrade, at its turn.
	Input json.RawMessage `json:"input,omitempty"`

	// The rest is from the first check.
	Identity types.UID      `json:"identity,omitempty"`
	From     string         `json:"from,omitempty"`
	To       string         `json:"to,omitempty"`
	Blockers []spec.Finding `json:"blockers,omitempty"`
	Pins     []Pin          `json:"pins,omitempty"`
	Digest   string         `json:"digest,omitempty"`
	Notify   bool           `json:"notify,omitempty"`
	// Done is set if an earlier run of the fleet has made the same upgrade there, and no run has followed that.
	Done *spec.ClusterStatus `json:"done,omitempty"`
}

// AwaitClusterInput is the input of AwaitCluster, which returns once a worker has taken it.
type AwaitClusterInput struct {
	// UntilFree also waits for the end of the cluster's own run.
	UntilFree bool `json:"untilFree,omitempty"`
}

// MemberReport tells a fleet whether a cluster's run rests, and why.
type MemberReport struct {
	Cluster  string         `json:"cluster"`
	RunID    string         `json:"runId"`
	Resting  bool           `json:"resting,omitempty"`
	Waiting  string         `json:"waiting,omitempty"`
	Question *spec.Question `json:"question,omitempty"`
	// Failing is true once the run can no longer succeed. Its cleanup may take long.
	Failing bool `json:"failing,omitempty"`
	// InDoubt is true if a step has failed, and a person may yet have the run go on.
	InDoubt bool `json:"inDoubt,omitempty"`
}

// SignalName implements Signal.
func (MemberReport) SignalName() string { return "member" }

// WaveSoakInput is the input of the workflow that watches one cluster during its wave's soak.
type WaveSoakInput struct {
	ClusterInput
	// For is what is left of the soak, and Whole its length.
	For   time.Duration `json:"for"`
	Whole time.Duration `json:"whole"`
	// UpgradeRunID is the cluster's run, whose baseline says what was broken before it.
	UpgradeRunID string `json:"upgradeRunId,omitempty"`
}

// SoakResolved starts with a Resolved, so that activities read a soak's history as they read a run's.
type SoakResolved struct {
	Resolved
	// Before is zero if Temporal no longer has the cluster's run.
	Before Accepted `json:"before,omitzero"`
}

// WaveSoaked is the result of a WaveSoak, however that ends.
type WaveSoaked struct {
	Watched time.Duration `json:"watched"`
}
