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

func TestAProvidersDowngradeIsFollowedAndRecorded(t *testing.T) {
	s := newScene(t, pooled("a-1", "a", lab.New), pooled("b-1", "b", lab.New), pooled("b-old", "b", "v1.32.9"))
	s.serve()
	s.write("start.sh", "#!/bin/sh\n"+s.announce("$REFIT_GROUP:$REFIT_DOWNGRADE"))
	run := s.start("run", s.upgrade("version: "+lab.Old+"\nnodes: {downgrade: true, groupBy: pool, upgrade: {managed: {start: {exec: [./start.sh]}}}}"))

	run.awaitStart("a:true")
	s.must(s.AddNodes(s.ctx, pooled("a-2", "a", lab.Old)))
	s.deleteNode("a-1")
	run.awaitStart("b:true")
	s.must(s.SetKubeletVersion(s.ctx, "b-1", lab.Old))

	run.wantSettled(0)
	s.refit(0, "report", s.name).wantOutput("node a-1: "+lab.New+" → removed", "node a-2: not in the cluster → "+lab.Old, "node b-1: "+lab.New+" → "+lab.Old)
	s.refit(2, "revert", s.name).wantOutput("prints no file", "Node b-1: a provider rolled")
}
