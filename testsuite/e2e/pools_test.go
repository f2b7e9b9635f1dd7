package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// In these tests the commands only say what they were asked, and the test plays the cloud.
func (s *scene) cloudCommand() {
	s.write("cloud.sh", "#!/bin/sh\nset -eu\n"+s.announce("$1@${REFIT_NODE:-}:${REFIT_GROUP-none}")+`[ ! -e "fail-$1-${REFIT_NODE:-}" ]`+"\n")
}

func pooled(name, pool, version string) lab.Node {
	return lab.Node{Name: name, Role: lab.Worker, Version: version, Labels: map[string]string{"pool": pool}}
}

func (s *scene) terminateRun() {
	s.t.Helper()
	s.terminate(s.workflowID())
}

func TestEachReplacedNodeNeedsANewOneOfItsOwn(t *testing.T) {
	s := newScene(t, pooled("a-1", "a", lab.Old), pooled("a-2", "a", lab.Old), pooled("b-1", "b", lab.Old))
	worker := s.serve()
	s.cloudCommand()
	s.write("fail-remove-b-1", "")
	s.pause("remove@a-1:a", "remove@b-1:b")
	file := s.upgradeWith("revision: image-2\nonFailure: ask", `nodes: {groupBy: pool, maxUnavailable: 2, canary: false, expect: replaced,
  upgrade: {exec: [./cloud.sh, remove]}, hooks: [{at: afterUpgrade, run: {exec: [./cloud.sh, warm]}, undo: {exec: [./cloud.sh, cool]}}]}`)
	run := s.start("run", file)

	run.awaitStart("remove@a-1:a", "remove@a-2:a")
	worker.kill()
	s.deleteNode("a-1")
	s.must(s.SetNodeReady(s.ctx, "a-2", false))
	s.cordoned = []string{"a-2"}
	s.must(s.AddNodes(s.ctx, pooled("stray", "b", lab.New), pooled("stale", "a", lab.Old), pooled("new-1", "a", lab.New)))
	s.resume("remove@a-1:a")
	s.startWorker()
	run.awaitStatus("1/3 done", "waiting for a new node", `stray is new, but its label pool is "b", not "a"`, "stale is new, but its kubelet reports "+lab.Old)
	s.wantRevision("image-2", "new-1")
	s.deleteNode("stray")
	s.deleteNode("stale")
	s.must(s.AddNodes(s.ctx, pooled("new-2", "a", lab.New)))

	// The machine goes although its command fails. A retry must still miss it.
	run.awaitStart("remove@b-1:b")
	wantNoText(t, s.tool("kubectl", "--namespace=kube-system", "get", "lease", "refit-lock", "--output=json"), "node new-") // or it would grow with the roll
	s.deleteNode("b-1")
	s.resume("remove@b-1:b")
	s.answer(spec.VerbRetry, run.awaitQuestion(1))
	run.awaitStatus("b-1", "waiting for a new node")
	s.must(s.AddNodes(s.ctx, pooled("b-1", "b", lab.New)))

	run.wantSettled(0).wantOutput("3 upgraded", "kubectl delete node a-2")
	s.wantRevision("image-2", "b-1", "new-1", "new-2")
	s.record("replaced")
	s.refit(0, "report", s.name).wantOutput("3 nodes (a-1, a-2, b-1): " + lab.Old + " → " + lab.New + ", on a new machine")

	s.run(0, file)
	wantEqual(t, "the work that started", slices.Sorted(slices.Values(s.started())), []string{
		"cool@b-1:b", "cool@new-1:a", "cool@new-2:a", "remove@a-1:a", "remove@a-2:a", "remove@b-1:b", "warm@b-1:b", "warm@new-1:a", "warm@new-2:a",
	})
}

