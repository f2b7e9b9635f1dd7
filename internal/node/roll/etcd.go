package roll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/health"
)

// etcdIsVoter is set by k3s and RKE2. It is false for a member that is unhealthy, a learner or not joined.
const etcdIsVoter corev1.NodeConditionType = "EtcdIsVoter"

// DeadMember is a Ready node whose member of etcd doesn't count towards the quorum.
type DeadMember struct {
	Node *corev1.Node
	Why  string
}

// DeadMembers looks at what the cluster says of each member. Pods has at least those of the control plane's nodes.
func DeadMembers(nodes []corev1.Node, pods []corev1.Pod) (dead []DeadMember) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !runsEtcd(&pod) && !runsAPIServer(&pod) })
	for _, node := range EtcdMembers(nodes) {
		if why := memberTrouble(node, pods); why != "" && health.NotReady(node) == "" {
			dead = append(dead, DeadMember{node, why})
		}
	}
	return dead
}

// DownMembers returns the dead members as nodes that spend the control plane's budget.
func DownMembers(s contract.Selection, nodes []corev1.Node, pods []corev1.Pod) (down []contract.Node) {
	for _, member := range DeadMembers(nodes, pods) {
		n := describe(s, member.Node)
		n.EtcdTrouble = member.Why
		down = append(down, n)
	}
	return down
}

func memberTrouble(node *corev1.Node, pods []corev1.Pod) string {
	for _, c := range node.Status.Conditions {
		if c.Type == etcdIsVoter && c.Status == corev1.ConditionFalse {
			return fmt.Sprintf("%s is False (%s)", etcdIsVoter, cmp.Or(c.Message, c.Reason))
		}
	}
	// kops' etcd-manager has no probe, and outlives its etcd. But the API server beside it uses only that member.
	managed := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node.Name && isEtcdManager(&pod) })
	hasPod := false
	for i := range pods {
		if pod := &pods[i]; pod.Spec.NodeName == node.Name && (managed || runsEtcd(pod)) {
			hasPod = true
			if !podutils.IsPodReady(pod) {
				return fmt.Sprintf("pod %s/%s is %s", pod.Namespace, pod.Name, health.PodTrouble(pod))
			}
		}
	}
	// kops may have etcd on only some of its control-plane nodes.
	if !hasPod && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return runsEtcd(&pod) && !isEtcdManager(&pod) }) {
		return "it has no etcd pod, as the other members have"
	}
	return ""
}

func runsAPIServer(pod *corev1.Pod) bool {
	return health.IsStatic(pod) && pod.Name == "kube-apiserver-"+pod.Spec.NodeName
}

// runsEtcd knows the static pods of kubeadm and RKE2, and those of kops.
func runsEtcd(pod *corev1.Pod) bool {
	return health.IsStatic(pod) && (pod.Name == "etcd-"+pod.Spec.NodeName || isEtcdManager(pod))
}

func isEtcdManager(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, "etcd-manager-") }

// EtcdMembers returns the nodes with the role etcd. If none has it, etcd is on the control plane's, or outside the cluster.
func EtcdMembers(nodes []corev1.Node) (members []*corev1.Node) {
	byRole := hasEtcdRoles(nodes)
	for i := range nodes {
		if node := &nodes[i]; !Removed(node) && (hasRole(node, "etcd") || (!byRole && IsControlPlane(node))) {
			members = append(members, node)
		}
	}
	return members
}

func hasEtcdRoles(nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(n corev1.Node) bool { return hasRole(&n, "etcd") })
}

// QuorumLoss says how taking the node down would cost etcd its quorum, or returns "". It
// counts the other members as up, since a roll waits for that. Pods are the node's own.
func QuorumLoss(node *corev1.Node, pods []corev1.Pod, nodes []corev1.Node) string {
	if !hasEtcdRoles(nodes) && etcdIsElsewhere(node, pods) {
		return ""
	}
	var members []string
	for _, member := range EtcdMembers(nodes) {
		members = append(members, member.Name)
	}
	quorum := len(members)/2 + 1
	if !slices.Contains(members, node.Name) || health.NotReady(node) != "" || len(members) == 1 || len(members) > quorum {
		return ""
	}
	return fmt.Sprintf("etcd needs %d of its %d members (%s)", quorum, len(members), text.List(members, 5))
}

// etcdIsElsewhere is for a cluster with no etcd role. k3s would give its members one, and
// an API server in a static pod would have etcd in another beside it.
func etcdIsElsewhere(node *corev1.Node, pods []corev1.Pod) bool {
	runs := func(prefix string) bool {
		return slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return health.IsStatic(&pod) && strings.HasPrefix(pod.Name, prefix) })
	}
	talos := strings.HasPrefix(node.Status.NodeInfo.OSImage, "Talos") // it runs etcd as a service of the machine
	return strings.Contains(node.Status.NodeInfo.KubeletVersion, "+k3s") || (runs("kube-apiserver") && !runs("etcd") && !talos)
}
