package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

// Populate creates nodes, and workloads whose pods are dealt out evenly among them. It makes the
// pods itself while the controllers are stopped, which is many times quicker than Deploy.
func (c *Cluster) Populate(ctx context.Context, nodes []Node, workloads []Workload) error {
	if err := c.AddNodes(ctx, nodes...); err != nil {
		return err
	}
	if err := kill(ctx, c.daemon(controllerManager)); err != nil {
		return err
	}
	group, creating := errgroup.WithContext(ctx)
	group.SetLimit(4)
	dealt := 0
	for _, w := range workloads {
		first := dealt
		dealt += int(w.Replicas)
		group.Go(func() error {
			return c.place(creating, w, func(i int) string { return nodes[(first+i)%len(nodes)].Name })
		})
	}
	dir, err := c.layout.Tools.Install(ctx, tools.ControlPlane(strings.TrimPrefix(c.startedVersion(), "v")))
	if err = errors.Join(err, group.Wait()); err != nil {
		return err
	}
	if err := c.startControllerManager(filepath.Join(dir, "bin")); err != nil {
		return err
	}
	if err := c.AwaitDeployments(ctx, ""); err != nil {
		return err
	}
	for _, w := range workloads {
		if err := c.addBudget(ctx, w); err != nil {
			return err
		}
	}
	for _, w := range workloads {
		if err := c.awaitBudget(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// place creates what the controllers and the scheduler would.
func (c *Cluster) place(ctx context.Context, w Workload, node func(pod int) string) error {
	if err := c.AddNamespace(ctx, w.Namespace); err != nil {
		return err
	}
	d, err := c.Client.AppsV1().Deployments(w.Namespace).Create(ctx, w.deployment(), metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("create Deployment %s/%s: %w", w.Namespace, w.Name, err)
	}
	const hash = "first"
	template := d.Spec.Template
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	owned := func(name string, owner metav1.Object, kind string) metav1.ObjectMeta {
		ref := metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))
		return metav1.ObjectMeta{Name: name, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{*ref}}
	}
	set, err := c.Client.AppsV1().ReplicaSets(w.Namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: owned(w.Name+"-"+hash, d, "Deployment"),
		Spec:       appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, metav1.CreateOptions{})
	for i := 0; i < int(w.Replicas) && err == nil; i++ {
		pod := &corev1.Pod{ObjectMeta: owned(fmt.Sprintf("%s-%d", set.Name, i), set, "ReplicaSet"), Spec: template.Spec}
		pod.Spec.NodeName = node(i)
		_, err = c.Client.CoreV1().Pods(w.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("create the pods of %s/%s: %w", w.Namespace, w.Name, err)
	}
	return nil
}
