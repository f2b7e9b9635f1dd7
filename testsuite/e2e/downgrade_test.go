package e2e

import (
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func takeBack(version, fields string) string {
	return "version: " + version + "\nnodes: {downgrade: true, upgrade: {exec: [./node.sh]}, " + fields + "}"
}

func TestADowngradeIsRefusedBeforeAnyChange(t *testing.T) {
	s := newScene(t, append(lab.Workers(1, lab.New),
		lab.Node{Name: "master-1", Role: lab.ControlPlane, Version: lab.New}, lab.Node{Name: "server-1", Role: lab.ControlPlane, Version: lab.New + "+k3s1"})...)
	s.serve()
	file := s.upgrade(takeBack(lab.Old, "only: [master-1, server-1, gone]"), takeBack("v1.30.9", "only: [worker-1]"))

	s.refit(2, "plan", file, "--context", lab.Context).wantOutput("downgrade-control-plane", "downgrade-on-server", "downgrade-too-far", "nodes-only-unknown")
	s.run(2, file).wantOutput("node server-1: It is a control-plane node, and its kubelet comes with its control plane", "Go back no further than 1.31")
	s.wantStarted()
}

func TestADowngradeStopsOnceTheControlPlaneHasMovedOn(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(2)...)
	s.serve()
	s.pause("worker-1")
	run := s.start("run", s.upgrade(takeBack("v1.30.9", "")))
	run.awaitStart("worker-1")

	s.must(s.RestartControlPlane(s.ctx, lab.New))
	s.resume("worker-1")

	run.wantSettled(1).wantOutput("node worker-2 was not cordoned", "Go back no further than 1.31")
	s.wantStarted("worker-1")
}
