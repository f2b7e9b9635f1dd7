package kubeadm

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const (
	overSSH    = "over-ssh.yaml"
	throughJob = "through-job.yaml"
	// This worker is left for last, and gets a kubelet that doesn't start.
	unlucky = "w2"
)

func TestAHighlyAvailableClusterIsUpgradedTwice(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the kubeadm lab needs root")
	}
	if *refit == "" {
		inLab(t)
		return
	}
	s := newScene(t)
	s.kubectl("apply", "-f", "testdata/web.yaml")
	s.kubectl("rollout", "status", "--timeout=3m", "deployment/web")
	s.await("the Service", func(ctx context.Context) error {
		_, err := askService(ctx)
		return err
	})
	before := s.snapshot()
	s.wantVersion(oldest)
	worker := s.startWorker()

	s.planWithADeadMember()
	s.saveAndRestoreEtcd(before, "3.5")

	s.wantAWholeRoll(s.witness("the upgrade over ssh", func() { s.upgradeOverSSHAndKill(worker) }))
	s.wantWorkDoneOnce(lab.Old, nodes[:len(nodes)-1])
	s.wantNothingHeld(before)

	s.witness("the failure and its repair", s.failAndMendAWorker)
	s.wantVersion(lab.Old)
	s.wantNothingHeld(before)

	s.wantAWholeRoll(s.witness("the upgrade through Jobs", func() { s.run(0, "run", s.path(throughJob), "--set", "version="+lab.New) }))
	s.wantVersion(lab.New)
	s.wantWorkDoneOnce(lab.New, nodes)
	s.wantNothingHeld(before)

	s.saveAndRestoreEtcd(before, "3.6")
}

// planWithADeadMember stops etcd on a node that stays Ready, and then starts it again.
func (s *scene) planWithADeadMember() {
	const manifest, aside = "/etc/kubernetes/manifests/etcd.yaml", "/root/etcd.yaml"
	awaitPod := func(name string, wantReady bool) {
		s.await("pod "+name, func(ctx context.Context) error {
			pods, err := s.client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
			if err == nil && wantReady != (len(pods.Items) == 1 && podutils.IsPodReady(&pods.Items[0])) {
				return errors.New("it has not changed yet")
			}
			return err
		})
	}
	// A new member serves for a while before its pod says so.
	for _, node := range controlPlanes {
		awaitPod("etcd-"+node, true)
		awaitPod("kube-apiserver-"+node, true)
	}
	plan := append(s.sshArgs("plan", "/opt/"+lab.Old), "--context", kubeContext)
	s.run(0, plan...)
	s.on("cp3", "mv "+manifest+" "+aside)
	awaitPod("etcd-cp3", false)
	s.wantOutput(s.run(2, plan...), "quorum-at-risk", "node cp3", "its etcd member is down")
	s.on("cp3", "mv "+aside+" "+manifest)
	awaitPod("etcd-cp3", true)
	awaitPod("kube-apiserver-cp3", true)
}

// upgradeOverSSHAndKill kills the worker while the second control-plane node is down, and starts another.
func (s *scene) upgradeOverSSHAndKill(worker *exec.Cmd) {
	second := controlPlanes[1]
	run := s.start(append(s.sshArgs("run", "/opt/"+lab.Old), "--set", "selector=kubernetes.io/hostname!="+unlucky)...)
	ended := make(chan error, 1)
	go func() { ended <- run.Wait() }()
	inKubeadm := func() bool {
		calls := s.kubeadmCalls(second, lab.Old)
		return strings.Contains(calls, "start upgrade node") && !strings.Contains(calls, "end upgrade node")
	}
	for !inKubeadm() || askMember(s.t.Context(), second) == nil {
		select {
		case err := <-ended:
			s.t.Fatalf("the run ended before %s was seen to be down: %v", second, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
	lab.Must(s.t, worker.Process.Kill())
	s.t.Logf("the worker ended while %s was down: %v", second, worker.Wait())
	s.startWorker()
	lab.Must(s.t, <-ended)
}

func (s *scene) failAndMendAWorker() {
	good := "/opt/" + lab.Old
	s.on(unlucky, "cp -a "+good+" /opt/broken && rm /opt/broken/kubelet && "+
		`printf '#!/bin/sh\n[ "$1" = --version ] && echo Kubernetes `+lab.Old+`\n' | install /dev/stdin /opt/broken/kubelet`)
	s.wantOutput(s.run(1, s.sshArgs("run", "/opt/broken")...), "put back")
	s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "node/"+unlucky)
	s.on(unlucky, "systemctl is-active --quiet kubelet && kubelet --version | grep -qF "+oldest)
	s.run(0, s.sshArgs("run", good)...)
}

// sshArgs returns the arguments of the upgrade over ssh, from the binaries in a folder on each node.
func (s *scene) sshArgs(verb, binaries string) []string {
	return []string{verb, s.path(overSSH), "--set", "version=" + lab.Old, "--set", "binaries=" + binaries}
}
