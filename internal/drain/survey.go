package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/health"
)

// survey reads all budgets and workloads at once if the pods are those of several
// nodes, so that a look at a whole cluster makes no request for each of them.
func (v *view) survey(ctx context.Context, pods []corev1.Pod) error {
	if oneNode(pods) {
		return nil
	}
	list, err := v.cluster.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the disruption budgets: %w", err)
	}
	for i := range pods {
		v.budgets[pods[i].Namespace] = nil
	}
	for i := range list.Items {
		b := &list.Items[i]
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			v.budgets[b.Namespace] = append(v.budgets[b.Namespace], budget{b, selector})
		}
	}
	v.workloads, err = health.Controllers(ctx, v.cluster, pods)
	return err
}

func oneNode(pods []corev1.Pod) bool {
	return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != pods[0].Spec.NodeName })
}
