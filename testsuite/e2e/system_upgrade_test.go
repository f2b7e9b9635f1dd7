package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/upgrader"
)

const templatePlan = `apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: agents}
spec:
  channel: https://example.com/stable
  nodeSelector: {matchExpressions: [{key: upgrade, operator: NotIn, values: [disabled]}]}
  upgrade: {image: example.com/upgrade}
`

func (s *scene) awaitNoPlans(controller upgrader.Controller) {
	s.t.Helper()
	s.awaitNoJobs()
	left, err := controller.Plans.List(s.ctx, metav1.ListOptions{})
	s.must(err)
	wantEqual(s.t, "the number of Plans", len(left.Items), 0)
	for _, node := range s.nodes() {
		wantNoText(s.t, fmt.Sprint(node.Labels), "cattle.io")
	}
}

func TestAPlanOutlivesItsWorkerAndProvesNoVersion(t *testing.T) {
	s := newScene(t, workers(3)...)
	controller := upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	controller.Run(t)
	worker := s.serve()
	s.serveLogs("no k3s is running on this host\n")
	s.write("plans.yaml", templatePlan)
	s.patchNode("worker-3", `{"metadata":{"labels":{"upgrade":"disabled"}}}`)
	const step = "nodes: {skip: [%s], upgrade: {systemUpgrade: {plan: plans.yaml}}}"
	s.run(2, s.upgrade(fmt.Sprintf(step, ""))).wantOutput("worker-3", "no Plan of the template selects it")

	run := s.start("run", s.upgrade(fmt.Sprintf(step, "worker-3")))
	pod := run.awaitPod("worker-1")
	s.wantCordoned("worker-1")
	worker.kill()
	s.must(s.SetKubeletVersion(s.ctx, "worker-1", lab.New))
	s.endPod(pod, 0)
	s.startWorker()
	s.endPod(run.awaitPod("worker-2"), 1)
	run.wantSettled(1).wantOutput("node worker-2: pod system-upgrade/", "exited with status 1", "no k3s is running on this host")
	s.awaitNoPlans(controller)
	s.record("system-upgrade")
	s.logs("--node", "worker-2").wantOutput("no k3s is running on this host", "Ended with an error")

	run = s.start("run", s.upgrade("validate: {timeout: 5s}\n"+fmt.Sprintf(step, "worker-3")))
	s.endPod(run.awaitPod("worker-2"), 0)
	run.wantSettled(1).wantOutput("worker-2", "within 5s")
	s.wantUpgraded("worker-1")
	s.awaitNoPlans(controller)
}

func TestAPlanIsAwaitedAndRemovedAfterATerminate(t *testing.T) {
	s := newScene(t, workers(2)...)
	controller := upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	controller.Run(t)
	s.serve()
	pod := s.start("run", s.upgrade("nodes: {upgrade: {systemUpgrade: {image: example.com/upgrade}}}")).awaitPod("worker-1")

	s.terminateDuringWork()

	s.wantCordoned("worker-1")
	s.endPod(pod, 0)
	s.await("the cleanup", s.held)
	s.awaitNoPlans(controller)
}
