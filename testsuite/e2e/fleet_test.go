package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

const (
	stagingWave    = "{name: staging, clusters: [staging], soak: 2s}"
	productionWave = "{name: production, approval: true, maxConcurrent: 2, clusters: [prod-eu, prod-us]}"
)

func TestALocalFleetIsKilledInEachWave(t *testing.T) {
	f := newFleetScene(t, "staging", "prod-eu", "prod-us")
	file := f.fleet(rollEach, stagingWave, productionWave)
	f.pause("staging", "prod-eu", "prod-us")

	run := f.start("run", file)
	run.awaitStart("staging")
	run.kill()
	f.awaitFinisher()
	f.resume("staging")
	f.awaitNoProcess()
	f.must(f.clusters["staging"].heldNodes())
	f.refit(0, "status", file).wantOutput("its refit run command has gone")
	f.wantStarted("staging")

	run = f.refit(3, "run", file, "--until", "waiting").wantOutput("Attached", "all stayed well for 2s", "May wave production start? It upgrades prod-eu, prod-us.")
	f.paste(0, run.command("refit approve")).wantOutput("production: approved", "repeat the refit run command")
	f.refit(0, "repair", "prod-eu") // whose worker must start nothing
	f.refit(0, "status", file).wantOutput("its refit run command has gone")
	f.wantStates(spec.ClusterSucceeded, spec.ClusterPending, spec.ClusterPending)
	run = f.start("run", file)
	run.awaitStart("prod-eu", "prod-us")
	f.killFinishers()
	run.kill()
	f.resume("prod-eu", "prod-us")
	f.refit(0, "run", file).wantOutput("Attached", "Done in")
	f.wantEachUpgradedOnce()

	// The same file again changes nothing, and so has nothing to soak.
	run = f.refit(3, "run", file, "--until", "waiting")
	wantNoText(t, f.paste(0, run.command("refit reject")).output(), "refit cancel")
	f.refit(1, "run", file).wantOutput("The run that was left has ended", "wave production was rejected")
	run = f.start("run", file)
	f.paste(0, run.command("refit approve"))
	run.wantExit(0).wantOutput("soaked in an earlier run")
	f.wantEachUpgradedOnce()
}

func TestAFleetFromTheTemporalCLIHasAWorkerKilledInEachWave(t *testing.T) {
	f := newFleetScene(t, "staging", "prod-eu", "prod-us")
	f.useTemporal()
	input := f.write("fleet.json", f.refit(0, "input", f.fleet(rollEach, stagingWave, productionWave)).stdout())
	f.pause("staging", "prod-eu")
	staging, eu := f.workerFor("staging"), f.workerFor("prod-eu")
	cli := temporalCLI{f.scene, "refit-fleet/autumn"}
	cli.run(0, "start", "--type", "Fleet", "--task-queue", "refit-fleet", "--input-file", input)
	result := cli.start("result")

	result.awaitStatus("waiting for a worker on task queue refit/prod-us")
	f.wantStarted()
	f.workerFor("prod-us")
	result.awaitStart("staging")
	staging.kill()
	f.workerFor("staging")
	f.resume("staging")

	result.awaitStatus("? Question")
	f.paste(0, f.fleetStatus().Questions[0].Choices[0].TemporalCommand)
	result.awaitStart("prod-eu")
	eu.kill()
	f.workerFor("prod-eu")
	f.resume("prod-eu")
	result.wantExit(0)
	f.wantEachUpgradedOnce()
	wantText(t, f.fleetStatus().Decisions[0].By, "temporal-cli")
	f.recordFleet("two-waves")
}

