package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SetNodeReady sets the Ready condition of a node and of its running pods, as a kubelet
// would, and waits until the controller manager has added or removed the not-ready taint.
// Nothing undoes it. Unlike on a dead node, pods that are deleted there still go away.
func (c *Cluster) SetNodeReady(ctx context.Context, name string, ready bool) error {
	status, reason := corev1.ConditionFalse, "KubeletNotReady"
	if ready {
		status, reason = corev1.ConditionTrue, "KubeletReady"
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q,"reason":%q,"message":null,"lastTransitionTime":%q}]}}`,
		status, reason, time.Now().UTC().Format(time.RFC3339))
	if _, err := c.Client.CoreV1().Nodes().PatchStatus(ctx, name, patch); err != nil {
		return fmt.Errorf("set the readiness of node %s: %w", name, err)
	}
	if err := c.awaitReadiness(ctx, name, ready); err != nil {
		return err
	}
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + name})
	if err != nil {
		return fmt.Errorf("list the pods on node %s: %w", name, err)
	}
	for _, pod := range pods.Items {
		_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		if ignoreNotFound(err) != nil {
			return fmt.Errorf("set the readiness of pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	return nil
}

// IsReady reports whether a node's Ready condition is True.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (c *Cluster) awaitReadiness(ctx context.Context, name string, ready bool) error {
	return Await(ctx, "node "+name, func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		if IsReady(node) != ready || tainted == ready {
			return fmt.Errorf("ready is %t, with taints %v", IsReady(node), node.Spec.Taints)
		}
		return nil
	})
}
