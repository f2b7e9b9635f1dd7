package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/text"
)

// evict asks once for the pod's eviction, and returns why it is still there.
func evict(ctx context.Context, c *cluster.Cluster, budgets *budgets, pod *corev1.Pod) (string, error) {
	if pod.DeletionTimestamp != nil {
		return terminating(pod), nil
	}
	// The UID spares a StatefulSet's replacement of the same name. Without
	// MaxRetries the client would sit out the server's Retry-After ten times.
	err := c.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		}).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return terminating(pod), nil
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); !answered {
		return "", fmt.Errorf("evicting pod %s: %w", Name(pod), err)
	}
	covering, listErr := budgets.covering(ctx, pod)
	if listErr != nil {
		return "", listErr
	}
	return refusal(err, covering), nil
}

// refusal words the API server's no. Webhooks say no too, often only for a while.
func refusal(err error, covering []policyv1.PodDisruptionBudget) string {
	switch {
	case len(covering) > 1:
		var names []string
		for _, b := range covering {
			names = append(names, b.Namespace+"/"+b.Name)
		}
		return fmt.Sprintf("can't be evicted while under more than one PodDisruptionBudget (%s). Narrow their selectors", text.List(names, 3))
	case len(covering) == 1 && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		b := covering[0]
		return fmt.Sprintf("waiting on PodDisruptionBudget %s/%s, which needs %s and has %d. If that lasts, add a replica or loosen the budget",
			b.Namespace, b.Name, text.Count(int(b.Status.DesiredHealthy), "healthy pod"), b.Status.CurrentHealthy)
	}
	return "eviction refused: " + strings.TrimSpace(err.Error())
}

// budgets lists each namespace's budgets at most once.
type budgets struct {
	cluster     *cluster.Cluster
	mu          sync.Mutex
	byNamespace map[string][]policyv1.PodDisruptionBudget
}

func newBudgets(c *cluster.Cluster) *budgets {
	return &budgets{cluster: c, byNamespace: map[string][]policyv1.PodDisruptionBudget{}}
}

func (b *budgets) covering(ctx context.Context, pod *corev1.Pod) ([]policyv1.PodDisruptionBudget, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.byNamespace[pod.Namespace]; !ok {
		list, err := b.cluster.Client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing the disruption budgets in %s: %w", pod.Namespace, err)
		}
		b.byNamespace[pod.Namespace] = list.Items
	}
	var covering []policyv1.PodDisruptionBudget
	for _, budget := range b.byNamespace[pod.Namespace] {
		if Covers(&budget, pod) {
			covering = append(covering, budget)
		}
	}
	return covering, nil
}

// Covers reports whether the budget applies to the pod.
func Covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}
