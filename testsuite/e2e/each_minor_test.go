package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// catchUp writes a file whose hops restart the control plane, and whose nodes are rolled after them.
// Each hop's command logs the kubelets that its new control plane finds.
func (s *scene) catchUp(soak string) string {
	s.t.Helper()
	s.write("hop.sh", "#!/bin/sh\nset -eu\n"+s.announce("$1")+`labctl control-plane "$1"
echo "$1" $(kubectl get nodes -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}') >>kubelets
`)
	return s.upgrade(fmt.Sprintf(`eachMinor:
  via: [%s, %s]
  steps:
    - {name: control-plane, run: {exec: [./hop.sh, "${{ version }}"]}}
    - soak: {for: %s}`, lab.Older, lab.Old, soak), rollNodes)
}

func (s *scene) wantControlPlane(want string) {
	s.t.Helper()
	info, err := s.Client.ServerVersion()
	s.must(err)
	wantEqual(s.t, "the control plane", info.GitVersion, want)
}

func (s *scene) hopLeaseVersion() string {
	s.t.Helper()
	lease, err := s.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(s.ctx, "refit-hop", metav1.GetOptions{})
	s.must(err)
	return lease.ResourceVersion
}

func stepNames(status spec.Status) (names []string) {
	for _, step := range status.Steps {
		names = append(names, step.Name)
	}
	return names
}

func TestThreeMinorsInOneRunWithTheWorkerKilledInEach(t *testing.T) {
	s := newSceneBehind(t, lab.Oldest, lab.Workers(2, lab.Oldest)...)
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 2, MinAvailable: 1}))
	s.refit(0, "plan", s.catchUp("2s")).wantOutput(
		"Hop 1 of 3, to "+lab.Older+": control-plane-1-32, soak-1-32", "Hop 3 of 3, to "+lab.New+": control-plane-1-34, soak-1-34", "upgrade 2 of 2 nodes")

	worker := s.serve()
	file, hops := s.catchUp("2s"), []string{lab.Older, lab.Old, lab.New}
	s.pause(hops...)
	run := s.start("run", file, "--output", "json")
	for _, hop := range hops {
		run.awaitStart(hop)
		worker.kill()
		s.resume(hop)
		worker = s.startWorker()
	}
	status := decode[spec.Status](run.wantSettled(0))

	s.record("three-minors")
	s.wantControlPlane(lab.New)
	s.wantUpgraded("worker-1", "worker-2")
	work := slices.Concat(hops, []string{"worker-1", "worker-2"})
	s.wantStarted(work...)
	var found []string
	for _, hop := range hops {
		found = append(found, hop, lab.Oldest, lab.Oldest)
	}
	wantEqual(t, "the kubelets under each control plane", strings.Fields(s.read("kubelets")), found)
	wantEqual(t, "the last hop", status.Hops[2], spec.Hop{Version: lab.New, Steps: []string{"control-plane-1-34", "soak-1-34"}})

	record := s.hopLeaseVersion()
	again := s.outcome(0, file)
	s.wantStarted(work...)
	wantEqual(t, "the steps of the same file again", stepNames(again), []string{"nodes"})
	wantEqual(t, "what it changed", again.Report(again.EndedAt).Changed, []spec.Change{})
	wantEqual(t, "the hop's record", s.hopLeaseVersion(), record)
	s.refit(0, "plan", s.revert("It was at "+lab.Oldest, "2 nodes (worker-1, worker-2), to "+lab.Oldest), "--context", lab.Context)
}

func TestAClusterOneMinorBehindMakesOneHop(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	status := s.outcome(0, s.catchUp("1s"))
	wantEqual(t, "the steps", stepNames(status), []string{"control-plane-1-34", "soak-1-34", "nodes"})
	s.wantStarted(lab.New, "worker-1")
}

func TestKubeletsAtTheLimitAreRolledBeforeTheHop(t *testing.T) {
	s := newSceneAt(t, lab.Old, lab.Workers(1, "v1.30.2")...)
	file := s.catchUp("1s")
	s.refit(0, "plan", file).wantOutput("First, so that no kubelet falls too far behind: nodes-1-33")
	s.run(0, file)
	s.wantStarted("worker-1", lab.New, "worker-1")
	wantEqual(t, "the kubelet under the new control plane", strings.Fields(s.read("kubelets")), []string{lab.New, lab.Old})
	s.refit(2, "revert", s.name).wantOutput("Node worker-1: Kubernetes' skew policy doesn't allow a kubelet at v1.30.2")
}

