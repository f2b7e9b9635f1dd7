package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// These are also in scripts/save.sh.
const (
	fileName      = "snapshot.db"
	partialPrefix = ".refit-partial-"
)

var unfitForAName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Name is that of a snapshot's folder. The key is its work's, which no other snapshot has.
func Name(cluster, key string, now time.Time) string {
	cluster = unfitForAName.ReplaceAllString(cluster, "-")
	cluster = strings.Trim(cluster[max(0, len(cluster)-40):], "-") // an ARN's end says most
	return strings.TrimPrefix(fmt.Sprintf("%s-%s-%.4x", cluster, now.UTC().Format("20060102T150405Z"), sha256.Sum256([]byte(key))), "-")
}

// Choice is the node for a snapshot. Without one it has an Obstacle, unless the step needs no node.
type Choice struct {
	Node             *corev1.Node
	Obstacle, Remedy string
	// Servers are all the nodes of the control plane.
	Servers []string
}

// Choose reads the cluster, and picks the node.
func Choose(ctx context.Context, cluster *kube.Cluster, s spec.Snapshot) (Choice, error) {
	nodes, err := cluster.Fresh().Nodes(ctx, "")
	if err != nil {
		return Choice{}, err
	}
	pods, err := cluster.Fresh().Pods(ctx, metav1.NamespaceSystem, "component=etcd")
	if err != nil && !apierrors.IsForbidden(err) { // they only improve the choice
		return Choice{}, err
	}
	return choose(s, nodes, pods), nil
}

// choose goes by name, so that a cluster's snapshots gather on one node.
func choose(s spec.Snapshot, nodes []corev1.Node, pods []corev1.Pod) (c Choice) {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	candidates := roll.EtcdMembers(nodes)
	for i := range nodes {
		if roll.IsControlPlane(&nodes[i]) {
			c.Servers = append(c.Servers, nodes[i].Name)
		}
	}
	if s.Node != "" {
		i := slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Name == s.Node })
		if i < 0 {
			c.Obstacle, c.Remedy = "The cluster has no node "+s.Node+".", "Correct node, or leave it out."
			return c
		}
		candidates = []*corev1.Node{&nodes[i]}
	}

	dead := roll.DeadMembers(nodes, pods)
	var unfit []string
	for _, candidate := range candidates {
		i := slices.IndexFunc(dead, func(m roll.DeadMember) bool { return m.Node.Name == candidate.Name })
		switch {
		case health.NotReady(candidate) != "":
			unfit = append(unfit, candidate.Name+" is not Ready")
		case i >= 0:
			unfit = append(unfit, "the etcd member of "+candidate.Name+" is down")
		default:
			c.Node = candidate
			return c
		}
	}
	switch {
	case s.OnTheWorker() && s.Node == "":
	case len(candidates) == 0:
		c.Obstacle = "The cluster shows no control-plane node. On a managed cluster, only the provider can reach the datastore."
		c.Remedy = "Remove the step, or have an exec of your own make the backup. If the node only lacks its role label, name it in node."
	default:
		c.Obstacle, c.Remedy = "No node can give a snapshot: "+text.List(unfit, 5)+".", "Mend that first."
	}
	return c
}
