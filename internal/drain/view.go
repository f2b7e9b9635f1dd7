package drain

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/health"
)

// view reads what lies around some pods, each thing at most once. It is for one look, by one goroutine.
type view struct {
	cluster           *cluster.Cluster
	reading           *cluster.Reading
	listBudgets       func(ctx context.Context, namespace string) ([]*policyv1.PodDisruptionBudget, error)
	budgets           map[string][]budget
	cachedControllers bool
	workloads         map[types.UID]health.Controller
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func (b budget) String() string { return b.Namespace + "/" + b.Name }

func newView(c *cluster.Cluster) *view {
	reading := c.Reading()
	return &view{cluster: c, reading: reading, listBudgets: reading.Budgets, budgets: map[string][]budget{}, workloads: map[types.UID]health.Controller{}}
}

// cachedView is for a drain, where budgets are only hints: the API server applies them.
func cachedView(c *cluster.Cluster) *view {
	v := newView(c)
	v.listBudgets = c.CachedBudgets
	return v
}

// covering returns the budgets that the API server consults before it evicts the pod.
func (v *view) covering(ctx context.Context, pod *corev1.Pod) ([]budget, error) {
	if pod.Status.Phase == corev1.PodPending {
		return nil, nil
	}
	if _, read := v.budgets[pod.Namespace]; !read {
		list, err := v.listBudgets(ctx, pod.Namespace)
		if err != nil {
			return nil, err
		}
		v.budgets[pod.Namespace] = nil
		v.learn(list)
	}
	return slices.DeleteFunc(slices.Clone(v.budgets[pod.Namespace]), func(b budget) bool { return !b.selector.Matches(labels.Set(pod.Labels)) }), nil
}

func (v *view) learn(budgets []*policyv1.PodDisruptionBudget) {
	for _, b := range budgets {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			v.budgets[b.Namespace] = append(v.budgets[b.Namespace], budget{b, selector})
		}
	}
}

// under returns all the pods that a budget counts, on any node.
func (v *view) under(ctx context.Context, b budget) ([]corev1.Pod, error) {
	pods, err := v.reading.Pods(ctx, b.Namespace, b.selector.String())
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return finished(&pod) }), err
}

// controller is the zero value for a pod that has none.
func (v *view) controller(ctx context.Context, pod *corev1.Pod) (health.Controller, error) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return health.Controller{}, nil
	}
	found, read := v.workloads[owner.UID]
	if !read && v.cachedControllers {
		found, read = health.CachedControllerOf(v.cluster, pod)
	}
	if !read {
		var err error
		if found, err = health.ControllerOf(ctx, v.cluster, pod); err != nil {
			return found, err
		}
		v.workloads[owner.UID] = found
	}
	return found, nil
}

func (v *view) deployment(ctx context.Context, pod *corev1.Pod) (*appsv1.Deployment, error) {
	found, err := v.controller(ctx, pod)
	return found.Deployment, err
}
