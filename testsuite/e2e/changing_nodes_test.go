package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestUpgradeMayTakeItsNodeOutOfTheSelection(t *testing.T) {
	s := newScene(t, workers(2)...)
	s.serve()
	s.nodeCommand(`kubectl label node "$REFIT_NODE" image=new`)

	s.run(0, s.upgrade("nodes: {selector: image!=new, upgrade: {exec: [./node.sh]}}"))

	s.wantUpgraded("worker-1", "worker-2")
}

func TestNodeThatRegistersAnewIsRolledOnce(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.write("reimage.sh", "#!/bin/sh\n"+s.announce("$REFIT_NODE"))
	s.pause("worker-1")
	s.upgrade("nodes: {upgrade: {exec: [./reimage.sh]}}")
	noVersion := s.write("reimage.yaml", strings.Replace(s.read("upgrade-1.yaml"), "version: "+lab.New, "", 1))
	run := s.start("run", noVersion)
	run.awaitStart("worker-1")

	s.must(s.Client.CoreV1().Nodes().Delete(s.ctx, "worker-1", metav1.DeleteOptions{}))
	s.must(s.AddNodes(s.ctx, workers(1)...))
	s.resume("worker-1")

	run.wantSettled(0)
	s.wantStarted("worker-1")
}
