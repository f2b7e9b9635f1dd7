package spec

import (
	"maps"
	"slices"
	"strings"
)

// FindingID names a kind of finding. Upgrade files name them in waive, so they never change.
type FindingID string

// The IDs of findings. Each has a row in findingKinds, and in docs/findings.md.
const (
	FindingActionNotTried              FindingID = "action-not-tried"
	FindingAddonSupportUnknown         FindingID = "addon-support-unknown"
	FindingAddonTooNew                 FindingID = "addon-too-new"
	FindingAddonUnsupported            FindingID = "addon-unsupported"
	FindingAddonUntested               FindingID = "addon-untested"
	FindingAddonsFileUnusable          FindingID = "addons-file-unusable"
	FindingAddonsNotChecked            FindingID = "addons-not-checked"
	FindingAPICallsNotChecked          FindingID = "api-calls-not-checked"
	FindingBudgetAllowsNoEviction      FindingID = "budget-allows-no-eviction"
	FindingBudgetSpent                 FindingID = "budget-spent"
	FindingBudgetsOverlap              FindingID = "budgets-overlap"
	FindingChartDowngrade              FindingID = "chart-downgrade"
	FindingChartNewMajor               FindingID = "chart-new-major"
	FindingChartRenamed                FindingID = "chart-renamed"
	FindingChartUnusable               FindingID = "chart-unusable"
	FindingCheckFailed                 FindingID = "check-failed"
	FindingCheckNotTried               FindingID = "check-not-tried"
	FindingCheckUnusable               FindingID = "check-unusable"
	FindingClusterLocked               FindingID = "cluster-locked"
	FindingClusterNamedTwice           FindingID = "cluster-named-twice"
	FindingClusterSingleNode           FindingID = "cluster-single-node"
	FindingClusterUnreachable          FindingID = "cluster-unreachable"
	FindingCRDOfOtherRelease           FindingID = "crd-of-other-release"
	FindingCRDsApplied                 FindingID = "crds-applied"
	FindingCRDsDiffer                  FindingID = "crds-differ"
	FindingCRDsDropped                 FindingID = "crds-dropped"
	FindingCRDsInRollback              FindingID = "crds-in-rollback"
	FindingCRDsNotChecked              FindingID = "crds-not-checked"
	FindingCRDsSkipped                 FindingID = "crds-skipped"
	FindingDowngradeControlPlane       FindingID = "downgrade-control-plane"
	FindingDowngradeOnServer           FindingID = "downgrade-on-server"
	FindingDowngradeTooFar             FindingID = "downgrade-too-far"
	FindingFileInvalid                 FindingID = "file-invalid"
	FindingFileNotFilledIn             FindingID = "file-not-filled-in"
	FindingGroupLabelMissing           FindingID = "group-label-missing"
	FindingGroupLabelUnknown           FindingID = "group-label-unknown"
	FindingHopNeedsRelease             FindingID = "hop-needs-release"
	FindingHopsImpossible              FindingID = "hops-impossible"
	FindingJobHoldsDrain               FindingID = "job-holds-drain"
	FindingJobUnusable                 FindingID = "job-unusable"
	FindingNodeCordoned                FindingID = "node-cordoned"
	FindingNodeDoNotDisrupt            FindingID = "node-do-not-disrupt"
	FindingNodeHeld                    FindingID = "node-held"
	FindingNodeNotReady                FindingID = "node-not-ready"
	FindingNodeNotUpgradedInPlace      FindingID = "node-not-upgraded-in-place"
	FindingNodeUnderPressure           FindingID = "node-under-pressure"
	FindingNodeUnfinished              FindingID = "node-unfinished"
	FindingNodeWithoutBootID           FindingID = "node-without-boot-id"
	FindingNodesNoneSelected           FindingID = "nodes-none-selected"
	FindingNodesNotRolled              FindingID = "nodes-not-rolled"
	FindingNodesOnlyUnknown            FindingID = "nodes-only-unknown"
	FindingNodesSkipUnknown            FindingID = "nodes-skip-unknown"
	FindingOtherOwnerController        FindingID = "other-owner-controller"
	FindingOtherOwnerLock              FindingID = "other-owner-lock"
	FindingOtherOwnerPlan              FindingID = "other-owner-plan"
	FindingOtherOwnerRelease           FindingID = "other-owner-release"
	FindingPodDoNotDisrupt             FindingID = "pod-do-not-disrupt"
	FindingPodWithEmptyDir             FindingID = "pod-with-emptydir"
	FindingPodWithoutController        FindingID = "pod-without-controller"
	FindingPoolUnfinished              FindingID = "pool-unfinished"
	FindingSnapshotWouldFail           FindingID = "snapshot-would-fail"
	FindingPresetWouldFail             FindingID = "preset-would-fail"
	FindingProgramMissing              FindingID = "program-missing"
	FindingQuorumAtRisk                FindingID = "quorum-at-risk"
	FindingReleaseBlockedByRemovedAPI  FindingID = "release-blocked-by-removed-api"
	FindingReleaseChangesNotChecked    FindingID = "release-changes-not-checked"
	FindingReleaseDestroys             FindingID = "release-destroys"
	FindingReleaseMissing              FindingID = "release-missing"
	FindingReleaseNeverDeployed        FindingID = "release-never-deployed"
	FindingReleasePending              FindingID = "release-pending"
	FindingReleaseRefused              FindingID = "release-refused"
	FindingReleaseRevisionUnusable     FindingID = "release-revision-unusable"
	FindingReleaseRunsWorker           FindingID = "release-runs-worker"
	FindingReleaseStorageUnclear       FindingID = "release-storage-unclear"
	FindingReleaseUsesRemovedAPI       FindingID = "release-uses-removed-api"
	FindingReleaseWrittenByHelm4       FindingID = "release-written-by-helm4"
	FindingReleasesNotChecked          FindingID = "releases-not-checked"
	FindingRemovedAPICalled            FindingID = "removed-api-called"
	FindingReplacementRefused          FindingID = "replacement-refused"
	FindingReplacementUnschedulable    FindingID = "replacement-unschedulable"
	FindingReplacementsNotChecked      FindingID = "replacements-not-checked"
	FindingRightsMissing               FindingID = "rights-missing"
	FindingRoomTooLittle               FindingID = "room-too-little"
	FindingSkewKubeletTooNew           FindingID = "skew-kubelet-too-new"
	FindingSkewKubeletTooOld           FindingID = "skew-kubelet-too-old"
	FindingSkewMinorSkipped            FindingID = "skew-minor-skipped"
	FindingSkewTemplateTooNew          FindingID = "skew-template-too-new"
	FindingSourceDiffers               FindingID = "source-differs"
	FindingSourceMissing               FindingID = "source-missing"
	FindingSSHConfigUnusable           FindingID = "ssh-config-unusable"
	FindingSSHLoginFailed              FindingID = "ssh-login-failed"
	FindingSSHLoginNotTried            FindingID = "ssh-login-not-tried"
	FindingStorageNotChecked           FindingID = "storage-not-checked"
	FindingStorageUnhealthy            FindingID = "storage-unhealthy"
	FindingSurgeUnsafe                 FindingID = "surge-unsafe"
	FindingSystemUpgradePlanStale      FindingID = "system-upgrade-plan-stale"
	FindingSystemUpgradeUnusable       FindingID = "system-upgrade-unusable"
	FindingTerraformBackendUnclear     FindingID = "terraform-backend-unclear"
	FindingTerraformBackendUnknown     FindingID = "terraform-backend-unknown"
	FindingTerraformDestroys           FindingID = "terraform-destroys"
	FindingTerraformDirMissing         FindingID = "terraform-dir-missing"
	FindingTerraformInsideCluster      FindingID = "terraform-inside-cluster"
	FindingTerraformPlanFailed         FindingID = "terraform-plan-failed"
	FindingTerraformSettingIgnored     FindingID = "terraform-setting-ignored"
	FindingTerraformStateInOldCheckout FindingID = "terraform-state-in-old-checkout"
	FindingTerraformStateLocal         FindingID = "terraform-state-local"
	FindingTerraformStateUnsaved       FindingID = "terraform-state-unsaved"
	FindingTerraformVarFileUnusable    FindingID = "terraform-var-file-unusable"
	FindingTerraformVarOverridden      FindingID = "terraform-var-overridden"
	FindingTerraformWorkspaceIgnored   FindingID = "terraform-workspace-ignored"
	FindingTerraformWorkspaceUnclear   FindingID = "terraform-workspace-unclear"
	FindingValuesLeftOver              FindingID = "values-left-over"
	FindingValuesUnusable              FindingID = "values-unusable"
	FindingVersionDowngrade            FindingID = "version-downgrade"
	FindingVersionUnreached            FindingID = "version-unreached"
	FindingVolumeOnReplacedNode        FindingID = "volume-on-replaced-node"
	FindingWaiverUnused                FindingID = "waiver-unused"
	FindingWebhookGuardsNodes          FindingID = "webhook-guards-nodes"
	FindingWebhookOnlyPod              FindingID = "webhook-only-pod"
	FindingWorkerCannotMove            FindingID = "worker-cannot-move"
	FindingWorkloadDowntime            FindingID = "workload-downtime"
	FindingWorkloadSingleReplica       FindingID = "workload-single-replica"
	FindingWorkloadUnhealthy           FindingID = "workload-unhealthy"
)

