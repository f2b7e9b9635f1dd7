package preflight

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/spec"
)

// rules is every rule, in the order in which they run. The severity and the waiver
// of each finding are in spec/finding.go, where the decoder can reach them.
func (c *checker) rules() []rule {
	return []rule{
		{c.controlPlaneVersion, onCluster},
		{c.clusterLock, onCluster},
		{c.heldNodes, onCluster},
		{c.hopRights, onCluster},

		{c.actions, onOtherStep | onNodesStep},
		{c.snapshot, onOtherStep},
		{c.preset, beforeCordon},

		{c.moduleFiles, onTerraformStep},
		{c.terraformSettings, onTerraformStep},
		{c.inheritedBackend, onTerraformStep},
		{c.unsavedState, onTerraformStep},
		{c.applyFromInside, onTerraformStep},
		{c.moduleInSource, onTerraformStep},

		{c.unknownSkips, onNodesStep},
		{c.unknownNames, onNodesStep},
		{c.downgradedServers, onNodesStep | beforeCordon | beforeManagedRoll},
		{c.downgradeSkew, beforeCordon | beforeManagedRoll},
		{c.noneSelected, onNodesStep},
		{c.localData, onNodesStep | beforeCordon | beforeManagedRoll},
		{c.vacancies, onNodesStep},
		{c.nodeHealth, onNodesStep},

		{c.cordonedNodes, onOwnRoll},
		{c.unfinishedNodes, onOwnRoll},
		{c.provisionedNodes, onOwnRoll | beforeCordon},
		{c.protectedNodes, onOwnRoll | beforeCordon},
		{c.bootIDs, onOwnRoll | beforeCordon},
		{c.quorum, onOwnRoll | beforeCordon},
		{c.deadMembers, onOwnRoll | onManagedRoll},
		{c.groupLabels, onOwnRoll | onManagedRoll},
		{c.upgradePlans, onOwnRoll | beforeCordon},
		{c.kuredLocks, onFirstOwnRoll},
		{c.singleNode, onFirstOwnRoll},
		{c.workloads, onFirstOwnRoll},
		{c.storageHealth, onFirstOwnRoll},
		{c.nodeWebhooks, onFirstOwnRoll},
		{c.nodeRights, onOwnRoll},

		{c.outsiders, onManagedRoll},
		{c.karpenterDrift, onManagedRoll},

		{c.workerNode, onDrain},
		{c.drainObstacles, onDrain | beforeDrains},
		{c.managedDrainObstacles, onManagedRoll | beforeManagedRoll},
		{c.lastingDrainObstacles, beforeCordon},
		{c.webhookPods, onDrain | onManagedRoll},

		{c.releaseRights, onRelease},
		{c.workerRelease, onRelease},
		{c.releaseState, onRelease},

		{c.chartChange, onRehearsed},
		{c.crds, onRehearsed},
		{c.templatedCRDs, onRehearsed},
		{c.leftOverValues, onRehearsed},
		{c.refusals, onRehearsed},

		{c.skew, afterSteps},
		{c.stalePlans, afterSteps},
		{c.rehearse, afterSteps},
		{c.removedAPIs, afterSteps},
		{c.addons, onSource},
		{c.userChecks, onSource},
		{c.terraformPlans, onSource},

		{c.rights, atEnd},
		{c.unusedWaivers, atEnd},
	}
}

// rule is a check, and the moments at which it is made.
type rule struct {
	check func(context.Context, target)
	when  moment
}

// moment is a point at which rules are applied.
type moment uint

const (
	// onCluster comes once, before the steps.
	onCluster moment = 1 << iota
	// onOtherStep is a step of a kind that has no moment of its own, such as run.
	onOtherStep
	onTerraformStep
	// onNodesStep comes even if no node is due. The four after it need one that is.
	onNodesStep
	onOwnRoll
	onFirstOwnRoll
	// onDrain is a roll of refit's own that drains its nodes.
	onDrain
	onManagedRoll
	// onRelease is each release of a Helm step.
	onRelease
	// onRehearsed is a release after its dry run, which a run repeats before the step.
	onRehearsed
	// afterSteps comes once, for what depends on the order of the steps.
	afterSteps
	// onSource comes after that, if the run's files were found.
	onSource
	// atEnd is for the rules that sum up the others.
	atEnd

	// beforeCordon is one node whose turn has come, in mid-run. Only blockers count.
	beforeCordon
	// beforeManagedRoll is the same for the nodes that a provider is about to roll.
	beforeManagedRoll
	// beforeDrains is the same for a roll of refit's own that drains, after a step that may have changed the cluster.
	beforeDrains
)

// target is what a rule looks at. It has the fields that its moment can give.
type target struct {
	step spec.Step

	// selection and selected are a nodes step's. Before a cordon there is only due.
	selection     contract.Selection
	selected, due []corev1.Node

	// release is as the file has it. Its state is nil if that could not be read.
	release spec.Release
	state   *helm.State
	trial   rehearsal.Trial
}

func (t target) stepObject() string    { return "step " + t.step.Name }
func (t target) releaseObject() string { return releaseObject(t.release.Namespace, t.release.Name) }

func (t target) dueNames() map[string]bool {
	names := make(map[string]bool, len(t.due))
	for i := range t.due {
		names[t.due[i].Name] = true
	}
	return names
}

// apply runs the rules of any of the moments.
func (c *checker) apply(ctx context.Context, now moment, t target) {
	for _, r := range c.rules() {
		if r.when&now != 0 {
			r.check(ctx, t)
		}
	}
}
