package lab

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Workload is a Deployment whose pods have the label app=Name and prefer separate nodes.
type Workload struct {
	Namespace, Name string
	Replicas        int32
	// MinAvailable, unless zero, adds a PodDisruptionBudget of the same name.
	MinAvailable int32
	NodeSelector map[string]string
	Limits       corev1.ResourceList
	// Change, if set, has the last word on the Deployment.
	Change func(*appsv1.Deployment)
}

// Deploy creates a workload and its namespace, and waits until its pods are ready and its budget knows it.
func (c *Cluster) Deploy(ctx context.Context, w Workload) error {
	if err := c.AddNamespace(ctx, w.Namespace); err != nil {
		return err
	}
	if _, err := c.Client.AppsV1().Deployments(w.Namespace).Create(ctx, w.deployment(), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create Deployment %s/%s: %w", w.Namespace, w.Name, err)
	}
	if err := c.awaitDeployments(ctx, w.Namespace, "metadata.name="+w.Name); err != nil {
		return err
	}
	if err := c.addBudget(ctx, w); err != nil {
		return err
	}
	return c.awaitBudget(ctx, w)
}

func (c *Cluster) addBudget(ctx context.Context, w Workload) error {
	if w.MinAvailable == 0 {
		return nil
	}
	_, err := c.Client.PolicyV1().PodDisruptionBudgets(w.Namespace).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(w.MinAvailable)), Selector: w.deployment().Spec.Selector},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("create PodDisruptionBudget %s/%s: %w", w.Namespace, w.Name, err)
	}
	return nil
}

func (c *Cluster) awaitBudget(ctx context.Context, w Workload) error {
	if w.MinAvailable == 0 {
		return nil
	}
	return Await(ctx, "budget "+w.Name, func(ctx context.Context) error {
		budget, err := c.Client.PolicyV1().PodDisruptionBudgets(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
		if err == nil && budget.Status.CurrentHealthy != w.Replicas {
			return fmt.Errorf("it counts %d of %d pods", budget.Status.CurrentHealthy, w.Replicas)
		}
		return err
	})
}

// OwnBudget makes a workload's budget look like an operator's, by giving it an owner.
func (c *Cluster) OwnBudget(ctx context.Context, namespace, name string) error {
	owner, err := c.Client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":%q,"uid":%q}]}}`, name, owner.UID)
	_, err = c.Client.PolicyV1().PodDisruptionBudgets(namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// AddNamespace creates a namespace unless it exists.
func (c *Cluster) AddNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// AwaitDeployments waits until every Deployment in a namespace ("" for all) is rolled out and available.
func (c *Cluster) AwaitDeployments(ctx context.Context, namespace string) error {
	return c.awaitDeployments(ctx, namespace, "")
}

func (c *Cluster) awaitDeployments(ctx context.Context, namespace, fields string) error {
	return Await(ctx, "Deployments", func(ctx context.Context) error {
		list, err := c.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{FieldSelector: fields})
		if err != nil {
			return err
		}
		for _, d := range list.Items {
			s, want := d.Status, *d.Spec.Replicas
			if s.ObservedGeneration < d.Generation || s.Replicas != want || s.UpdatedReplicas != want || s.AvailableReplicas != want {
				return fmt.Errorf("%s/%s wants %d pods and has %d: %d updated, %d available",
					d.Namespace, d.Name, want, s.Replicas, s.UpdatedReplicas, s.AvailableReplicas)
			}
		}
		return nil
	})
}

func (w Workload) deployment() *appsv1.Deployment {
	labels := map[string]string{"app": w.Name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: &w.Replicas,
			Selector: selector,
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Containers:   []corev1.Container{{Name: "app", Image: "example.invalid/app:1", Resources: corev1.ResourceRequirements{Limits: w.Limits}}},
					NodeSelector: w.NodeSelector,
					TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
						MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector,
					}},
				},
			},
		},
	}
	if w.Change != nil {
		w.Change(d)
	}
	return d
}
