package preflight

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const takeBack = "nodes: {downgrade: true, upgrade: {exec: [a]}}"

func fileWith(t *testing.T, rest string) spec.Upgrade {
	u, err := specfile.Decode([]byte("{apiVersion: refit/v1, kind: Upgrade, cluster: a, " + rest + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func kubeletAt(version string, labels map[string]string) []corev1.Node {
	var node corev1.Node
	node.Name, node.Labels, node.Status.NodeInfo.KubeletVersion = "n", labels, version
	return []corev1.Node{node}
}

func idsOf(findings []spec.Finding) string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, string(f.ID))
	}
	return strings.Join(ids, " ")
}

func TestADowngradeStaysWithinTheSkewPolicy(t *testing.T) {
	const apply = "{version: 1.35, terraform: {dir: a}}"
	back := func(to string) string { return "{version: " + to + ", " + takeBack + "}" }
	for _, c := range []struct{ name, server, other, kubelet, steps, want string }{
		{"three behind", "1.34", "", "1.34", back("1.31"), ""},
		{"four behind", "1.34", "", "1.34", back("1.30"), "downgrade-too-far"},
		{"three behind, before 1.25", "1.27", "", "1.27", back("1.24"), "downgrade-too-far"},
		{"no node goes", "1.34", "", "1.29", back("1.30"), ""},
		{"another server is newer", "1.34", "1.35", "1.34", back("1.31"), "downgrade-too-far"},
		{"the control plane moves first", "1.34", "", "1.34", apply + ", " + back("1.31"), "downgrade-too-far"},
		{"the control plane moves afterwards", "1.34", "", "1.34", back("1.31") + ", " + apply, "skew-kubelet-too-old"},
		{"not far enough", "1.33", "", "1.35", back("1.34"), "skew-kubelet-too-new"},
	} {
		servers := []roll.Server{{Version: c.server}, {Node: "cp", Version: c.other}}
		w := walkVersions(fileWith(t, "steps: ["+c.steps+"]"), servers, kubeletAt(c.kubelet, nil))
		assert.Equal(t, c.want, idsOf(w.findings), c.name)
	}
}

func TestADowngradeLeavesTheControlPlaneAlone(t *testing.T) {
	for _, c := range []struct{ role, kubelet, fields, want string }{
		{"worker", "v1.34.3+k3s1", "upgrade: {exec: [a]}", ""},
		{"control-plane", "v1.34.3+k3s1", "upgrade: {exec: [a]}", "downgrade-control-plane"},
		{"etcd", "v1.34.3+rke2r1", "upgrade: {job: {image: a}}", "downgrade-control-plane"},
		{"control-plane", "v1.34.3", "upgrade: {ssh: {preset: kubeadm}}", "downgrade-control-plane"},
		{"control-plane", "v1.34.3", "expect: replaced, upgrade: {exec: [a]}", "downgrade-control-plane"},
		{"control-plane", "v1.34.3", "upgrade: {managed: {}}", "downgrade-control-plane"},
		{"control-plane", "v1.34.3", "upgrade: {exec: [a]}", "downgrade-on-server"},
	} {
		check := &checker{Subject: Subject{Upgrade: fileWith(t, "steps: [{version: 1.33.4, nodes: {downgrade: true, "+c.fields+"}}]")}}
		nodes := kubeletAt(c.kubelet, map[string]string{"node-role.kubernetes.io/" + c.role: ""})
		check.downgradedServers(t.Context(), check.targetAmong(nodes, check.Upgrade.Steps[0]))
		assert.Equal(t, c.want, idsOf(check.plan.Findings), c)
	}
}

func TestOnlyDowngradesMayInheritAnOldVersion(t *testing.T) {
	for steps, want := range map[string]bool{
		"{" + takeBack + "}, {approval: {}}":        true,
		"{" + takeBack + "}, {terraform: {dir: a}}": false,
		"{approval: {}}":                            false,
	} {
		assert.Equal(t, want, isOnlyForDowngrades(fileWith(t, "version: 1.33, steps: ["+steps+"]")), steps)
	}
}

func TestAStepWithNothingToDoSaysWhereItsNodesAre(t *testing.T) {
	nodes := kubeletAt("v1.34.3", nil)
	assert.Contains(t, nothingToDo(contract.Selection{Version: "v1.34"}, nodes), "1 node at v1.34 already")
	assert.Contains(t, nothingToDo(contract.Selection{Version: "v1.33.4"}, nodes), "at or past v1.33.4 (going back takes downgrade: true)")
	assert.Contains(t, nothingToDo(contract.Selection{Version: "v1.35.0", Downgrade: true}, nodes), "at or before v1.35.0")
}