func TestAStagingClusterThatTurnsUnwellLeavesProductionUntouched(t *testing.T) {
	f := newFleetScene(t, "staging", "prod-eu")
	f.useTemporal()
	f.workerFor("staging")
	f.workerFor("prod-eu")
	file := f.fleet(rollEach, "{name: canary, clusters: [staging], soak: 10m}", "{name: production, clusters: [prod-eu]}")
	staging := f.clusters["staging"]

	run := f.start("run", file)
	run.awaitOutput("soaking for 10m")
	f.wantNothingHeld()
	f.must(staging.SetNodeReady(f.ctx, "worker-1", false))
	const cause = "staging, in wave canary, did not stay well in the soak"
	run.wantExit(1).wantOutput(cause)
	f.wantStates(spec.ClusterUnwell, spec.ClusterPending)
	f.wantStarted("staging")
	f.clusters["prod-eu"].wantUpgraded()
	f.refit(0, "report", fleetName).wantOutput(cause, "node worker-1 is not Ready", "1 node upgraded: worker-1")
	f.refit(0, "report", file, "--output", "markdown").wantOutput(cause, "<summary>staging</summary>")
	f.recordFleet("unwell")

	b := f.browse()
	b.openRun("refit-fleet/autumn", "user-metadata")
	b.awaitText("Upgrade fleet autumn, of 2 clusters", "Wave canary failed: 1 unwell", "Wave production pending: 1 pending", cause, "node worker-1 is not Ready")
	b.shoot("fleet")

	// A start with a bad file makes the fleet forget nothing.
	temporalCLI{f.scene, "refit-fleet/autumn"}.run(1, "execute", "--type", "Fleet", "--task-queue", "refit-fleet", "--input", `{"kind": "Fleet"}`)

	// A second run doesn't take the broken node for one that was down before.
	f.refit(1, "run", file).wantOutput("by an earlier run", cause)

	f.must(staging.SetNodeReady(f.ctx, "worker-1", true))
	run = f.start("run", file)
	run.awaitOutput("soaking for 10m")
	f.must(staging.StopAPIServer(f.ctx))
	run.awaitOutput("! staging: in its soak: waiting for the API server")
	f.must(staging.StartAPIServer(f.ctx))
	f.refit(0, "pause", fleetName)
	run.awaitStatus("waiting to be resumed")
	f.refit(0, "resume", fleetName)
	run.awaitStatus("about 10m left")
	f.refit(0, "skip", fleetName, "--by", "ana").wantOutput("canary: skipped by ana")
	run.wantExit(0).wantOutput("the rest was skipped by ana")
	f.wantEachUpgradedOnce()
	f.recordFleet("soak-steered")
}

func TestAFleetPassesOnAnswersAndPausesAndStopsAtAFailure(t *testing.T) {
	f := newFleetScene(t, "a", "b", "c")
	f.useTemporal()
	f.env = append(f.env, "DB_PASSWORD=canary_db_sings")
	for name := range f.clusters {
		f.workerFor(name)
	}
	f.clusterCommand(`if [ -e "break-$REFIT_CLUSTER" ]; then echo "no kubelet for $DB_PASSWORD"; exit 1; fi`)
	f.write("break-a", "")
	f.pause("b")
	file := f.fleet("validate: {stableFor: 0s}\nsteps: [{"+rollNodes+", onFailure: ask}, {run: {exec: ['true']}}]", "{name: all, maxConcurrent: 2, clusters: [a, b, c]}")

	run := f.start("run", file)
	run.awaitOutput("from step nodes of a")
	run.awaitStart("b")
	f.refit(2, "approve", fleetName).wantOutput("needs the question's --id", "refit retry fleet/autumn --id")
	f.refit(0, "pause", fleetName, "--by", "ana")
	f.resume("b")
	run.awaitOutput("waiting to be resumed, holding no node. Resume with: refit resume fleet/autumn")
	wantEqual(t, "the phase", f.fleetStatus().Phase, spec.PhaseWaiting)
	f.refit(0, "status", fleetName).wantOutput("WAVE  CLUSTER  STATE", "? Question")
	f.paste(0, run.command("refit reject")+" --by ben")
	run.awaitOutput("a: failed")
	f.refit(0, "resume", fleetName)
	run.wantExit(1).wantOutput("a, in wave all, failed", "no kubelet for [$DB_PASSWORD]", "rejected by ben")
	f.wantStates(spec.ClusterFailed, spec.ClusterSucceeded, spec.ClusterPending)
	f.wantNothingHeld()
	report := f.refit(0, "report", fleetName, "--output", "json")
	wantEqual(t, "who paused b", decode[spec.FleetReport](report).Reports[1].Decisions[0].By, "ana")
	for _, history := range f.histories("refit-fleet/autumn") {
		wantNoText(t, f.plainText(history)+report.output()+run.output(), "canary_db_sings")
	}
	f.recordFleet("rejected")

	f.tool("/bin/rm", f.path("break-a"))
	f.refit(0, "run", file).wantOutput("b: succeeded, by an earlier run")
	wantEqual(t, "the commands for b", strings.Count(f.read("started"), "b"), 1)
	f.wantStates(spec.ClusterSucceeded, spec.ClusterSucceeded, spec.ClusterSucceeded)
}

