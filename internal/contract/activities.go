package contract

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

// The activities of a run as a whole, and of any step.
var (
	Resolve          = declare[json.RawMessage, Resolved]("Resolve", bookkeeping)
	Lock             = declare[Run, None]("Lock", bookkeeping)
	Preflight        = declare[Resolved, spec.Plan]("Preflight", bookkeeping)
	ListFiles        = declare[Run, StepFiles]("ListFiles", bookkeeping)
	ListWrittenFiles = declare[ChangedFiles, []string]("ListWrittenFiles", bookkeeping)
	CheckRun         = declare[StepInput, Opened]("CheckRun", bookkeeping)
	OpenStep         = declare[StepInput, Opened]("OpenStep", bookkeeping)
	AwaitChecks      = declare[ChecksInput, None]("AwaitChecks", "checking")
	RunCommand       = declare[StepInput, Outcome]("RunCommand", "running")
	EndWork          = declare[WorkInput, None]("EndWork", bookkeeping)
	Audit            = declare[AuditInput, []string]("Audit", bookkeeping)
	CommitRun        = declare[Run, None]("CommitRun", bookkeeping)
	SendNotification = declare[spec.Notification, None]("SendNotification", bookkeeping)
)

// The activities of hops and soaks.
var (
	RecordHop = declare[RecordHopInput, None]("RecordHop", bookkeeping)
	AwaitHop  = declare[AwaitHopInput, None]("AwaitHop", "validating")
	WatchSoak = declare[SoakInput, Soaked]("WatchSoak", "soaking")
)

// The activities of a fleet. All but the first run on a cluster's own queue.
var (
	ResolveFleet = declare[json.RawMessage, FleetResolved]("ResolveFleet", bookkeeping)
	CheckCluster = declare[ClusterInput, ClusterLook]("CheckCluster", "checking")
	AwaitCluster = declare[AwaitClusterInput, None]("AwaitCluster", bookkeeping)
	PrepareTurn  = declare[ClusterInput, ClusterLook]("PrepareTurn", bookkeeping)
	AwaitRepair  = declare[spec.ClusterStatus, spec.ClusterStatus]("AwaitRepair", "cleaning up")
	ResolveSoak  = declare[WaveSoakInput, SoakResolved]("ResolveSoak", bookkeeping)
)

// The activities of a Terraform step.
var (
	TerraformPlan     = declare[TerraformInput, Outcome]("TerraformPlan", "planning")
	TerraformApply    = declare[TerraformInput, Outcome]("TerraformApply", "applying")
	TerraformOutput   = declare[TerraformInput, Outcome]("TerraformOutput", bookkeeping)
	AwaitControlPlane = declare[StepInput, None]("AwaitControlPlane", "validating")
)

// The activities of a roll.
var (
	TakeBaseline  = declare[WorkloadsInput, Baseline]("TakeBaseline", bookkeeping)
	AwaitBaseline = declare[WorkloadsInput, None]("AwaitBaseline", "validating")
	ListDueNodes  = declare[NodesInput, DueNodes]("ListDueNodes", bookkeeping)
	ListDownNodes = declare[NodesInput, []Node]("ListDownNodes", bookkeeping)
	PickNodes     = declare[PickInput, Picked]("PickNodes", bookkeeping)
	SteerPods     = declare[NodesInput, None]("SteerPods", bookkeeping)
	AwaitTurn     = declare[string, TurnEnd]("AwaitTurn", bookkeeping)
	AwaitBudget   = declare[NodesInput, None]("AwaitBudget", "waiting for room")
	AwaitNodes    = declare[NodesInput, None]("AwaitNodes", "validating")
)

