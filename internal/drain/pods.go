package drain

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/refit-project/refit/internal/cluster"
)

// Pods returns the pods that must leave a node.
func Pods(ctx context.Context, c *cluster.Cluster, node string) ([]corev1.Pod, error) {
	onNode := fields.OneTermEqualSelector("spec.nodeName", node).String()
	list, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode})
	if err != nil {
		return nil, fmt.Errorf("listing the pods on %s: %w", node, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !MustLeave(&pod) }), nil
}

// MustLeave is false for pods that have finished, and for those that belong to
// their node: static pods, and those of any kind of DaemonSet.
func MustLeave(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	daemon := owner != nil && owner.Kind == "DaemonSet"
	return !static && !daemon && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Bare is true for a pod that nothing would start again after an eviction.
func Bare(pod *corev1.Pod) bool {
	return metav1.GetControllerOf(pod) == nil && pod.DeletionTimestamp == nil
}

// Name is a pod's namespace and name.
func Name(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// ignoresCordon is true for a pod that tolerates the cordon, or that
// was created with its node's name and so never met the scheduler.
func ignoresCordon(pod *corev1.Pod) bool {
	tolerates := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		anyKey := t.Key == "" && t.Operator == corev1.TolerationOpExists
		return (anyKey || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
	// A binding records no field owner, so only a creator shows up with the node's name.
	placed := slices.ContainsFunc(pod.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.Subresource == "" && m.FieldsV1 != nil && bytes.Contains(m.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
	return tolerates || placed
}
