package snapshot

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func nodeWith(name string, ready corev1.ConditionStatus, roles ...string) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	for _, role := range roles {
		n.Labels["node-role.kubernetes.io/"+role] = "true"
	}
	return n
}

func TestTheNodeHasEtcdAndIsReady(t *testing.T) {
	const up, down = corev1.ConditionTrue, corev1.ConditionFalse
	a, b, worker := nodeWith("a", up, "control-plane"), nodeWith("b", up, "control-plane"), nodeWith("w", up)
	learner := nodeWith("a", up, "etcd")
	learner.Status.Conditions = append(learner.Status.Conditions, corev1.NodeCondition{Type: "EtcdIsVoter", Status: down})
	onTheWorker := spec.Snapshot{Exec: []string{"save"}}
	for name, tc := range map[string]struct {
		step           spec.Snapshot
		nodes          []corev1.Node
		node, obstacle string
	}{
		"the first by name":       {nodes: []corev1.Node{worker, b, a}, node: "a"},
		"not one that is down":    {nodes: []corev1.Node{nodeWith("a", down, "control-plane"), b}, node: "b"},
		"not one without etcd":    {nodes: []corev1.Node{a, nodeWith("e", up, "etcd")}, node: "e"},
		"not a dead member":       {nodes: []corev1.Node{learner, nodeWith("e", up, "etcd")}, node: "e"},
		"none is fit":             {nodes: []corev1.Node{learner, nodeWith("e", down, "etcd")}, obstacle: "the etcd member of a is down"},
		"a managed cluster":       {nodes: []corev1.Node{worker}, obstacle: "no control-plane node"},
		"the worker needs none":   {step: onTheWorker, nodes: []corev1.Node{worker}},
		"the one that is named":   {step: spec.Snapshot{Node: "w"}, nodes: []corev1.Node{a, worker}, node: "w"},
		"no other stands in":      {step: spec.Snapshot{Node: "c"}, nodes: []corev1.Node{a, nodeWith("c", down)}, obstacle: "c is not Ready"},
		"a name that is mistaken": {step: spec.Snapshot{Node: "x"}, nodes: []corev1.Node{a}, obstacle: "has no node x"},
	} {
		c, got := choose(tc.step, tc.nodes, nil), ""
		if c.Node != nil {
			got = c.Node.Name
		}
		assert.Equal(t, tc.node, got, name)
		assert.Contains(t, c.Obstacle, tc.obstacle, name)
		assert.Equal(t, tc.obstacle == "", c.Obstacle == "", name)
	}
}

func TestANameIsOneFolderWhateverTheClusterIsCalled(t *testing.T) {
	now := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	assert.Equal(t, "prod-eu-20260304T050607Z-ca978112", Name("prod-eu", "a", now))
	assert.Equal(t, "admin-a-b-20260304T050607Z-3e23e816", Name("../admin@a/b", "b", now))
	assert.Equal(t, "20260304T050607Z-ca978112", Name("本番", "a", now))
}

// restoreOf returns the steps as text, for a snapshot on the first of three servers.
func restoreOf(t *testing.T, preset spec.Preset, facts ...string) (all string) {
	t.Helper()
	said := strings.Join(append(facts, "name=n", "bytes=1", "format=etcd", "sha256="+strings.Repeat("0", 64)), "\t")
	step := spec.Step{Snapshot: &spec.Snapshot{SSH: &spec.SSH{Preset: preset}, Dir: "/b"}}
	saved, err := Saved(step, contract.SnapshotPlace{Node: "a", Servers: []string{"a", "b", "c"}}, said)
	require.NoError(t, err)
	for _, step := range saved.Restore {
		all += strings.TrimSpace(step.Text+" "+strings.Join(step.Commands, "; ")) + "\n"
	}
	return strings.ReplaceAll(all, "echo '"+saved.SHA256+"  /b/n/snapshot.db' | sha256sum -c", "CHECK")
}

func TestEveryMemberIsRestored(t *testing.T) {
	unpack := func(name string) string {
		return "On the member " + name + ", as root, check the file and unpack it. CHECK; etcdutl snapshot restore /b/n/snapshot.db --data-dir /d/unpacking-00000000 --name " + name +
			" --initial-advertise-peer-urls https://" + name + " --initial-cluster 'a=https://a,b=https://b' --initial-cluster-token 00000000; mv -T /d/unpacking-00000000 /d/restored-00000000\n"
	}
	assert.Contains(t, restoreOf(t, spec.PresetKubeadm, "data=/d", "manifests=/k/m", "member=a=https://a", "member=b=https://b"),
		"Copy /b/n from node a to the same path on every member of etcd.\n"+unpack("a")+unpack("b")+"On every control-plane node, stop")

	assert.Equal(t, `On node a, as root, check the file. CHECK
On each other server (b, c), stop the service. systemctl stop rke2-server
On node a, restore it. Add any flags that the service gives the server, except --server. systemctl stop rke2-server; /bin/rke2 server --cluster-reset --cluster-reset-restore-path /b/n/snapshot.db --data-dir /d --etcd-s3=false --server=
When that says to restart without --cluster-reset, start the service. systemctl start rke2-server
On each other server, see that the setting server, in /etc/rancher/rke2/config.yaml or the service's flags, leads to node a. The cluster's first server has no such setting, and would start an empty cluster of its own.
On one of them at a time, set the old data aside, and join again. if test -e /d/server/db; then mv /d/server/db "$(mktemp -d /d/server/before-restore-XXXXXX)"; fi; systemctl start rke2-server
`+dropCaches.Text+"\n", restoreOf(t, spec.PresetRKE2, "data=/d", "program=/bin/rke2", "service="))
}

func TestNoRestoreLeavesControllersWithTheirCaches(t *testing.T) {
	for _, tc := range []struct {
		preset spec.Preset
		fact   string
		bumps  bool
	}{{spec.PresetKubeadm, "bump=yes", true}, {"", "", true}, {spec.PresetKubeadm, "", false}, {spec.PresetK3s, "format=sqlite", false}} {
		steps := restoreOf(t, tc.preset, "member=a=https://a", tc.fact)
		assert.Equal(t, tc.bumps, strings.Contains(steps, "--bump-revision"), steps)
		assert.Equal(t, !tc.bumps, strings.Contains(steps, dropCaches.Text), steps)
	}
}

func TestSuccessWithNoResultIsAFailure(t *testing.T) {
	_, err := Saved(spec.Step{Snapshot: &spec.Snapshot{}}, contract.SnapshotPlace{}, contract.ResultIn("done\n"))
	assert.ErrorContains(t, err, "gave no result")
}
