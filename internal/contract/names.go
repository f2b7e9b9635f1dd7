package contract

import "github.com/refit-project/refit/spec"

// The child workflows.
const (
	WorkflowTerraformStep = "TerraformStep"
	WorkflowNodesStep     = "NodesStep"
	WorkflowNode          = "Node"
	WorkflowHelmStep      = "HelmStep"
	WorkflowRunStep       = "RunStep"
	WorkflowSnapshotStep  = "SnapshotStep"
	WorkflowWaveSoak      = "WaveSoak"
	WorkflowNotify        = "Notify"
)

// SignalYield asks a step to start no more nodes, no apply and no command, and to return. It has no payload.
const SignalYield = "yield"

// Signal is a payload that is sent to a run under a name of its own.
type Signal interface{ SignalName() string }

// SignalName implements Signal.
func (Progress) SignalName() string { return "progress" }

// SignalName implements Signal.
func (ActivityReport) SignalName() string { return "activity" }

// Attendance tells a local run whether a refit run command is there. With none, it finishes the work in hand and rests.
type Attendance struct {
	Absent bool `json:"absent"`
}

// SignalName implements Signal.
func (Attendance) SignalName() string { return "attendance" }

// The types of an activity's error, beside spec's.
const (
	// ErrorTransient is retried by Temporal, without limit.
	ErrorTransient = "Transient"
	// ErrorUnexpected is retried by the workflow, which counts the tries.
	ErrorUnexpected = "Unexpected"
	// ErrorInterrupted has the step started again, since a warden has undone what it held.
	ErrorInterrupted = "Interrupted"
)

// FolderQueue is the task queue of the workers that share one state folder.
func FolderQueue(cluster, folderID string) string { return spec.TaskQueue(cluster) + "/" + folderID }
