package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/upgrader"
)

// finishedPlan is a Plan that has run on every node, with the status that the controller then gives it.
func (s *scene) finishedPlan(name, version string) {
	s.t.Helper()
	s.tool("kubectl", "apply", "-f", s.write("finished.yaml", fmt.Sprintf(`apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: %s, namespace: system-upgrade}
spec: {concurrency: 10, version: %s, nodeSelector: {matchLabels: {kubernetes.io/os: linux}}, upgrade: {image: example.com/upgrade}}
`, name, version)))
	s.tool("kubectl", "-n", upgrader.Namespace, "patch", "plans.upgrade.cattle.io", name, "--subresource=status", "--type=merge",
		"-p", fmt.Sprintf(`{"status":{"latestHash":"done","latestVersion":%q}}`, strings.ReplaceAll(version, "+", "-")))
	s.tool("kubectl", "label", "nodes", "--all", "plan.upgrade.cattle.io/"+name+"=done")
}

func (s *scene) namedFindings(exit int, file string) (found []string) {
	s.t.Helper()
	for _, f := range decode[spec.Plan](s.refit(exit, "plan", file, "--context", lab.Context, "--output", "json")).Findings {
		found = append(found, string(f.ID)+": "+f.Object)
	}
	return found
}

func TestIdlePlansBlockNothingAndAnOldOneIsNamed(t *testing.T) {
	s := newScene(t, workers(2)...)
	controller := upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	s.serve()
	s.finishedPlan("system-agent-upgrader", "v0.3.13-suc") // Rancher puts this one on all of its clusters
	s.finishedPlan("kubelets", lab.Old)
	const stale = "system-upgrade-plan-stale: Plan system-upgrade/kubelets"

	s.refit(2, "plan", s.upgrade(rollWith("expect: replaced")), "--context", lab.Context).wantOutput("it would take each new machine back to " + lab.Old)
	s.patchNode("worker-2", `{"metadata":{"labels":{"plan.upgrade.cattle.io/system-agent-upgrader":"earlier"}}}`)
	wantEqual(t, "the findings", s.namedFindings(2, s.upgrade(rollNodes)), []string{"other-owner-plan: Plan system-upgrade/system-agent-upgrader", stale})
	s.patchNode("worker-2", `{"metadata":{"labels":{"plan.upgrade.cattle.io/system-agent-upgrader":"done"}}}`)
	wantEqual(t, "the findings", s.namedFindings(0, s.upgrade(rollNodes)), []string{stale})

	s.run(0, s.upgrade(rollNodes))

	s.wantUpgraded("worker-1", "worker-2")
	report := s.refit(0, "report", s.name).stdout()
	wantText(t, report, "Plan system-upgrade/kubelets: It stays at "+lab.Old, `"version: `+lab.New+`"`)
	wantNoText(t, report, "system-agent-upgrader")
	plan, err := controller.Plans.Get(s.ctx, "kubelets", metav1.GetOptions{})
	s.must(err)
	wantEqual(t, "the Plan's generation", plan.GetGeneration(), int64(1))
}

const oldK3s, newK3s = lab.Old + "+k3s1", lab.New + "+k3s1"

// pinnedController is the controller's Deployment, which its published manifests keep to control-plane nodes.
const pinnedController = `apiVersion: apps/v1
kind: Deployment
metadata: {name: system-upgrade-controller, namespace: system-upgrade}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {upgrade.cattle.io/controller: system-upgrade-controller}}
  template:
    metadata: {labels: {upgrade.cattle.io/controller: system-upgrade-controller, part: controller}}
    spec:
      nodeSelector: {node-role.kubernetes.io/control-plane: "true"}
      containers: [{name: controller, image: example.invalid/controller}]
`

// ownPlan writes a user's Plan for all nodes.
func (s *scene) ownPlan(version string) (file string) {
	return s.write("own-"+version+".yaml", `apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: k3s, namespace: system-upgrade}
spec:
  version: `+version+`
  concurrency: 1
  cordon: true
  nodeSelector: {matchLabels: {kubernetes.io/os: linux}}
  upgrade: {image: rancher/k3s-upgrade}
`)
}

// awaitPlanPod returns a pod of any Plan that waits for the test to play its kubelet.
func (s *scene) awaitPlanPod() corev1.Pod {
	s.t.Helper()
	var pods *corev1.PodList
	s.await("a Plan's pod", func() (err error) {
		pods, err = s.Client.CoreV1().Pods(upgrader.Namespace).List(s.ctx,
			metav1.ListOptions{LabelSelector: upgrader.PlanLabel, FieldSelector: "status.phase=Pending,spec.nodeName!="})
		s.must(err)
		return unless(len(pods.Items) > 0, "none is pending")
	})
	return pods.Items[0]
}

// playOwnPlan has the user's Plan visit each node, and returns once the controller has labelled them all.
func (s *scene) playOwnPlan(version string) {
	s.t.Helper()
	for range s.nodes() {
		pod := s.awaitPlanPod()
		s.patchNode(pod.Spec.NodeName, `{"spec":{"unschedulable":true}}`)
		s.must(s.SetKubeletVersion(s.ctx, pod.Spec.NodeName, version))
		s.endPod(pod, 0)
	}
	s.tool("kubectl", "-n", upgrader.Namespace, "wait", "--for=condition=Complete", "--timeout=2m", "plans.upgrade.cattle.io/k3s")
}

