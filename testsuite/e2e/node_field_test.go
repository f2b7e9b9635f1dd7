package e2e

import (
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestARetryMendsADownNodeBeforeItWaitsForItsWorkloads(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	s.deployOn("worker-1", "ledger", 0)
	s.nodeCommand(`[ -e "` + s.path("mended") + `" ]`)
	s.pause("worker-1")
	run := s.start("run", s.upgradeWith("onFailure: ask", rollNodes))
	run.awaitStart("worker-1")
	s.must(s.SetNodeReady(s.ctx, "worker-1", false))
	s.resume("worker-1")
	run.awaitQuestion(1)

	s.write("mended", "")
	s.paste(0, run.command("refit retry"))

	run.awaitStatus("it is not Ready")
	s.wantStarted("worker-1", "worker-1")
	s.must(s.SetNodeReady(s.ctx, "worker-1", true))
	run.wantSettled(0)
	s.wantUpgraded("worker-1", "worker-2")
}

func TestPlanNamesOtherControllersOfNodes(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.shopApp("nightly-kured", 2, 0, nil)
	s.shopApp("kuredeem", 2, 0, nil)
	s.wantPlan(0, rollNodes, "warning other-owner-controller Deployment shop/nightly-kured")
}

func TestVendorVersionsAreNotTakenForPrereleases(t *testing.T) {
	s := newScene(t, lab.Node{Name: "eks", Version: lab.New + "-eks-113cf36"}, lab.Node{Name: "gke", Version: lab.New + "-gke.1200"},
		lab.Node{Name: "k3s", Version: lab.New + "+k3s1"}, lab.Node{Name: "old", Version: lab.Old + "-eks-113cf36"})
	s.serve()
	s.nodeCommand(`REFIT_VERSION="$REFIT_VERSION-eks-ecaa3a6"`)

	s.run(0, s.upgrade(rollNodes))

	s.wantStarted("old")
}
