package spec

import "encoding/json"

// The names of a fleet's file and workflow.
const (
	KindFleet     = "Fleet"
	WorkflowFleet = "Fleet"
	// FleetTaskQueue is polled by every worker. What runs there needs no cluster's credentials.
	FleetTaskQueue = "refit-fleet"
	// FleetPrefix starts a fleet's name wherever a command takes a cluster's.
	FleetPrefix = "fleet/"
)

// FleetWorkflowID is the conventional ID of a fleet's workflow.
func FleetWorkflowID(name string) string { return FleetTaskQueue + "/" + name }

// Fleet is a fleet's file, and the only input of the Fleet workflow. It takes one upgrade to many clusters.
type Fleet struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Name       string          `json:"name"`
	Upgrade    UpgradeTemplate `json:"upgrade"`
	Waves      []Wave          `json:"waves"`
}

// UpgradeTemplate is an upgrade file as JSON, less apiVersion, kind and cluster. Its expressions are still to be expanded for each cluster.
type UpgradeTemplate struct{ json.RawMessage }

// Wave is clusters that are all done, and have soaked, before the next wave starts.
type Wave struct {
	Name     string         `json:"name"`
	Clusters []FleetCluster `json:"clusters"`
	// Approval asks a person before the wave's first cluster.
	Approval      bool `json:"approval,omitempty"`
	MaxConcurrent int  `json:"maxConcurrent,omitempty"`
	// Soak is how long the wave's clusters must stay well after its last.
	Soak Duration `json:"soak,omitzero"`
}

// FleetCluster may be written in a file as its name alone.
type FleetCluster struct {
	Name string `json:"name"`
	// Params take the place of the upgrade's own values.
	Params map[string]string `json:"params,omitempty"`
}

// Clusters returns those of all waves, in order.
func (f Fleet) Clusters() (all []FleetCluster) {
	for _, wave := range f.Waves {
		all = append(all, wave.Clusters...)
	}
	return all
}

// MemoFleetSource is the key of a FleetDemands in a fleet's memo.
const MemoFleetSource = "refitFleetSource"

// FleetDemands is what whoever starts a fleet requires of its files.
type FleetDemands struct {
	// SourceDemands hold for every cluster. OwnFiles has, by cluster, the files that not all of them read.
	SourceDemands
	OwnFiles map[string]map[string]string `json:"ownFiles,omitempty"`
	// Folder is where relative paths start in local mode.
	Folder string `json:"folder,omitempty"`
}
