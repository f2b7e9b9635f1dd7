// Package activities is the thin layer between workflows and the world: each
// activity heartbeats, calls an internal package and classifies the error.
package activities

import (
	"context"
	"os"
	"sync/atomic"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/cleanup/runlookup"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/drain"
)

// set is the activities of one cluster.
type set struct {
	cleanup.Undoer
	temporal runlookup.Temporal
	root     contract.Dir
	// secrets are redacted from all that leaves the worker.
	secrets      redact.Secrets
	budgetQueues drain.BudgetQueues
	running      atomic.Int64
}

// Register adds one cluster's activities to r. It is for package worker, which
// programs outside this module use instead.
func Register(r worker.ActivityRegistry, target cleanup.Undoer, temporal runlookup.Temporal, root contract.Dir) {
	s := &set{Undoer: target, temporal: temporal, root: root, secrets: redact.Secrets{}}
	s.secrets.AddCredentials(redact.Unnamed, append(redact.Environment(os.Environ()), target.Cluster.Secrets()...)...)
	s.register(r)
}

func (s *set) register(r worker.ActivityRegistry) {
	serve(r, s, contract.Resolve, atOnce, s.resolve)
	serve(r, s, contract.Lock, atOnce, identified(s, void(s.lock)))
	serve(r, s, contract.Preflight, atOnce, forward(s, s.preflight))
	serve(r, s, contract.OpenStep, atOnce, forward(s, after(s.refuseEdited, s.openStep)))
	serve(r, s, contract.EndWork, atOnce, urgent(identified(s, void(s.endWork))))
	serve(r, s, contract.CheckRun, atOnce, forward(s, s.checkRun))
	serve(r, s, contract.CommitRun, atOnce, identified(s, void(s.commitRun)))
	serve(r, s, contract.Audit, atOnce, forward(s, s.audit))

	serve(r, s, contract.AwaitChecks, atOnce, forward(s, after(s.checkFiles, void(s.awaitChecks))))
	serve(r, s, contract.ListFiles, atOnce, s.listFiles)
	serve(r, s, contract.ListWrittenFiles, atOnce, s.listWrittenFiles)

	serve(r, s, contract.RecordHop, atOnce, forward(s, void(s.recordHop)))
	serve(r, s, contract.AwaitHop, atOnce, forward(s, void(s.awaitHop)))
	serve(r, s, contract.WatchSoak, atOnce, forward(s, after(s.checkFiles, s.watchSoak)))

	serve(r, s, contract.CheckCluster, atOnce, s.checkCluster)
	serve(r, s, contract.AwaitCluster, atOnce, void(s.awaitCluster))
	serve(r, s, contract.PrepareTurn, atOnce, s.prepareTurn)
	serve(r, s, contract.AwaitRepair, atOnce, s.awaitRepair)
	serve(r, s, contract.ResolveSoak, atOnce, s.resolveSoak)

	serve(r, s, contract.TerraformPlan, s.relieved, identified(s, s.terraformPlan))
	serve(r, s, contract.TerraformApply, s.relieved, identified(s, s.terraformApply))
	serve(r, s, contract.TerraformOutput, s.relieved, identified(s, s.terraformOutput))
	serve(r, s, contract.AwaitControlPlane, atOnce, forward(s, void(s.awaitControlPlane)))

	serve(r, s, contract.TakeBaseline, atOnce, forward(s, s.takeBaseline))
	serve(r, s, contract.AwaitBaseline, atOnce, forward(s, void(s.awaitBaseline)))
	serve(r, s, contract.ListDueNodes, atOnce, forward(s, s.listDueNodes))
	serve(r, s, contract.ListDownNodes, atOnce, identified(s, s.listDownNodes))
	serve(r, s, contract.PickNodes, atOnce, identified(s, s.pickNodes))
	serve(r, s, contract.SteerPods, atOnce, forward(s, void(s.steerPods)))
	serve(r, s, contract.AwaitTurn, atOnce, s.temporal.AwaitTurn)
	serve(r, s, contract.AwaitBudget, atOnce, forward(s, void(s.awaitBudget)))
	serve(r, s, contract.AwaitNodes, atOnce, forward(s, void(s.awaitNodes)))
	serve(r, s, contract.ClaimNode, atOnce, forward(s, after(s.checkFiles, s.claimNode)))
	serve(r, s, contract.HoldNode, atOnce, forward(s, s.holdNode))
	serve(r, s, contract.RunHook, s.relieved, identified(s, s.runHook))
	serve(r, s, contract.NodeGone, atOnce, urgent(identified(s, s.nodeGone)))
	serve(r, s, contract.StampNode, atOnce, forward(s, void(s.stampNode)))
	serve(r, s, contract.ResumeNode, atOnce, forward(s, s.resumeNode))
	serve(r, s, contract.LeaveNode, atOnce, urgent(identified(s, void(s.leaveNode))))
	serve(r, s, contract.DrainNode, atOnce, forward(s, s.drainNode))
	serve(r, s, contract.UpgradeNode, s.relieved, identified(s, s.upgradeNode))
	serve(r, s, contract.ValidateNode, atOnce, forward(s, s.validateNode))
	serve(r, s, contract.AwaitWorkloads, atOnce, forward(s, void(s.awaitWorkloads)))

	serve(r, s, contract.CountNodes, atOnce, forward(s, s.countNodes))
	serve(r, s, contract.AddNode, s.relieved, identified(s, s.addNode))
	serve(r, s, contract.AwaitRemoval, atOnce, identified(s, void(s.awaitRemoval)))
	serve(r, s, contract.FindReplacement, atOnce, forward(s, s.findReplacement))
	serve(r, s, contract.ListVacancies, atOnce, forward(s, s.listVacancies))
	serve(r, s, contract.CheckVacancy, atOnce, forward(s, s.checkVacancy))
	serve(r, s, contract.ListDueGroups, atOnce, forward(s, s.listDueGroups))
	serve(r, s, contract.StartRoll, s.relieved, identified(s, s.startRoll))
	serve(r, s, contract.FollowRoll, atOnce, forward(s, s.followRoll))
	serve(r, s, contract.ListCordoned, atOnce, forward(s, s.listCordoned))

	serve(r, s, contract.GuardReleases, atOnce, forward(s, s.guardReleases))
	serve(r, s, contract.ApplyCRDs, atOnce, forward(s, s.applyCRDs))
	serve(r, s, contract.UpgradeRelease, whenDone, forward(s, after(s.checkFiles, s.upgradeRelease)))
	serve(r, s, contract.ListDeleted, atOnce, forward(s, s.listDeleted))
	serve(r, s, contract.CommitReleases, atOnce, forward(s, s.commitReleases))

	serve(r, s, contract.PlaceSnapshot, atOnce, forward(s, s.placeSnapshot))
	serve(r, s, contract.TakeSnapshot, s.relieved, identified(s, s.takeSnapshot))
	serve(r, s, contract.RunCommand, s.relieved, identified(s, s.runCommand))
	serveBare(r, contract.SendNotification, s.sendNotification)

	serve(r, s, contract.FindAbandoned, atOnce, urgent(s.findAbandoned))
	serve(r, s, contract.Forbid, atOnce, urgent(identified(s, s.forbid)))
	serve(r, s, contract.StopHolder, atOnce, void(s.temporal.Stop))
	serve(r, s, contract.StopWork, s.relieved, urgent(s.stopWork))
	serve(r, s, contract.ReleaseNode, atOnce, urgent(identified(s, s.ReleaseNode)))
	serve(r, s, contract.RollBackRelease, whenDone, identified(s, s.rollBackRelease))
	serve(r, s, contract.SettleApplied, whenDone, identified(s, s.SettleApplied))
	serve(r, s, contract.ForgetProblem, atOnce, identified(s, void(s.ForgetProblem)))
	serve(r, s, contract.RunUndo, s.relieved, urgent(identified(s, s.runUndo)))
	serve(r, s, contract.DropUndo, atOnce, urgent(identified(s, void(s.dropUndo))))
	serve(r, s, contract.RecordProblem, atOnce, urgent(identified(s, void(s.RecordProblem))))
	serve(r, s, contract.Finish, atOnce, urgent(identified(s, s.Finish)))
}

// serve registers fn as the activity a.
func serve[I, O any](r worker.ActivityRegistry, s *set, a contract.Activity[I, O], mayLeave handOver, fn handler[I, O]) {
	r.RegisterActivityWithOptions(wrap(s, mayLeave, fn), activity.RegisterOptions{Name: a.Name})
}

// serveBare is serve for an activity that is too short to heartbeat, and classifies its own errors.
func serveBare[I any](r worker.ActivityRegistry, a contract.Activity[I, contract.None], fn func(context.Context, I) error) {
	r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: a.Name})
}
