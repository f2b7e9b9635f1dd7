// Package wire has the names and payloads that pass between workflows and
// activities. They are recorded in histories, so they are a stored format.
package wire

import "github.com/refit-project/refit/spec"

// The child workflows, and the signal with which a step reports to its run.
const (
	WorkflowTerraformStep = "TerraformStep"
	WorkflowNodesStep     = "NodesStep"
	WorkflowNode          = "Node"
	WorkflowHelmStep      = "HelmStep"
	SignalProgress        = "progress"
)

// The activities that take a run forward.
const (
	Resolve   = "Resolve"
	Lock      = "Lock"
	Preflight = "Preflight"
	OpenStep  = "OpenStep"
	EndWork   = "EndWork"
	Audit     = "Audit"

	TerraformPlan     = "TerraformPlan"
	TerraformApply    = "TerraformApply"
	AwaitControlPlane = "AwaitControlPlane"

	ListDueNodes   = "ListDueNodes"
	ListDownNodes  = "ListDownNodes"
	AwaitBudget    = "AwaitBudget"
	AwaitNodes     = "AwaitNodes"
	ClaimNode      = "ClaimNode"
	HoldNode       = "HoldNode"
	DrainNode      = "DrainNode"
	UpgradeNode    = "UpgradeNode"
	ValidateNode   = "ValidateNode"
	AwaitWorkloads = "AwaitWorkloads"

	UpgradeRelease = "UpgradeRelease"
	CommitReleases = "CommitReleases"
)

// The activities that settle.
const (
	FindAbandoned   = "FindAbandoned"
	Forbid          = "Forbid"
	StopHolder      = "StopHolder"
	StopWork        = "StopWork"
	ReleaseNode     = "ReleaseNode"
	RollBackRelease = "RollBackRelease"
	RecordProblem   = "RecordProblem"
	Finish          = "Finish"
)

// The types of an activity's error, beside spec's.
const (
	// ErrorTransient is retried by Temporal, without limit.
	ErrorTransient = "Transient"
	// ErrorUnexpected is retried by the workflow, which counts the tries.
	ErrorUnexpected = "Unexpected"
)

// FolderQueue is the task queue of the workers that share one state folder.
func FolderQueue(cluster, folderID string) string { return spec.TaskQueue(cluster) + "/" + folderID }

// Doing words an activity for a status line.
func Doing(activity string) string { return doing[activity] }

var doing = map[string]string{
	TerraformPlan: "planning", TerraformApply: "applying", AwaitControlPlane: "validating",
	AwaitBudget: "waiting for room", AwaitNodes: "validating",
	ClaimNode: "cordoning", HoldNode: "cordoning", DrainNode: "draining",
	UpgradeNode: "upgrading", ValidateNode: "validating", AwaitWorkloads: "waiting for its workloads",
	UpgradeRelease: "upgrading", StopHolder: "cleaning up", StopWork: "cleaning up",
	ReleaseNode: "releasing", RollBackRelease: "rolling back",
}