// findingKind is what holds for every finding of one ID.
type findingKind struct {
	severity severities
	// unchecked is true for a check that could not run.
	unchecked bool
	// insteadOfWaiver is set if a run could not go past the finding, or would break a promise.
	insteadOfWaiver string
}

// severities are those that a kind of finding can have, before any waiver.
type severities string

const (
	blocker severities = "blocker"
	warning severities = "warning"
	either  severities = "blocker or warning"
)

var findingKinds = map[FindingID]findingKind{
	FindingActionNotTried:              {severity: warning, unchecked: true},
	FindingAddonSupportUnknown:         {severity: warning, unchecked: true},
	FindingAddonTooNew:                 {severity: either},
	FindingAddonUnsupported:            {severity: either},
	FindingAddonUntested:               {severity: warning},
	FindingAddonsFileUnusable:          {severity: blocker, insteadOfWaiver: "mend the file, or take it out of addons"},
	FindingAddonsNotChecked:            {severity: warning, unchecked: true},
	FindingAPICallsNotChecked:          {severity: warning, unchecked: true},
	FindingBudgetAllowsNoEviction:      {severity: either},
	FindingBudgetSpent:                 {severity: either},
	FindingBudgetsOverlap:              {severity: either},
	FindingChartDowngrade:              {severity: blocker},
	FindingChartNewMajor:               {severity: blocker, insteadOfWaiver: "give the release a version"},
	FindingChartRenamed:                {severity: blocker},
	FindingChartUnusable:               {severity: blocker, insteadOfWaiver: "mend the chart, which a run must pin before it starts"},
	FindingCheckFailed:                 {severity: blocker, unchecked: true},
	FindingCheckNotTried:               {severity: warning, unchecked: true},
	FindingCheckUnusable:               {severity: blocker},
	FindingClusterLocked:               {severity: blocker, insteadOfWaiver: "wait for the other run, or use refit repair"},
	FindingClusterNamedTwice:           {severity: either, insteadOfWaiver: "keep only one of the names in the fleet"},
	FindingClusterSingleNode:           {severity: warning},
	FindingClusterUnreachable:          {severity: blocker, unchecked: true, insteadOfWaiver: "mend the kubeconfig or the network"},
	FindingCRDOfOtherRelease:           {severity: blocker, insteadOfWaiver: "set crds to skip"},
	FindingCRDsApplied:                 {severity: warning},
	FindingCRDsDiffer:                  {severity: either, insteadOfWaiver: "set crds to apply or skip"},
	FindingCRDsDropped:                 {severity: warning},
	FindingCRDsInRollback:              {severity: warning},
	FindingCRDsNotChecked:              {severity: warning, unchecked: true},
	FindingCRDsSkipped:                 {severity: warning},
	FindingDowngradeControlPlane:       {severity: blocker, insteadOfWaiver: "leave the node out with selector or skip"},
	FindingDowngradeOnServer:           {severity: blocker},
	FindingDowngradeTooFar:             {severity: blocker, insteadOfWaiver: "choose a version within the skew policy"},
	FindingFileInvalid:                 {severity: blocker, insteadOfWaiver: "correct the file"},
	FindingFileNotFilledIn:             {severity: blocker, insteadOfWaiver: "fill in the marked place"},
	FindingGroupLabelMissing:           {severity: warning},
	FindingGroupLabelUnknown:           {severity: blocker},
	FindingHopNeedsRelease:             {severity: blocker, insteadOfWaiver: "name the release in via"},
	FindingHopsImpossible:              {severity: blocker, insteadOfWaiver: "go to a nearer version first"},
	FindingJobHoldsDrain:               {severity: warning},
	FindingJobUnusable:                 {severity: blocker},
	FindingNodeCordoned:                {severity: warning},
	FindingNodeDoNotDisrupt:            {severity: blocker},
	FindingNodeHeld:                    {severity: blocker, insteadOfWaiver: "wait for the other run, or use refit repair"},
	FindingNodeNotReady:                {severity: either},
	FindingNodeNotUpgradedInPlace:      {severity: blocker},
	FindingNodeUnderPressure:           {severity: warning},
	FindingNodeUnfinished:              {severity: warning},
	FindingNodeWithoutBootID:           {severity: blocker, insteadOfWaiver: "take reboot out of expect"},
	FindingNodesNoneSelected:           {severity: blocker},
	FindingNodesNotRolled:              {severity: either},
	FindingNodesOnlyUnknown:            {severity: warning},
	FindingNodesSkipUnknown:            {severity: either},
	FindingOtherOwnerController:        {severity: warning},
	FindingOtherOwnerLock:              {severity: warning},
	FindingOtherOwnerPlan:              {severity: either},
	FindingOtherOwnerRelease:           {severity: either},
	FindingPodDoNotDisrupt:             {severity: either},
	FindingPodWithEmptyDir:             {severity: blocker, insteadOfWaiver: "set drain.emptyDir to delete, or select the pod in drain.evict"},
	FindingPodWithoutController:        {severity: blocker, insteadOfWaiver: "set drain.barePods to delete, or select the pod in drain.evict"},
	FindingPoolUnfinished:              {severity: warning},
	FindingSnapshotWouldFail:           {severity: either},
	FindingPresetWouldFail:             {severity: either},
	FindingProgramMissing:              {severity: blocker},
	FindingQuorumAtRisk:                {severity: either},
	FindingReleaseBlockedByRemovedAPI:  {severity: blocker},
	FindingReleaseChangesNotChecked:    {severity: warning, unchecked: true},
	FindingReleaseDestroys:             {severity: either, insteadOfWaiver: "name the objects in the release's allowDestroy, or set the step's onDestroy to ask"},
	FindingReleaseMissing:              {severity: blocker, insteadOfWaiver: "set install to true"},
	FindingReleaseNeverDeployed:        {severity: blocker, insteadOfWaiver: "upgrade, roll back or uninstall the release with helm first"},
	FindingReleasePending:              {severity: blocker, insteadOfWaiver: "free the release with refit repair --release"},
	FindingReleaseRefused:              {severity: blocker},
	FindingReleaseRevisionUnusable:     {severity: blocker, insteadOfWaiver: "name a revision that worked, or a chart and values"},
	FindingReleaseRunsWorker:           {severity: blocker, insteadOfWaiver: "upgrade that release with helm, between runs"},
	FindingReleaseStorageUnclear:       {severity: blocker, insteadOfWaiver: "set HELM_DRIVER to secret or configmap"},
	FindingReleaseUsesRemovedAPI:       {severity: either},
	FindingReleaseWrittenByHelm4:       {severity: warning},
	FindingReleasesNotChecked:          {severity: warning, unchecked: true},
	FindingRemovedAPICalled:            {severity: either},
	FindingReplacementRefused:          {severity: either},
	FindingReplacementUnschedulable:    {severity: either},
	FindingReplacementsNotChecked:      {severity: warning, unchecked: true},
	FindingRightsMissing:               {severity: either, insteadOfWaiver: "grant the rights to the run's credentials"},
	FindingRoomTooLittle:               {severity: either},
	FindingSkewKubeletTooNew:           {severity: blocker},
	FindingSkewKubeletTooOld:           {severity: blocker},
	FindingSkewMinorSkipped:            {severity: blocker},
	FindingSkewTemplateTooNew:          {severity: blocker},
	FindingSourceDiffers:               {severity: warning, insteadOfWaiver: "commit your changes, or run from the commit that the worker uses"},
	FindingSourceMissing:               {severity: blocker, insteadOfWaiver: "correct source.dir"},
	FindingSSHConfigUnusable:           {severity: blocker},
	FindingSSHLoginFailed:              {severity: blocker},
	FindingSSHLoginNotTried:            {severity: warning, unchecked: true},
	FindingStorageNotChecked:           {severity: warning, unchecked: true},
	FindingStorageUnhealthy:            {severity: warning},
	FindingSurgeUnsafe:                 {severity: blocker, insteadOfWaiver: "select the pod in drain.evict"},
	FindingSystemUpgradePlanStale:      {severity: warning},
	FindingSystemUpgradeUnusable:       {severity: blocker},
	FindingTerraformBackendUnclear:     {severity: blocker, insteadOfWaiver: "set the step's backendConfig"},
	FindingTerraformBackendUnknown:     {severity: warning},
	FindingTerraformDestroys:           {severity: either, insteadOfWaiver: "name the addresses in the step's allowDestroy, or set its onDestroy to ask"},
	FindingTerraformDirMissing:         {severity: blocker},
	FindingTerraformInsideCluster:      {severity: warning},
	FindingTerraformPlanFailed:         {severity: either},
	FindingTerraformSettingIgnored:     {severity: blocker, insteadOfWaiver: "take the setting out of the worker's environment"},
	FindingTerraformStateInOldCheckout: {severity: blocker, insteadOfWaiver: "push or remove the errored.tfstate"},
	FindingTerraformStateLocal:         {severity: blocker, insteadOfWaiver: "give the module a remote backend"},
	FindingTerraformStateUnsaved:       {severity: blocker, insteadOfWaiver: "push or remove the errored.tfstate"},
	FindingTerraformVarFileUnusable:    {severity: blocker},
	FindingTerraformVarOverridden:      {severity: warning},
	FindingTerraformWorkspaceIgnored:   {severity: blocker, insteadOfWaiver: "set the step's workspace"},
	FindingTerraformWorkspaceUnclear:   {severity: blocker, insteadOfWaiver: "set the step's workspace"},
	FindingValuesLeftOver:              {severity: blocker, insteadOfWaiver: "set valuesMode to replace or merge"},
	FindingValuesUnusable:              {severity: blocker},
	FindingVersionDowngrade:            {severity: blocker, insteadOfWaiver: "correct the version"},
	FindingVersionUnreached:            {severity: blocker, insteadOfWaiver: "add the step that upgrades the control plane, or take version out"},
	FindingVolumeOnReplacedNode:        {severity: either, insteadOfWaiver: "name the claim in the step's allowDestroy"},
	FindingWaiverUnused:                {severity: warning, insteadOfWaiver: "remove the waiver that matches nothing"},
	FindingWebhookGuardsNodes:          {severity: warning},
	FindingWebhookOnlyPod:              {severity: either},
	FindingWorkerCannotMove:            {severity: blocker, insteadOfWaiver: "name the worker's node in skip, or run the worker outside the cluster"},
	FindingWorkloadDowntime:            {severity: warning},
	FindingWorkloadSingleReplica:       {severity: warning},
	FindingWorkloadUnhealthy:           {severity: warning},
}

// FindingIDs returns every ID, sorted.
func FindingIDs() []FindingID { return slices.Sorted(maps.Keys(findingKinds)) }

// About makes a finding with the gravest severity that the ID can have.
func (id FindingID) About(object, message, remedy string) Finding {
	f := Finding{ID: id, Severity: SeverityBlocker, Object: object, Message: message, Remedy: remedy, NotChecked: findingKinds[id].unchecked}
	if findingKinds[id].severity == warning {
		f.Severity = SeverityWarning
	}
	return f
}

// InsteadOfWaiver says what to do about a finding that can't be waived. For any other ID it returns "".
func (id FindingID) InsteadOfWaiver() string { return findingKinds[id].insteadOfWaiver }

// SplitWaiver reads a waiver: an ID, and after a space the one object that it is limited to, if any.
func SplitWaiver(waiver string) (_ FindingID, object string) {
	id, object, _ := strings.Cut(strings.Join(strings.Fields(waiver), " "), " ")
	return FindingID(id), object
}
