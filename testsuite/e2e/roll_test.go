package e2e

import (
	"slices"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// wantInFlight waits for the paused commands of these nodes, and wants no other node cordoned.
func (p *process) wantInFlight(nodes ...string) {
	p.s.t.Helper()
	p.awaitStart(nodes...)
	p.s.wantCordoned(nodes...)
}

func TestControlPlaneThenCanaryThenTheBudget(t *testing.T) {
	// By name alone, the last control-plane node would come after the workers.
	s := newScene(t, slices.Concat(controlPlanes(1), workers(4), []lab.Node{{Name: "zeta", Role: lab.ControlPlane, Version: lab.Old}, loneEtcd})...)
	s.serve()
	s.pause("master-1", "zeta", "worker-1", "worker-2", "worker-3", "worker-4")
	run := s.start("run", s.upgrade("nodes: {maxUnavailable: 2, upgrade: {exec: [./node.sh]}}"))

	for _, alone := range []string{"master-1", "zeta", "worker-1"} {
		run.wantInFlight(alone)
		s.resume(alone)
	}
	run.wantInFlight("worker-2", "worker-3")
	s.resume("worker-2")
	run.wantInFlight("worker-3", "worker-4")
	s.resume("worker-3", "worker-4")

	run.wantSettled(0)
	s.wantUpgraded("etcd-1", "master-1", "worker-1", "worker-2", "worker-3", "worker-4", "zeta")
}

func TestPercentageRoundsDownWithNoCanary(t *testing.T) {
	s := newScene(t, workers(3)...)
	s.serve()
	s.pause("worker-1", "worker-2")
	run := s.start("run", s.upgrade("nodes: {maxUnavailable: 90%, canary: false, upgrade: {exec: [./node.sh]}}"))

	run.wantInFlight("worker-1", "worker-2")
	s.resume("worker-1", "worker-2")

	run.wantSettled(0)
	s.wantUpgraded("worker-1", "worker-2", "worker-3")
}

func TestOnlySelectedNodesThatAreBehindAreRolled(t *testing.T) {
	blue := map[string]string{"pool": "blue"}
	s := newScene(t,
		lab.Node{Name: "behind", Version: lab.Old, Labels: blue},
		lab.Node{Name: "cordoned", Version: lab.Old, Labels: blue},
		lab.Node{Name: "current", Version: lab.New, Labels: blue},
		lab.Node{Name: "skipped", Version: lab.Old, Labels: blue},
		lab.Node{Name: "unselected", Version: lab.Old})
	s.serve()
	for _, node := range []string{"current", "skipped", "unselected"} {
		s.deployOn(node, "on-"+node, 0)
	}
	pods := s.pods("")
	s.tool("kubectl", "cordon", "cordoned")
	s.cordoned = []string{"cordoned"}

	s.run(0, s.upgrade("nodes: {selector: pool=blue, skip: [skipped], upgrade: {exec: [./node.sh]}}")).wantOutput("stays cordoned")

	s.wantStarted("behind", "cordoned")
	s.wantUpgraded("behind", "cordoned", "current")
	wantEqual(t, "the pods on the other nodes", s.pods(""), pods)
}

func TestNodeThatIsDownGoesFirstOrSpendsTheBudget(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	s.must(s.SetNodeReady(s.ctx, "worker-2", false))

	// At the target it isn't due, so it only takes up the one place.
	s.must(s.SetKubeletVersion(s.ctx, "worker-2", lab.New))
	s.wantPlan(2, rollNodes, "blocker node-not-ready node worker-2")
	stopped := s.outcome(1, s.upgradeWith("waive: [node-not-ready]", rollNodes+"\nvalidate: {timeout: 2s}"))
	wantText(t, stopped.Message, "worker-2")
	s.wantStarted()

	s.must(s.SetKubeletVersion(s.ctx, "worker-2", lab.Old))
	s.pause("worker-2")
	run := s.start("run", s.upgrade(rollNodes))
	run.wantInFlight("worker-2")
	s.must(s.SetNodeReady(s.ctx, "worker-2", true))
	s.resume("worker-2")
	run.wantSettled(0)
	s.wantStarted("worker-2", "worker-1")
}

func TestAnnotationKeepsAHeldNodeCordoned(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 2}))
	s.pause("worker-2")
	run := s.start("run", s.upgrade(rollNodes))
	run.wantInFlight("worker-2")
	wantEqual(t, "the pods on the node while its command runs", s.pods("worker-2"), nil)

	s.tool("kubectl", "annotate", "node", "worker-2", "refit/keep-cordoned=true")
	s.cordoned = []string{"worker-2"}
	s.resume("worker-2")

	run.wantSettled(0).wantOutput("worker-2 stays cordoned")
}
