// Package lab runs real Kubernetes control planes and Temporal servers on loopback.
//
// A Cluster is etcd, kube-apiserver (RBAC, TLS), the controller manager and the
// scheduler. kwok stands in for kubelets, so scheduling, eviction, disruption budgets
// and Helm are real, and only containers are not. A pod turns Ready as soon as it is
// scheduled; give it a nodeSelector that matches nothing to keep it from doing so. A
// node's status stays as it was last written.
//
// A test package calls Main, and each test borrows a cluster to itself:
//
//	func TestMain(m *testing.M) { lab.Main(m) }
//
//	func TestUpgrade(t *testing.T) {
//		t.Parallel()
//		refit, c, ctx := lab.Refit(t), lab.Borrow(t, lab.New), t.Context()
//		lab.Must(t, c.AddNodes(ctx, lab.Workers(3, lab.Old)...))
//		lab.Must(t, c.Deploy(ctx, lab.Workload{Namespace: "shop", Name: "cart", Replicas: 3, MinAvailable: 2}))
//		out, err := c.Command(refit, "run", "upgrade.yaml").CombinedOutput()
//		// Assert on what c.Client reads.
//	}
//
// Commands from Cluster.Command find kubectl, terraform, temporal and labctl on PATH.
// "labctl control-plane VERSION" really restarts the control plane, for Terraform to call.
// For a separate worker, add NewTemporal(t).Env() to a command's environment.
//
// Nothing is left behind. Every process started after NewSandbox inherits a Mark in its
// environment, and a reaper kills those that carry it, detached or not, however the
// sandbox's owner ends. What a test starts with Cluster.Command is killed when that test ends.
//
// Tools are installed on first use; see package tools. Programs other than tests use
// NewSandbox and its methods directly.
package lab
