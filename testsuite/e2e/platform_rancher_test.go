package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
	"github.com/refit-project/refit/testsuite/internal/upgrader"
)

const oldRKE2, newRKE2 = lab.Old + "+rke2r1", lab.New + "+rke2r1"

// rke2Node has the role labels of k3s and RKE2, whose value is true.
func rke2Node(name, version string, roles ...string) lab.Node {
	node := lab.Node{Name: name, Version: version, Labels: map[string]string{}}
	for _, role := range roles {
		node.Labels["node-role.kubernetes.io/"+role] = "true"
	}
	return node
}

func (s *scene) taintRole(node, taint string) {
	s.t.Helper()
	s.tool("kubectl", "taint", "node", node, "node-role.kubernetes.io/"+taint)
}

// addLocalPathVolume adds a claimed folder on a node, which an upgrade in place keeps.
func (s *scene) addLocalPathVolume(node string) {
	s.t.Helper()
	s.tool("kubectl", "apply", "-f", s.write("local-path.yaml", fmt.Sprintf(`apiVersion: v1
kind: PersistentVolume
metadata: {name: local-path}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: shop, name: data, uid: 5c82e559}
  hostPath: {path: /opt/local-path-provisioner/data}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}
`, node)))
}

// hurried spares a file's run the time for which the cluster must stay healthy, and returns its path.
func (s *scene) hurried(name string) string {
	s.t.Helper()
	return s.write(name, s.read(name)+"validate: {stableFor: 0s}\n")
}

// restartAt moves a node's API server along with its kubelet, since k3s and RKE2 bring both.
func (s *scene) restartAt(name, version string) {
	s.t.Helper()
	node, err := s.Client.CoreV1().Nodes().Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	if node.Labels["node-role.kubernetes.io/control-plane"] == "true" {
		s.must(s.RestartControlPlane(s.ctx, version))
	}
	s.must(s.SetKubeletVersion(s.ctx, name, version))
}

// upgradeInPlace is a node's turn in a roll that refit only follows.
func (s *scene) upgradeInPlace(name, version string, drain bool) {
	s.t.Helper()
	s.tool("kubectl", "cordon", name)
	if drain {
		s.tool("kubectl", "drain", name, "--ignore-daemonsets", "--delete-emptydir-data")
	}
	s.restartAt(name, version)
	s.tool("kubectl", "uncordon", name)
}

// newRancher is dressed as Rancher 2.15 provisions a cluster: see addLabels and getTaints in its pkg/capr/planner.
func newRancher(t *testing.T) *scene {
	t.Helper()
	const agentHash = "7c1f0a"
	var nodes []lab.Node
	for _, name := range []string{"etcd-1", "control-plane-1", "worker-1", "worker-2"} {
		node := rke2Node(name, oldRKE2, name[:strings.LastIndex(name, "-")])
		node.Labels["rke.cattle.io/machine"], node.Labels["plan.upgrade.cattle.io/system-agent-upgrader"] = "uid-of-"+name, agentHash
		node.Annotations = map[string]string{"cluster.x-k8s.io/machine": "custom-" + name}
		nodes = append(nodes, node)
	}
	s := newSceneAt(t, oldRKE2, nodes...)
	s.taintRole("etcd-1", "etcd:NoExecute")
	s.taintRole("control-plane-1", "control-plane:NoSchedule")
	s.copyIn("testsuite/e2e/testdata/rancher")
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "cattle-system", Name: "system-upgrade-controller", Replicas: 1}))
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 2, MinAvailable: 1}))
	s.addLocalPathVolume("worker-1")

	upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	s.tool("kubectl", "apply", "-f", s.path("plans.yaml"))
	t.Cleanup(func() {
		s.must(s.Client.RESTClient().Delete().AbsPath("/apis/upgrade.cattle.io/v1/namespaces/cattle-system/plans").Do(context.WithoutCancel(s.ctx)).Error())
	})
	s.tool("kubectl", "patch", "-f", s.path("plans.yaml"), "--subresource=status", "--type=merge", "--patch", `{"status":{"latestHash":"`+agentHash+`"}}`)
	return s
}

