package schema

import (
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
)

// field is what a type doesn't say of one of its fields.
type field struct {
	text string
	// byDefault is JSON. It is empty for a default that depends on other fields.
	byDefault string
	required  bool
	// oneOf marks the fields of a struct of which exactly one is set, and anyOf those of which at least one is.
	oneOf, anyOf bool
	choices      []string
	form         form
	// most bounds a list's length, or a number.
	most int
	// without has the fields of the value that can't be used here, and inherits those that have no default of their own.
	without, inherits []string
}

var (
	words = strings.Fields

	onTheWorker = kindsOtherThan(spec.KindsOnTheWorker)
	forANode    = kindsOtherThan(spec.KindsForANode)
)

func kindsOtherThan(allowed []spec.ActionKind) (others []string) {
	for _, kind := range spec.ActionKinds() {
		if !slices.Contains(allowed, kind) {
			others = append(others, string(kind))
		}
	}
	return others
}

// fields has every field of all the files, by its struct's name and its own.
var fields = map[string]field{
	"Upgrade.apiVersion": {text: "The format of this file.", required: true, choices: []string{spec.APIVersion}},
	"Upgrade.kind":       {text: "What this file is.", required: true, choices: []string{spec.Kind}},
	"Upgrade.cluster":    {text: "The cluster's name on the worker. In local mode, a kubeconfig context.", required: true},
	"Upgrade.version":    {text: "The Kubernetes version to reach, with or without its v. Leave it out when Kubernetes doesn't change.", form: versionForm},
	"Upgrade.revision":   {text: "Text, or {terraformOutput: NAME}. Nodes that were not finished with this revision are rolled."},
	"Upgrade.params":     {text: "Names and default values for ${{ params.NAME }}. --set and the webhook can give others."},
	"Upgrade.source":     {text: "Where the file's relative paths start."},
	"Upgrade.windows":    {text: "When a step or a node may start. With none, that is always.", most: 50},
	"Upgrade.onFailure":  {text: "With ask, a step that fails is settled, and the run asks whether to retry, skip or end.", byDefault: `"fail"`, choices: words("fail ask")},
	"Upgrade.validate":   {text: "How the cluster must show that work is done."},
	"Upgrade.waive":      {text: "Findings that a run goes past: each an ID, or an ID and one object, as refit plan prints them.", most: 200},
	"Upgrade.addons":     {text: "Paths of files with more rows for the table of add-ons. Later ones win."},
	"Upgrade.steps":      {text: "The steps, run in order.", required: true, most: 100},

	"RevisionFromOutput.terraformOutput": {text: "An output of the Terraform steps before the roll.", required: true},

	"Source.git": {text: "A repository's URL or absolute path. The run pins the commit at its start."},
	"Source.ref": {text: "A branch, a tag or a commit hash. Required with git."},
	"Source.dir": {text: "The folder at which relative paths start, and in which commands run."},

	"Window.days":     {text: "The days on which the window opens, from Mon to Sun. With none, it opens daily.", form: dayForm},
	"Window.start":    {text: "When the window opens, such as 22:00.", required: true, form: clockForm},
	"Window.end":      {text: "When it closes. An end before start is on the next day.", required: true, form: clockForm},
	"Window.timeZone": {text: "A name from the time zone database, such as Europe/Berlin.", byDefault: `"UTC"`},

	"Validate.timeout":   {text: "How long to wait for the cluster to show that work is done.", byDefault: `"15m"`},
	"Validate.stableFor": {text: "How long it must keep showing that.", byDefault: `"10s"`},
	"Validate.checks":    {text: "Your own conditions for going on.", most: 50},

	"Check.name":       {text: "The unique name that status and failures show.", required: true},
	"Check.when":       {text: "When the check is due. By default at all four, or for a step's own check within that step.", choices: words("start node step end"), most: 4},
	"Check.resource":   {text: "Passes if some object matches, and expr is true of all that do.", oneOf: true},
	"Check.prometheus": {text: "Passes if the query returns no series.", oneOf: true},
	"Check.http":       {text: "Passes if a GET is answered with a 2xx status.", oneOf: true},
	"Check.exec":       {text: "A program on the worker and its arguments. Passes with exit code 0, and must be safe to repeat.", oneOf: true},
	"Check.ssh":        {text: "A script on the node. Passes with exit code 0.", oneOf: true, without: words("preset")},
	"Check.job":        {text: "A privileged pod on the node. Passes with exit code 0.", oneOf: true},
	"Check.env":        {text: "Extra variables for exec, ssh or job."},
	"Check.timeout":    {text: "How long one try of exec, ssh or job may take.", byDefault: `"30m"`},

	"ResourceCheck.apiVersion": {text: "The objects' API version, such as apps/v1.", required: true},
	"ResourceCheck.kind":       {text: "Their kind, such as Deployment.", required: true},
	"ResourceCheck.namespace":  {text: "Their namespace. With none, all."},
	"ResourceCheck.selector":   {text: "A label selector, written as for kubectl -l."},
	"ResourceCheck.expr":       {text: "CEL over the variable object.", required: true},

	"PrometheusCheck.url":         {text: "The server's URL, without /api/v1/query.", required: true},
	"PrometheusCheck.query":       {text: "PromQL that returns nothing while all is well.", required: true},
	"PrometheusCheck.mayBeAbsent": {text: "Metrics of the query that have no series while all is well."},
	"PrometheusCheck.tokenFile":   {text: "A file on the worker that holds a bearer token."},
	"HTTPCheck.url":               {text: "The URL to get. No redirect is followed.", required: true},
	"HTTPCheck.tokenFile":         {text: "A file on the worker that holds a bearer token."},

	"Step.name":      {text: "A unique name. By default the step's kind: nodes, nodes-2 and so on.", form: labelForm},
	"Step.version":   {text: "One hop of an upgrade over several minors. By default the top-level version.", form: versionForm},
	"Step.onFailure": {text: "What follows if this step fails. By default as at the top level.", choices: words("fail ask")},
	"Step.validate":  {text: "This step's own waits and checks. The timings default to the top-level ones.", inherits: words("timeout stableFor")},
	"Step.terraform": {text: "Plans and applies one root module."},
	"Step.nodes":     {text: "Drains and upgrades nodes."},
	"Step.snapshot":  {text: "Saves and verifies the cluster's datastore.", without: forANode},
	"Step.helm":      {text: "Upgrades Helm releases in order."},
	"Step.approval":  {text: "Waits until a person approves."},
	"Step.soak":      {text: "Waits, and fails unless checks, workloads and nodes stay well."},
	"Step.eachMinor": {text: "Repeats its steps for each minor version between the cluster's and version."},
	"Step.run":       {text: "Runs one command on the worker, at most once."},

	"EachMinor.via":   {text: "The patches to stop at, one for each minor, in rising order. A hop that has none goes to the bare minor.", form: versionForm},
	"EachMinor.steps": {text: "The steps of one hop. In them, ${{ version }} is the hop's.", required: true, most: 100, without: words("version eachMinor")},
	"Soak.for":        {text: "How long all must stay well. Only time during which a worker watches counts.", required: true},

	"Terraform.dir":           {text: "The root module's folder.", required: true},
	"Terraform.binary":        {text: "The program, looked up on the worker's PATH.", byDefault: `"terraform"`, choices: words("terraform tofu terragrunt")},
	"Terraform.workspace":     {text: "A workspace that exists. It is required if the backend has more than one."},
	"Terraform.varFiles":      {text: "Paths of .tfvars or .tfvars.json files. Later ones win."},
	"Terraform.vars":          {text: "Input variables, which win over all files. They land in Temporal's history, so hold no secret."},
	"Terraform.backendConfig": {text: "A mapping of settings, or a list of NAME=VALUE and of paths."},
	"Terraform.targets":       {text: "Addresses, as for -target."},
	"Terraform.timeout":       {text: "Interrupts one plan or one apply."},
	"Terraform.allowDestroy":  {text: "Addresses that the plan may destroy or replace. * is the only wildcard, and never matches a cluster."},
	"Terraform.onDestroy":     {text: "With ask, other destructive changes are put to a person.", byDefault: `"refuse"`, choices: words("refuse ask")},
	"Terraform.approval":      {text: "Puts every change to a person.", byDefault: "false"},
	"Terraform.retry":         {text: "How a failed apply is tried again."},
	"Terraform.expect":        {text: "What the cluster must show after the apply."},

	"Retry.attempts":                      {text: "How many applies the step may make.", byDefault: "3", most: 20},
	"Retry.delay":                         {text: "The pause between them.", byDefault: `"30s"`},
	"TerraformExpect.controlPlaneVersion": {text: "The version that the API server must report.", form: versionForm},

	"Nodes.selector":       {text: "The nodes to roll, written as for kubectl -l. By default all."},
	"Nodes.skip":           {text: "Names of nodes to leave alone."},
	"Nodes.maxUnavailable": {text: "How many nodes may be down at once: a number, or a share such as 25%.", byDefault: "1"},
	"Nodes.groupBy":        {text: "A label. Workers with different values of it never go down together."},
	"Nodes.canary":         {text: "The first worker goes alone.", byDefault: "true"},
	"Nodes.interval":       {text: "The least time from one node's end to the next one's start.", byDefault: `"0s"`},
	"Nodes.drain":          {text: "How pods leave a node."},
	"Nodes.upgrade":        {text: "What upgrades one node. With managed, the timeout defaults to 2h.", required: true},
	"Nodes.expect":         {text: "What a node must show afterwards: one word, or a list. A version that is set is always expected.", choices: words("version reboot replaced")},
	"Nodes.surge":          {text: "Adds each worker's replacement before its drain. It needs expect: replaced."},
	"Nodes.only":           {text: "Names of nodes. The step selects no other."},
	"Nodes.downgrade":      {text: "Takes kubelets that are past the step's version back to it, within the skew policy.", byDefault: "false"},
	"Nodes.allowDestroy":   {text: "Local volumes that may be lost with a replaced machine, as namespace/claim. * is the only wildcard."},
	"Nodes.hooks":          {text: "Actions for each node while it is held.", most: 10},
	"Nodes.quarantine":     {text: "Keeps a node cordoned if it may be half upgraded.", byDefault: "false"},

	"Drain.enabled":       {text: "With false, the node is only cordoned.", byDefault: "true"},
	"Drain.timeout":       {text: "How long one node's drain may take.", byDefault: `"15m"`},
	"Drain.gracePeriod":   {text: "How long an evicted pod gets to stop. By default the pod's own."},
	"Drain.emptyDir":      {text: "Unset, a pod that keeps its only data in an emptyDir stops the run. With refuse any emptyDir does, and with delete none.", choices: words("delete refuse")},
	"Drain.barePods":      {text: "With delete, pods that no controller brings back are evicted.", byDefault: `"refuse"`, choices: words("delete refuse")},
	"Drain.ignore":        {text: "Pods that stay: one selector, or a list.", most: 50},
	"Drain.waitFor":       {text: "Pods that leave by themselves: one selector, or a list.", most: 50},
	"Drain.evict":         {text: "Pods to evict despite their annotations, emptyDir and barePods: one selector, or a list.", most: 50},
	"Drain.singleReplica": {text: "auto starts a second replica first where it can, and surge insists on one. refuse starts none, and stops at an only replica that its budget pins.", byDefault: `"auto"`, choices: words("auto refuse surge")},
	"Drain.postDelay":     {text: "A wait between the drain and what follows it.", byDefault: `"0s"`},
	"Drain.onTimeout":     {text: "With delete, the pods that are left are deleted, past their budgets.", byDefault: `"fail"`, choices: words("fail delete")},

	"Surge.max": {text: "How many workers are replaced at once: a number, or a share.", byDefault: "1"},
	"Surge.add": {text: "The command that adds a worker's replacement.", required: true, without: onTheWorker},

	"Hook.at":   {text: "When the hook runs.", required: true, choices: words("beforeDrain afterDrain afterUpgrade")},
	"Hook.run":  {text: "The hook's action.", required: true, without: forANode},
	"Hook.undo": {text: "Runs before the node is released, however it fared.", without: forANode},

	"Action.exec":          {text: "A program and its arguments, run on the worker with no shell."},
	"Action.ssh":           {text: "A script or a preset, run on the node."},
	"Action.job":           {text: "A privileged pod on the node, with the node's files at /host."},
	"Action.systemUpgrade": {text: "A Plan for system-upgrade-controller."},
	"Action.managed":       {text: "Follows a roll that the provider makes."},
	"Action.env":           {text: "Extra variables. KUBECONFIG and REFIT_* are reserved."},
	"Action.timeout":       {text: "How long the action may take.", byDefault: `"30m"`},

	"SSH.script":  {text: "A script. No expression expands in it, so pass values in env.", oneOf: true},
	"SSH.preset":  {text: "A script that comes with refit.", oneOf: true, choices: words("kubeadm k3s rke2 reboot")},
	"SSH.config":  {text: "A file on the worker that ssh reads in place of its usual ones."},
	"SSH.user":    {text: "The user to log in as."},
	"SSH.passEnv": {text: "Variables of the worker's environment to hand on, such as secrets."},
	"SSH.sudo":    {text: "Runs the script through sudo.", byDefault: "false"},

	"Job.image":     {text: "The container's image.", required: true},
	"Job.command":   {text: "The container's command."},
	"Job.args":      {text: "The container's arguments."},
	"Job.passEnv":   {text: "Variables of the worker's environment to hand on, such as secrets."},
	"Job.namespace": {text: "A namespace that admits privileged pods. With none, kube-system.", form: labelForm},

	"Snapshot.ssh":     {text: "A preset or a script, run on the node.", oneOf: true},
	"Snapshot.job":     {text: "A privileged pod on the node, which runs the preset or its own command.", oneOf: true},
	"Snapshot.exec":    {text: "A program on the worker that saves there. With preset, one that runs its input with sh on the node.", oneOf: true},
	"Snapshot.preset":  {text: "The preset for job or exec: kubeadm, k3s or rke2.", choices: words("kubeadm k3s rke2 reboot")},
	"Snapshot.node":    {text: "The node to use. By default the first, by name, that has etcd and is Ready."},
	"Snapshot.dir":     {text: "The absolute path of the folder for snapshots. Required for exec with no preset.", byDefault: `"/var/backups/refit"`},
	"Snapshot.env":     {text: "Extra variables. KUBECONFIG and REFIT_* are reserved."},
	"Snapshot.timeout": {text: "How long saving and verifying may take.", byDefault: `"30m"`},

	"SystemUpgrade.plan":  {text: "The path of a file of Plans. The one that selects a node is its template.", oneOf: true},
	"SystemUpgrade.image": {text: "The upgrade image. Without a tag, it gets the version's.", oneOf: true},

	"Managed.start":   {text: "The command that starts the roll of one group. Its timeout defaults to the roll's.", without: onTheWorker, inherits: words("timeout")},
	"Managed.timeout": {text: "Another place for upgrade.timeout."},

	"Helm.rollback":  {text: "What goes back if the step fails.", byDefault: `"step"`, choices: words("step release never")},
	"Helm.onDestroy": {text: "With ask, a loss that allowDestroy doesn't cover is put to a person.", byDefault: `"refuse"`, choices: words("refuse ask")},
	"Helm.releases":  {text: "The releases, upgraded in order.", required: true, most: 200},

	"Release.name":         {text: "The name that helm list shows.", required: true},
	"Release.namespace":    {text: "The release's namespace.", required: true, form: labelForm},
	"Release.chart":        {text: "The path of a folder or an archive, an oci:// address, or a name in repo.", anyOf: true},
	"Release.revision":     {text: "A number from helm history, in place of chart and values. The release goes back to that revision.", anyOf: true},
	"Release.repo":         {text: "A repository's URL, or its name in the worker's helm repo list."},
	"Release.version":      {text: "The chart's version, or a range. By default the newest, unless that is of a new major."},
	"Release.crds":         {text: "With apply, the chart's crds folder is applied first. Required if that differs in substance from the cluster's CRDs.", choices: words("skip apply")},
	"Release.install":      {text: "Installs the release if it is missing.", byDefault: "false"},
	"Release.test":         {text: "Runs the chart's tests. A failed test fails the release.", byDefault: "false"},
	"Release.valuesMode":   {text: "With replace, the values that the release was given before are dropped. Required if valuesFiles lack some of them, or a key has left values.", choices: words("merge replace")},
	"Release.valuesFiles":  {text: "Paths of values files. Later ones win."},
	"Release.values":       {text: "Values, which win over all files. They land in Temporal's history, so hold no secret."},
	"Release.allowDestroy": {text: "Kind/name of objects that the upgrade may delete or replace although they hold data. * is the only wildcard."},
	"Release.timeout":      {text: "How long each hook may take, and the release to turn ready.", byDefault: `"15m"`},

	"Approval.message": {text: "What the person is asked."},
	"Approval.timeout": {text: "The run fails if nobody has answered by then."},

	"Run.exec":    {text: "A program and its arguments, run on the worker with no shell.", required: true},
	"Run.env":     {text: "Extra variables. KUBECONFIG and REFIT_* are reserved."},
	"Run.timeout": {text: "How long the program may run.", byDefault: `"30m"`},
	"Run.undo":    {text: "Runs if the command has started and the upgrade then doesn't succeed.", without: onTheWorker},

	"Fleet.apiVersion": {text: "The format of this file.", required: true, choices: []string{spec.APIVersion}},
	"Fleet.kind":       {text: "What this file is.", required: true, choices: []string{spec.KindFleet}},
	"Fleet.name":       {text: "Commands take the fleet as fleet/NAME.", required: true, form: labelForm},
	"Fleet.upgrade":    {text: "What each cluster gets: an upgrade file, less apiVersion, kind and cluster.", required: true, without: words("apiVersion kind cluster")},
	"Fleet.waves":      {text: "Run in order. Each starts once the one before is done and has soaked.", required: true, most: 50},

	"Wave.name":          {text: "Unique in the fleet.", required: true, form: labelForm},
	"Wave.clusters":      {text: "Started in order. Each is a name, or a name with params.", required: true, most: 1000},
	"Wave.approval":      {text: "Asks a person before the wave's first cluster.", byDefault: "false"},
	"Wave.maxConcurrent": {text: "How many of the wave's clusters are upgraded at once.", byDefault: "1", most: 100},
	"Wave.soak":          {text: "How long the wave's clusters must stay healthy after the last is done."},

	"FleetCluster.name":   {text: "The cluster's name on its worker. In local mode, a kubeconfig context.", required: true},
	"FleetCluster.params": {text: "This cluster's values for params that the upgrade declares. They win over --set."},

	"Webhook.apiVersion": {text: "The format of this file.", required: true, choices: []string{spec.APIVersion}},
	"Webhook.kind":       {text: "What this file is.", required: true, choices: words("Webhook")},
	"Webhook.url":        {text: "The start of every status URL. Without it, they follow the request's Host."},
	"Webhook.routes":     {text: "Each lets one sender start one upgrade file.", required: true, most: 1000},

	"Route.name":       {text: "The route is served at /hooks/NAME.", required: true, form: labelForm},
	"Route.provider":   {text: "Who sends, and so how a request is proved.", required: true, choices: words("github gitlab bearer")},
	"Route.secretEnv":  {text: "The name of the variable that holds the secret.", oneOf: true},
	"Route.secretFile": {text: "The path of the file that holds the secret.", oneOf: true},
	"Route.upgrade":    {text: "The path of the upgrade file or a fleet's file, from this file's folder.", required: true},
	"Route.events":     {text: "What may start the upgrade. A bearer route has none.", most: 100},
	"Route.params":     {text: "The source of each param that a request sets: branch, tag, commit or payload.PATH."},

	"EventFilter.type":              {text: "workflow_run is GitHub's, and pipeline GitLab's.", required: true, choices: words("push release workflow_run pipeline")},
	"EventFilter.repository":        {text: "The repository's whole path, such as example/platform.", required: true},
	"EventFilter.branch":            {text: "A branch's name. * stands for any text.", oneOf: true},
	"EventFilter.tag":               {text: "A tag's name. * stands for any text.", oneOf: true},
	"EventFilter.workflow":          {text: "The name or path of the workflow of a workflow_run."},
	"EventFilter.acceptBranchOrTag": {text: "Agrees that a branch and a tag of one name both match. A workflow_run needs it.", byDefault: "false"},
	"EventFilter.acceptTests":       {text: "Agrees that GitLab's Test button starts the upgrade. Its release and pipeline need it.", byDefault: "false"},
	"EventFilter.conclusion":        {text: "How a workflow_run or a pipeline must have ended.", byDefault: `"success"`},
}
