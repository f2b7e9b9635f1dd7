package e2e

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestASoakCanBePausedEndedEarlyAndCancelled(t *testing.T) {
	s := newScene(t, lab.Workers(1, lab.New)...)
	worker := s.serve()
	run := s.start("run", s.upgrade("soak: {for: 10m}", "soak: {for: 1h}"))
	run.awaitOutput("well for 0s of 10m")
	run.awaitStatus("about 10m left")
	s.must(s.heldNodes())

	s.refit(0, "pause", s.name)
	run.awaitStatus("waiting to be resumed")
	wantEqual(t, "the end of a paused soak", s.status().Steps[0].ExpectedEnd, time.Time{})
	worker.kill()
	s.startWorker()
	s.refit(0, "resume", s.name)
	run.awaitStatus("about 10m left")

	s.refit(2, "approve", s.name)
	s.refit(0, "skip", s.name, "--by", "ana", "--reason", "the graphs are flat").wantOutput("soak: skipped by ana")
	run.awaitStatus("the rest was skipped by ana (the graphs are flat)", "well for 0s of 1h")
	s.refit(0, "cancel", s.name)
	run.wantSettled(1)
	s.record("soak-steered")
	status := s.status()
	wantSteps(t, status, spec.StepDone, spec.StepCancelled)
	wantEqual(t, "who ended the soak", status.Decisions[2].Step+" "+status.Decisions[2].By, "soak ana")
}

func TestASoakSeesANodeGoDownAndAsks(t *testing.T) {
	s := newScene(t, lab.Workers(2, lab.New)...)
	s.must(s.SetNodeReady(s.ctx, "worker-2", false)) // before the run, so it is no fault
	s.serve()
	run := s.start("run", s.upgrade("soak: {for: 3s}", "{soak: {for: 30s}, onFailure: ask, validate: {timeout: 2s}}"))
	run.awaitOutput("well for 0s of 30s")
	s.must(s.SetNodeReady(s.ctx, "worker-1", false))
	run.awaitStatus("these have been unwell", "node worker-1 is not Ready")
	question := s.status().Question
	wantNoText(t, question.Text, "worker-2")
	s.wantLocked()

	s.must(s.SetNodeReady(s.ctx, "worker-1", true))
	s.refit(0, "retry", s.name, "--id", question.ID)
	run.awaitStatus("under a minute left")
	s.refit(0, "skip", s.name)
	run.wantSettled(0)
	s.record("soak-retried")
}

func TestASoakSeesACrashLoop(t *testing.T) {
	s := newScene(t, lab.Workers(1, lab.New)...)
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 1}))
	run := s.start("run", s.upgrade("soak: {for: 10m}"))
	run.awaitOutput("well for 0s of 10m")
	pods, err := s.Client.CoreV1().Pods("shop").List(s.ctx, metav1.ListOptions{})
	s.must(err)
	crashed := time.Now().Add(2 * time.Second).UTC().Format(time.RFC3339)
	_, err = s.Client.CoreV1().Pods("shop").Patch(s.ctx, pods.Items[0].Name, types.MergePatchType, fmt.Appendf(nil, `{"status": {
		"conditions": [{"type": "Ready", "status": "False"}],
		"containerStatuses": [{"name": %q, "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
			"lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "startedAt": %[2]q, "finishedAt": %[2]q}}}]}}`,
		pods.Items[0].Spec.Containers[0].Name, crashed), metav1.PatchOptions{}, "status")
	s.must(err)
	run.wantSettled(1).wantOutput("pods have begun to crash", "exited with 137, OOMKilled")
}

func TestALaterRunDoesNotExcuseWhatItsHopBroke(t *testing.T) {
	s := newScene(t, lab.Workers(2, lab.New)...)
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 1, NodeSelector: map[string]string{"kubernetes.io/hostname": "worker-1"}}))
	s.write("break.sh", `#!/bin/sh
kubectl -n shop scale deployment cart --replicas=0
kubectl -n shop patch deployment cart --patch '{"spec": {"replicas": 1, "template": {"spec": {"nodeSelector": {"no": "node"}}}, "strategy": {"type": "Recreate", "rollingUpdate": null}}}'
kubectl -n shop wait deployment/cart --for=condition=Available=false
`)
	file := s.upgrade("validate: {timeout: 2s}\neachMinor: {steps: [{run: {exec: [./break.sh]}}, {soak: {for: 1s}}]}")
	for range 2 {
		s.run(1, file).wantOutput("step soak-1-34", "Deployment shop/cart")
	}
}

func TestASoakCountsWhatBreaksWhileItAwaitsItsChecks(t *testing.T) {
	s := newScene(t, lab.Workers(1, lab.New)...)
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 1}))
	s.write("break.sh", `#!/bin/sh
test -e armed && rm armed || exit 0
kubectl -n shop patch deployment cart --patch '{"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}, "strategy": {"type": "Recreate", "rollingUpdate": null}}}'
kubectl -n shop wait deployment/cart --for=condition=Available=false
`)
	file := s.upgrade("run: {exec: [touch, armed]}", "{soak: {for: 1s}, validate: {timeout: 8s, checks: [{name: late, exec: [./break.sh]}]}}")
	s.run(1, file).wantOutput("these have been unwell", "Deployment shop/cart")
}