func TestACheckThatTurnsBadInASoakStopsTheNextHop(t *testing.T) {
	s := newSceneBehind(t, lab.Older, lab.Workers(1, lab.Older)...)
	withCheck := func(soak string) string {
		file := s.catchUp(soak)
		content, err := os.ReadFile(file)
		s.must(err)
		return s.write("checked.yaml", strings.Replace(string(content), "{stableFor: 0s}", `{stableFor: 1s, checks: [{name: shop, exec: [sh, -c, "! cat fault"]}]}`, 1))
	}
	run := s.start("run", withCheck("10m"))
	run.awaitOutput("well for 0s of 10m")
	s.write("fault", "the cart is empty")
	run.wantSettled(1).wantOutput("step soak-1-33: a check has turned bad", "check shop", "the cart is empty")
	s.wantControlPlane(lab.Old)

	s.must(os.Remove(s.path("fault")))
	file := withCheck("1s")
	s.refit(0, "plan", file).wantOutput("Hop 1 of 2, to "+lab.Old+": soak-1-33", "Done by an earlier run: control-plane-1-33")
	wantEqual(t, "the steps", stepNames(s.outcome(0, file)), []string{"soak-1-33", "control-plane-1-34", "soak-1-34", "nodes"})
	s.wantStarted(lab.Old, lab.New, "worker-1")
}

func TestInitWritesTheHopsOfADistantTarget(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(2)...)
	s.refit(2, "init", s.path("far.yaml"), "--to", "1.30").wantOutput("can't be downgraded", "Nothing was written")
	s.refit(0, "init", s.path("far.yaml"), "--to", "1.36.1")
	s.refit(2, "plan", s.path("far.yaml")).wantOutput("file-not-filled-in")
	filled := s.write("filled.yaml", strings.ReplaceAll(s.read("far.yaml"), "[FILL_IN]", "[./node.sh]"))
	plan := decode[spec.Plan](s.refit(0, "plan", filled, "--output", "json"))
	var names []string
	for _, step := range plan.Steps {
		names = append(names, step.Name)
	}
	wantEqual(t, "the steps", names, []string{"run-1-34", "soak-1-34", "run-1-35", "soak-1-35", "run-1-36", "soak-1-36", "nodes"})
}

func TestAHopThatMovesNothingIsNotPassed(t *testing.T) {
	s := newSceneAt(t, lab.Old)
	file := s.upgrade("validate: {timeout: 1s}\neachMinor: {steps: [{run: {exec: ['true']}}]}", "run: {exec: [touch, after]}")
	s.run(1, file).wantOutput("the control plane did not reach "+lab.New, "the control plane reports "+lab.Old)
	if _, err := os.Stat(s.path("after")); err == nil {
		t.Error("the step after the hop ran")
	}
}

func TestANodeThatJoinsTooOldStopsTheHop(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	s.pause("prepare")
	s.write("prepare.sh", "#!/bin/sh\n"+s.announce("prepare"))
	run := s.start("run", s.upgrade("eachMinor: {steps: [{run: {exec: [./prepare.sh]}}, {name: move, run: {exec: [labctl, control-plane, '${{ version }}']}}]}", rollNodes))
	run.awaitStart("prepare")
	s.must(s.AddNodes(s.ctx, lab.Node{Name: "relic", Version: "v1.30.2"}))
	s.resume("prepare")
	run.wantSettled(1).wantOutput("was stopped before step move-1-34", "too far ahead of relic")
	s.wantControlPlane(lab.Old)
}

func TestHopsThatCannotBeMadeAreRefused(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	file := func(version, step string) string {
		return s.write("hops.yaml", "apiVersion: refit/v1\nkind: Upgrade\ncluster: lab\nversion: "+version+"\nsteps: [{eachMinor: {steps: [{"+step+"}]}}]\n")
	}
	s.run(2, file("v1.35.1+rke2r1", "nodes: {upgrade: {ssh: {preset: rke2}}}")).wantOutput("List a release of 1.34 in eachMinor.via, as v1.34.PATCH+rke2r1")
	s.refit(2, "plan", file("v1.340.1", rollNodes)).wantOutput("hops-impossible", "more than 15 hops")
	s.wantStarted()
}

func TestHopsWithTerraformAndHelmOutliveALocalCommand(t *testing.T) {
	s := newSceneBehind(t, lab.Older, lab.Workers(1, lab.Older)...)
	s.installMaps("app")
	s.write("values-1.33.yaml", "{tag: first}")
	s.write("values-1.34.yaml", "{tag: second}")
	s.write("infra/main.tf", `variable "to" {}
resource "terraform_data" "version" {
  input = var.to
}
`)
	file := s.upgrade(fmt.Sprintf(`eachMinor:
  via: [%s]
  steps:
    - %s
    - terraform: {dir: infra, vars: {to: "${{ version }}"}}
    - run: {exec: [labctl, control-plane, "${{ version }}"]}
    - soak: {for: 4s}`, lab.Old, helmStep(release("app", `valuesFiles: ["values-${{ version.minor }}.yaml"]`))))
	s.refit(0, "plan", file).wantOutput("It may differ after step helm-1-33", "It may differ after step terraform-1-33")

	run := s.start("run", file)
	run.awaitOutput("well for 0s of 4s")
	run.kill()
	s.wantMap("app", "first", "superseded deployed")
	s.run(0, file).wantOutput("Attached to the run in progress", "soak-1-33: all stayed well for 4s")
	s.wantControlPlane(lab.New)
	s.wantMap("app", "second", "superseded superseded deployed")

	again := s.outcome(0, file)
	wantEqual(t, "the steps of the same file again", stepNames(again), []string{"helm-1-34", "terraform-1-34"})
	wantEqual(t, "what it changed", again.Report(again.EndedAt).Changed, []spec.Change{})
}