func TestRancher(t *testing.T) {
	s := newRancher(t)
	const unit = "live/prod/cluster"
	s.env = append(s.env, "TG_TF_PATH=terraform")
	s.tool(lab.Program(t, tools.Terragrunt), "apply", "--working-dir", s.path(unit), "-auto-approve", "-var=kubernetes_version="+oldRKE2)
	example := s.example("rancher", "upgrade.yaml")

	s.write("modules/cluster/terraform.tfvars", `name = "prod"`)
	s.refit(0, "plan", s.initAs("rancher", newRKE2, "modules/cluster", "kubernetes_version")).wantOutput("Nothing blocks")

	s.write(unit+"/moved.auto.tfvars", `fleet_namespace = "other"`)
	s.refit(2, "plan", example).wantOutput("rancher2_cluster_v2 would be replaced")
	s.write(unit+"/moved.auto.tfvars", "")

	// The order is that of fullReconcile in Rancher's pkg/capr/planner.
	run := s.start("run", s.hurried("upgrade.yaml"))
	run.await("the new version in Rancher", func() error { return mentions(s.read(unit+"/prod.tfstate"), newRKE2) })
	s.upgradeInPlace("etcd-1", newRKE2, true)
	s.upgradeInPlace("control-plane-1", newRKE2, true)
	s.upgradeInPlace("worker-1", newRKE2, true)
	run.awaitOutput("3/4 nodes at "+newRKE2, "still to go: worker-2")
	s.upgradeInPlace("worker-2", newRKE2, true)
	run.wantSettled(0)
}

// The Plan and the label are those of Rancher 2.15: see k3sbasedupgrade and nodesyncer in its pkg/controllers.
func TestAClusterImportedIntoRancher(t *testing.T) {
	const enabled = "upgrade.cattle.io/kubernetes-upgrade"
	s := newSceneAt(t, newRKE2, rke2Node("upgraded-before", oldRKE2), rke2Node("joined-since", oldRKE2))
	upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	s.finishedPlan("rke2-worker-plan", oldRKE2)
	s.tool("kubectl", "-n", upgrader.Namespace, "patch", "plans.upgrade.cattle.io", "rke2-worker-plan", "--type=merge", "--patch",
		`{"metadata":{"labels":{"rancher-managed":"true"}},"spec":{"nodeSelector":{"matchLabels":{"`+enabled+`":"true"}}}}`)
	s.tool("kubectl", "label", "node", "upgraded-before", enabled+"=true")
	s.addLocalPathVolume("joined-since")
	s.copyIn("testsuite/e2e/testdata/rancher")
	s.write("modules/cluster/terraform.tfvars", `name = "prod"`)

	s.refit(0, "plan", s.initAs("rancher", newRKE2, "modules/cluster", "kubernetes_version")).wantOutput("Nothing blocks")

	// A node that joins lacks the label, and so gets no downgrade.
	wantNoText(t, strings.Join(s.namedFindings(0, s.upgrade(rollNodes)), "\n"), "rke2-worker-plan")
}

func TestInitThenPlanOnRKE2WithItsOwnPlans(t *testing.T) {
	s := newSceneAt(t, oldRKE2, rke2Node("master-1", oldRKE2, "control-plane", "etcd"), rke2Node("worker-1", oldRKE2))
	// The Plans have finished with their nodes, at the version that those have.
	upgrader.Install(t, s.Cluster, upgrader.BareCRD)
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: upgrader.Namespace, Name: "system-upgrade-controller", Replicas: 1}))
	for name, operator := range map[string]string{"server-plan": "Exists", "agent-plan": "DoesNotExist"} {
		plan := fmt.Sprintf(`---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: %s, namespace: system-upgrade}
spec:
  version: %s
  serviceAccountName: system-upgrade
  nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: %s}]}
  upgrade: {image: rancher/rke2-upgrade}
`, name, oldRKE2, operator)
		s.tool("kubectl", "apply", "-f", s.write("plans.yaml", s.read("plans.yaml")+plan))
		s.tool("kubectl", "patch", "plan", name, "-n", upgrader.Namespace, "--subresource=status", "--type=merge", "--patch", `{"status":{"latestHash":"done"}}`)
		s.tool("kubectl", "label", "nodes", "--all", "plan.upgrade.cattle.io/"+name+"=done")
	}
	s.refit(0, "plan", s.initAs("rke2", newRKE2, "busybox", "plans.yaml")).wantOutput("Nothing blocks")
}