func TestTheSystemUpgradeExampleOnASingleServer(t *testing.T) {
	s := newSceneAt(t, oldK3s,
		lab.Node{Name: "server", Version: oldK3s, Labels: map[string]string{"node-role.kubernetes.io/control-plane": "true"}},
		lab.Node{Name: "agent", Version: oldK3s})
	upgrader.Install(t, s.Cluster, upgrader.BareCRD).Run(t)
	s.serve()
	s.tool("kubectl", "apply", "-f", s.write("controller.yaml", pinnedController), "-f", s.ownPlan(oldK3s))
	s.playOwnPlan(oldK3s)
	s.must(s.AwaitDeployments(s.ctx, upgrader.Namespace))
	controllerPod := func() string {
		return s.tool("kubectl", "-n", upgrader.Namespace, "get", "pods", "-l", "part=controller", "-o", "name")
	}
	before := controllerPod()
	s.example("system-upgrade", "upgrade.yaml")
	s.refit(0, "plan", s.initAs("k3s", newK3s, "busybox", "plans.yaml")).wantOutput("Plan system-upgrade/k3s", `"version: `+newK3s+`"`)

	run := s.start("run", s.write("upgrade.yaml", s.read("upgrade.yaml")+"validate: {stableFor: 0s}\n"))
	pod := run.awaitPod("server")
	wantEqual(t, "the controller's pod", controllerPod(), before)
	wantEqual(t, "the image", pod.Spec.Containers[0].Image, "rancher/k3s-upgrade:"+lab.New+"-k3s1")
	s.wantCordoned("server")
	// The image restarts k3s, which can cut its own pod off. A second pod then finds the work done.
	s.must(s.RestartControlPlane(s.ctx, newK3s))
	s.must(s.SetKubeletVersion(s.ctx, "server", newK3s))
	s.endPod(pod, 255)
	s.endPod(run.awaitPod("server"), 0)
	pod = run.awaitPod("agent")
	s.wantCordoned("agent")
	s.must(s.SetKubeletVersion(s.ctx, "agent", newK3s))
	s.endPod(pod, 0)

	run.wantSettled(0).wantOutput("2 upgraded", "Plan system-upgrade/k3s: It stays at "+oldK3s)
	wantEqual(t, "the Plans", s.tool("kubectl", "get", "plans.upgrade.cattle.io", "-A", "-o", "name"), "plan.upgrade.cattle.io/k3s\n")
}

func TestAManagedStepFollowsTheControllersOwnRoll(t *testing.T) {
	s := newSceneAt(t, lab.New, lab.Workers(2, oldK3s)...)
	upgrader.Install(t, s.Cluster, upgrader.BareCRD).Run(t)
	s.serve()
	s.tool("kubectl", "apply", "-f", s.ownPlan(oldK3s))
	s.playOwnPlan(oldK3s)

	run := s.start("run", s.upgrade(fmt.Sprintf("nodes: {upgrade: {managed: {start: {exec: [kubectl, apply, -f, %q]}}}}", s.ownPlan(newK3s))))
	s.playOwnPlan(newK3s)

	wantNoText(t, run.wantSettled(0).output(), "It stays at")
	s.wantCordoned()
}

func TestAFailedJobIsNotRepeatedOnANodeThatTheWardenHasFreed(t *testing.T) {
	s := newScene(t, workers(1)...)
	controller := upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	stop := controller.Run(t)
	worker, warden := s.serve(), s.startWarden()
	run := s.start("run", s.upgrade("nodes: {upgrade: {systemUpgrade: {image: example.com/upgrade}, timeout: 20s}}"))
	plan := run.awaitPod("worker-1").Labels[upgrader.PlanLabel]

	// The Plan is as a worker leaves it that dies before it has seen the Job. That Job then fails at its deadline.
	worker.kill()
	s.tool("kubectl", "-n", upgrader.Namespace, "patch", "plans.upgrade.cattle.io", plan, "--type=merge", "-p", `{"spec":{"version":"`+lab.New+`"}}`)
	warden.awaitWardenEvent("worker-1", "WardenReleased")
	s.wantFreed()

	// Kubernetes deletes a Job some minutes after its end, and a controller that restarts looks at every Plan.
	stop()
	s.tool("kubectl", "-n", upgrader.Namespace, "delete", "jobs", "--all")
	s.awaitNoJobs()
	controller.Run(t)
	s.tool("kubectl", "apply", "-f", s.ownPlan(oldK3s))
	s.endPod(s.awaitPlanPod(), 0)
	s.tool("kubectl", "-n", upgrader.Namespace, "wait", "--for=condition=Complete", "--timeout=2m", "plans.upgrade.cattle.io/k3s")
	wantEqual(t, "the Jobs of refit's Plan", s.tool("kubectl", "-n", upgrader.Namespace, "get", "jobs", "-l", "refit/work", "-o", "name"), "")

	s.must(s.SetKubeletVersion(s.ctx, "worker-1", lab.New))
	s.startWorker()
	run.wantSettled(0).wantOutput("was lost, but the node is Ready at " + lab.New)
}