// The activities of one node's turn.
var (
	ClaimNode      = declare[NodeInput, string]("ClaimNode", "cordoning")
	HoldNode       = declare[NodeInput, Held]("HoldNode", "cordoning")
	RunHook        = declare[HookInput, Outcome]("RunHook", "running a hook")
	DrainNode      = declare[DrainInput, Drained]("DrainNode", "draining")
	UpgradeNode    = declare[NodeInput, Outcome]("UpgradeNode", "upgrading")
	ValidateNode   = declare[ValidateInput, types.UID]("ValidateNode", "validating")
	AwaitWorkloads = declare[WorkloadsInput, None]("AwaitWorkloads", "waiting for its workloads")
	StampNode      = declare[StampInput, None]("StampNode", bookkeeping)
	ResumeNode     = declare[NodeInput, Held]("ResumeNode", bookkeeping)
	LeaveNode      = declare[NodeInput, None]("LeaveNode", bookkeeping)
	NodeGone       = declare[NodeInput, bool]("NodeGone", bookkeeping)
)

// The activities that replace a node.
var (
	CountNodes      = declare[NodeInput, Counted]("CountNodes", bookkeeping)
	AddNode         = declare[NodeInput, Outcome]("AddNode", "adding a node")
	AwaitRemoval    = declare[NodeInput, None]("AwaitRemoval", "waiting for it to go")
	FindReplacement = declare[NodeInput, Node]("FindReplacement", "waiting for a new node")
	CheckVacancy    = declare[NodeInput, bool]("CheckVacancy", bookkeeping)
	ListVacancies   = declare[NodesInput, []VacancyRecord]("ListVacancies", bookkeeping)
)

// The activities that follow a provider's roll.
var (
	ListDueGroups = declare[NodesInput, DueGroups]("ListDueGroups", bookkeeping)
	StartRoll     = declare[StartRollInput, Outcome]("StartRoll", "starting the roll")
	FollowRoll    = declare[FollowInput, Followed]("FollowRoll", "following the roll")
	ListCordoned  = declare[NodesInput, []string]("ListCordoned", bookkeeping)
)

// The activities of a Helm step.
var (
	GuardReleases  = declare[GuardInput, Verdict]("GuardReleases", "planning")
	ApplyCRDs      = declare[ReleaseInput, AppliedCRDs]("ApplyCRDs", "applying CRDs")
	UpgradeRelease = declare[ReleaseInput, bool]("UpgradeRelease", "upgrading")
	ListDeleted    = declare[ReleasesInput, []string]("ListDeleted", bookkeeping)
	CommitReleases = declare[Run, Committed]("CommitReleases", bookkeeping)
)

// The activities of a snapshot step.
var (
	PlaceSnapshot = declare[StepInput, SnapshotPlace]("PlaceSnapshot", bookkeeping)
	TakeSnapshot  = declare[SnapshotInput, Outcome]("TakeSnapshot", "saving")
)

// The activities that settle.
var (
	FindAbandoned   = declare[spec.Repair, Abandoned]("FindAbandoned", bookkeeping)
	Forbid          = declare[Run, Marks]("Forbid", bookkeeping)
	StopHolder      = declare[string, None]("StopHolder", "cleaning up")
	StopWork        = declare[WorkInput, Outcome]("StopWork", "cleaning up")
	ReleaseNode     = declare[ReleaseNodeInput, Released]("ReleaseNode", "releasing")
	RollBackRelease = declare[RollBackInput, RolledBack]("RollBackRelease", "rolling back")
	SettleApplied   = declare[Run, []string]("SettleApplied", "cleaning up")
	RunUndo         = declare[UndoInput, Outcome]("RunUndo", "undoing")
	DropUndo        = declare[UndoInput, None]("DropUndo", bookkeeping)
	RecordProblem   = declare[ProblemInput, None]("RecordProblem", bookkeeping)
	ForgetProblem   = declare[ProblemInput, None]("ForgetProblem", bookkeeping)
	Finish          = declare[Run, []string]("Finish", bookkeeping)
)

// The local activities of a Delivery workflow, which the webhook receiver runs.
var (
	FindOccupant = declare[DeliveryInput, Receipt]("Occupant", bookkeeping)
	AwaitReceipt = declare[string, Receipt]("Receipt", bookkeeping)
)

// Quick names the activities that seldom wait, and may be tried as local ones. Every worker of workflows must
// register them: for one that it lacks, the SDK neither records nor replays the try.
func Quick() []string { return []string{ClaimNode.Name, ListDownNodes.Name, PickNodes.Name} }