func TestASurgeAddsOneNodeForAWorkerHoweverItsRunsEnd(t *testing.T) {
	s := newScene(t, append(controlPlanes(1), pooled("a-1", "a", lab.Old))...)
	worker := s.serve()
	s.cloudCommand()
	// Only a new node lets these two leave.
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 2, MinAvailable: 1, NodeSelector: map[string]string{"pool": "a"}}))
	s.pause("add@a-1:none", "mute@a-1:none", "remove@a-1:none")
	file := s.upgradeWith("revision: image-2", `nodes: {expect: replaced, surge: {max: 1, add: {exec: [./cloud.sh, add]}},
  upgrade: {exec: [./cloud.sh, remove]}, hooks: [{at: beforeDrain, run: {exec: [./cloud.sh, mute]}}]}`)
	run := s.start("run", file)

	run.awaitStart("remove@master-1:none")
	s.deleteNode("master-1")
	s.must(s.AddNodes(s.ctx, lab.Node{Name: "master-2", Role: lab.ControlPlane, Version: lab.New}))
	run.awaitStart("add@a-1:none")
	worker.kill()
	s.resume("add@a-1:none")
	s.startWorker()
	run.awaitStatus("a-1", "waiting for a new node")
	s.wantCordoned()
	// Something else starts on a node meanwhile.
	s.must(s.AddKured(s.ctx))
	s.must(s.SetKuredLock(s.ctx, lab.KuredReboots("master-2")))
	s.must(s.AddNodes(s.ctx, pooled("a-0", "a", lab.New)))
	run.awaitStatus("holds its lock for master-2")
	s.wantCordoned()
	s.must(s.SetKuredLock(s.ctx, ""))
	run.awaitStart("mute@a-1:none")
	s.tool("temporal", "workflow", "cancel", "--workflow-id", s.workflowID())
	run.awaitStatus("letting hooks[0]")
	s.resume("mute@a-1:none")
	run.wantSettled(1)
	s.refit(0, "report", s.name).wantOutput("node a-1: what surge.add has added for it stays")
	s.record("surge-cancelled")

	// The spare has no stamp yet, and is first by name, but is not itself replaced.
	run = s.start("run", file)
	run.awaitStart("remove@a-1:none")
	wantEqual(t, "the pods on the old node", s.pods("a-1"), nil)
	s.terminateRun()
	s.resume("remove@a-1:none")
	s.await("the removal to be marked", func() error {
		return mentions(s.tool("kubectl", "get", "node", "a-1", "--output", "jsonpath={.metadata.annotations}"), "removed")
	})
	s.wantCordoned("a-1")
	s.must(s.SetNodeReady(s.ctx, "a-1", false))
	s.cordoned = []string{"a-1"}
	run.wantSettled(1)
	wantEqual(t, "the removed nodes", s.nodesThat(func(n corev1.Node) bool { return n.Labels[spec.RemovedLabel] != "" }), []string{"a-1"})
	s.wantStarted("mute@master-1:none", "remove@master-1:none", "add@a-1:none", "mute@a-1:none", "mute@a-1:none", "remove@a-1:none")
}

func TestAManagedRollIsFollowedGroupByGroupAndNeverTouched(t *testing.T) {
	s := newScene(t, pooled("worker-1", "a", lab.Old), pooled("worker-2", "b", lab.Old), pooled("worker-3", "c", lab.New))
	worker := s.serve()
	s.cloudCommand()
	file := s.upgrade("nodes: {groupBy: pool, upgrade: {managed: {start: {exec: [./cloud.sh, start]}}, timeout: 1h}}", s.runStep("last", ""))
	s.deployOn("worker-1", "ledger", 1)
	s.run(2, file).wantOutput("PodDisruptionBudget shop/ledger", "the provider's drain stalls")
	s.must(s.OwnBudget(s.ctx, "shop", "ledger"))

	s.pause("start@:a")
	run := s.start("run", file)
	run.awaitStart("start@:a")
	s.patchNode("worker-1", `{"spec": {"unschedulable": true}}`)
	s.cordoned = []string{"worker-1"}
	run.awaitStatus("starting the roll", "waiting on PodDisruptionBudget shop/ledger")
	worker.kill()
	s.resume("start@:a")
	s.startWorker()
	run.awaitStatus("following the roll", "0/1 nodes at "+lab.New, "worker-1 has 1 pod left", "waiting on PodDisruptionBudget shop/ledger")
	s.must(s.heldNodes())
	s.wantStarted("start@:a")

	s.must(s.SetKubeletVersion(s.ctx, "worker-1", lab.New))
	run.awaitStart("start@:b")
	run.awaitStatus("still to go: worker-2")
	s.terminateRun()
	run.wantSettled(1)

	run = s.start("run", s.upgrade("nodes: {upgrade: {managed: {}}}", s.runStep("last", "")))
	run.awaitOutput("2/3 nodes at " + lab.New)
	s.wantStarted("start@:a", "start@:b")
	s.deleteNode("worker-2")
	s.must(s.AddNodes(s.ctx, pooled("worker-4", "b", lab.New)))
	run.wantSettled(0).wantOutput("someone else has cordoned worker-1")
	s.wantStarted("start@:a", "start@:b", "last")
	s.record("managed")
}

func TestAnApplyShowsTheRollInsideIt(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	s.blockDrain()
	s.pause("pool")
	s.write("pool.sh", "#!/bin/sh\n"+s.announce("pool"))
	s.write("pool/main.tf", `resource "terraform_data" "pool" {
  provisioner "local-exec" { command = "`+s.path("pool.sh")+`" }
}`)
	run := s.start("run", s.upgrade("terraform: {dir: pool}"))
	run.awaitStart("pool")

	s.must(s.SetKubeletVersion(s.ctx, "worker-2", lab.New))
	s.patchNode("worker-1", `{"spec": {"unschedulable": true}}`)
	s.cordoned = []string{"worker-1"}
	run.awaitStatus("terraform_data.pool", "1/2 nodes at "+lab.New, "waiting on PodDisruptionBudget shop/ledger")
	s.resume("pool")
	run.wantSettled(0)
}