func TestHoweverAFleetEndsNothingStaysHeld(t *testing.T) {
	f := newFleetScene(t, "a", "b")
	f.useTemporal()
	f.workerFor("a")
	f.workerFor("b")
	file := f.fleet("validate: {stableFor: 0s}\nsteps: [{"+rollNodes+"}]", "{name: all, clusters: [a, b]}")
	f.clusters["a"].blockDrain()

	for _, end := range []struct {
		name, said string
		act        func()
	}{
		{"cancelled", "Cancelled", func() { f.refit(0, "cancel", fleetName) }},
		{"terminated", "Terminated", func() { f.terminate("refit-fleet/autumn") }},
		{"forced", "Terminated", func() { f.refit(0, "cancel", fleetName, "--force") }},
		{"child-terminated", "a, in wave all, failed: the workflow was terminated", func() { f.terminate("refit/a") }},
	} {
		run := f.start("run", file)
		run.awaitOutput("worker-1 draining")
		f.clusters["a"].wantCordoned("worker-1")
		end.act()
		run.wantExit(1).wantOutput(end.said, "Nothing is held")
		f.wantNothingHeld()
		if end.said != "Terminated" {
			f.recordFleet(end.name)
		}
	}
	f.wantStarted()
}

func TestAFleetChecksEveryClusterFirstAndAgainAtItsTurn(t *testing.T) {
	f := newFleetScene(t, "a", "b")
	f.useTemporal()
	f.workerFor("a")
	f.workerFor("b")
	waves := []string{"{name: first, clusters: [a]}", "{name: second, approval: true, clusters: [b]}"}

	f.refit(2, "run", f.fleet("steps: [{nodes: {upgrade: {exec: [no-such-program]}}}]", waves...)).wantOutput("in a, b", "Nothing was changed")
	f.recordFleet("refused")
	f.refit(2, "run", f.fleet("source: {git: 'file://"+f.path("nowhere")+"', ref: main}\n"+rollEach, waves...)).wantOutput("can't be checked out")
	wantText(t, f.plainText(f.histories("refit-fleet/autumn")[0]), "refit-notify/")

	f.write("pools/main.tf", `variable "size" { type = number }`)
	f.refit(2, "run", f.fleet("params: {size: '3'}\nsteps: [{terraform: {dir: pools, vars: {size: '${{ params.size }}'}}}]",
		waves[0], "{name: second, clusters: [{name: b, params: {size: large}}]}")).wantOutput("terraform-plan-failed", "in b\n")
	f.wantStates(spec.ClusterPending, spec.ClusterRefused)

	twin := f.start("worker", "--cluster", "twin="+lab.Context, "--kubeconfig", f.clusters["a"].Kubeconfig, "--root", f.dir)
	twin.awaitOutput("worker started")
	f.refit(2, "run", f.fleet(rollEach, "{name: all, clusters: [a, twin]}")).wantOutput("cluster-named-twice", "contexts a, twin")

	own := f.write("own.yaml", fmt.Sprintf("apiVersion: refit/v1\nkind: Upgrade\ncluster: %s\nsteps: [{approval: {}}]\n", "b"))
	f.refit(3, "run", own, "--until", "waiting")
	file := f.fleet(rollEach, waves...)
	run := f.start("run", file, "--worker-files")
	run.awaitOutput("b: waiting for the end of its own run")
	f.refit(2, "run", f.write("other.yaml", strings.Replace(f.read("fleet.yaml"), "second", "third", 1))).wantOutput("a different upgrade is running as fleet/autumn")
	f.refit(0, "status").wantOutput("refit status fleet/autumn")
	f.wantStarted()
	f.refit(0, "cancel", "b")

	approve := run.command("refit approve")
	f.clusterCommand("echo edited")
	f.paste(0, approve)
	run.wantExit(1).wantOutput("b, in wave second, was refused: its files")
	f.wantStarted("a")
	f.wantNothingHeld()
}

func TestNoClusterStartsWhileOneThatHasFailedCleansUp(t *testing.T) {
	f := newFleetScene(t, "a", "b", "c")
	a := f.clusters["a"]
	a.mapChart("one")
	a.hook("one", "restore", "pre-rollback", "before-hook-creation", gatedHook)
	a.install("one")
	f.write("charts/one/templates/restore.yaml", "")
	f.clusters["b"].installMaps("one")
	f.clusters["c"].installMaps("one")
	f.write("check.sh", "#!/bin/sh\n"+f.announce("$REFIT_CLUSTER")+`[ "$REFIT_CLUSTER" != a ]`)
	f.pause("b")
	const failsInA = "validate: {stableFor: 0s, timeout: %s, checks: [{name: well, exec: [./check.sh], when: [step]}]}"
	file := f.fleet("params: {timeout: 5m}\n"+fmt.Sprintf(failsInA, `"${{ params.timeout }}"`)+"\nsteps: [{"+helmStep(release("one", newTag))+"}]",
		"{name: all, maxConcurrent: 2, clusters: [{name: a, params: {timeout: 1s}}, b, c]}")

	run := f.start("run", file)
	run.await("the rollback in a", func() error { return unless(a.jobUID("restore") != "", "its hook is not there") })
	f.resume("b")
	run.awaitOutput("b: succeeded", "no other starts")
	a.openHookGate()
	run.wantExit(1)
	f.wantStates(spec.ClusterFailed, spec.ClusterSucceeded, spec.ClusterPending)
	f.wantNothingHeld()
}

func TestProductionGetsTheCommitAndTheChartsThatStagingGot(t *testing.T) {
	f := newFleetScene(t, "a", "b", "c")
	charts := f.serveCharts()
	f.env = append(f.env, "SSL_CERT_FILE="+charts.ca)
	charts.logIn()
	charts.publish("app", "1.0.0", "one")
	f.editionChart("repo/app", "1.0.0", "one", "")
	f.commit("repo")
	for _, s := range f.clusters {
		s.installEditions("local", "range", "tag")
	}
	file := f.fleet(fmt.Sprintf(`validate: {stableFor: 0s}
source: {git: 'file://%s', ref: main}
steps:
  - helm:
      releases:
        - {name: local, namespace: platform, chart: ./app}
        - {name: range, namespace: platform, repo: '%s', chart: app, version: 1.x}
        - {name: tag, namespace: platform, chart: '%s/app:1.0.0'}`, f.path("repo"), charts.repo, charts.oci),
		"{name: first, clusters: [a], soak: 1s}", "{name: second, approval: true, clusters: [b]}", "{name: third, approval: true, clusters: [c]}")

	run := f.start("run", file)
	approve := run.command("refit approve")
	charts.publish("app", "1.1.0", "two")
	f.editionChart("repo/app", "1.0.0", "two", "")
	f.commit("repo")
	f.paste(0, approve)
	run.awaitOutput("May wave third start?", "b: succeeded")
	f.clusters["b"].wantEditions("local-app=one range-app=one tag-app=one")

	charts.publish("app", "1.0.0", "again")
	f.paste(0, run.command("refit approve"))
	run.wantExit(1).wantOutput("c, in wave third, was refused: its files, the charts that it fetches")
	f.clusters["c"].wantEditions("local-app=old range-app=old tag-app=old")
}

func TestNoClusterStartsWhileAFailureIsInDoubt(t *testing.T) {
	f := newFleetScene(t, "a", "b", "c")
	f.clusterCommand(`[ ! -e "break-$REFIT_CLUSTER" ]`)
	f.write("break-a", "")
	f.pause("b")
	file := f.fleet("validate: {stableFor: 0s}\nsteps: [{"+rollNodes+", onFailure: ask}]", "{name: all, maxConcurrent: 2, clusters: [a, b, c]}")

	run := f.start("run", file)
	retry := run.command("refit retry")
	run.awaitStart("b")
	f.resume("b")
	run.awaitOutput("b: succeeded")
	run.await("the fleet to rest", func() error { return unless(f.fleetStatus().Phase == spec.PhaseWaiting, "it is at work") })
	f.refit(0, "status", fleetName).wantOutput("a step has failed in a, so no other cluster starts")
	f.wantStates(spec.ClusterWaiting, spec.ClusterSucceeded, spec.ClusterPending)

	f.tool("/bin/rm", f.path("break-a"))
	f.paste(0, retry)
	run.wantExit(0)
	clusters := f.fleetStatus().Waves[0].Clusters
	wantEqual(t, "c started before a had ended", clusters[2].StartedAt.Before(clusters[0].EndedAt), false)
	f.wantNothingHeld()
}

func TestAStagingClusterThatIsTakenBackVouchesForNothing(t *testing.T) {
	f := newFleetScene(t, "staging", "prod-eu")
	staging := f.clusters["staging"]
	for _, s := range f.clusters {
		s.installMaps("one")
	}
	file := f.fleet("validate: {stableFor: 0s}\nsteps: [{"+rollNodes+"}, {"+helmStep(release("one", newTag))+"}]",
		"{name: canary, clusters: [staging], soak: 100s}", "{name: production, clusters: [prod-eu]}")

	run := f.start("run", file)
	run.awaitOutput("soaking for")
	staging.helmWith(tools.Helm, "rollback", "one")
	run.wantExit(1).wantOutput("its upgrade was taken back", "release platform/one is back at what revision 1 had")
	f.wantStates(spec.ClusterUnwell, spec.ClusterPending)

	// The next run upgrades the release again. The node, which only the first run had to upgrade, still counts.
	run = f.start("run", file)
	run.awaitOutput("soaking for")
	f.refit(0, "report", "staging").wantOutput("release platform/one was upgraded from revision 3")
	f.must(staging.SetKubeletVersion(f.ctx, "worker-1", lab.Old))
	run.wantExit(1).wantOutput("node worker-1 is back at " + lab.Old)
	f.wantStarted("staging")
}
