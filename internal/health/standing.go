package health

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/internal/cluster"
)

// standing counts a controller's pods themselves: just after an eviction its
// status still counts the pod that has gone.
type standing struct {
	available int
	// up names the available pods.
	up []string
	// others has the pods that are not available, and aren't on their way out.
	others []*corev1.Pod
}

// inspect reads a controller and its pods from the API server.
func inspect(ctx context.Context, r *cluster.Reading, ref Ref) (Controller, standing, error) {
	controller, err := read(ctx, r.Cluster, ref)
	if err != nil {
		return controller, standing{}, err
	}
	s, err := observe(ctx, r, controller)
	return controller, s, err
}

// glance is inspect from the cache, if that has the controller.
func glance(c *cluster.Cluster, ref Ref) (_ Controller, _ standing, cached bool) {
	controller, cached := cachedController(c, ref)
	pods, live := c.GlanceAtPodsOf(ref.Kind, ref.Namespace, ref.Name)
	return controller, count(controller, pods), cached && live
}

func observe(ctx context.Context, r *cluster.Reading, controller Controller) (standing, error) {
	if controller.gone {
		return standing{}, nil
	}
	selector := ""
	if controller.known {
		selector = metav1.FormatLabelSelector(controller.selector)
	}
	pods, err := r.Pods(ctx, controller.Namespace, selector)
	return count(controller, pods), err
}

func count(controller Controller, pods []corev1.Pod) (s standing) {
	indirect := controller.known && controller.Kind == "Deployment"
	for i := range pods {
		pod := &pods[i]
		switch owner := metav1.GetControllerOfNoCopy(pod); {
		case pod.DeletionTimestamp != nil || owner == nil || (!indirect && owner.UID != controller.UID):
		case podutils.IsPodAvailable(pod, controller.minReady, metav1.Now()):
			s.available, s.up = s.available+1, append(s.up, pod.Name)
		case pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded:
			s.others = append(s.others, pod)
		}
	}
	return s
}

func (s standing) describe(w Ref, want int) string {
	line := fmt.Sprintf("%s: %d/%d ready", w, s.available, want)
	if len(s.others) == 0 {
		return line
	}
	if pod := s.others[0]; !podutils.IsPodReady(pod) {
		return line + "; " + pod.Name + " is " + PodTrouble(pod)
	}
	return line + "; " + s.others[0].Name + " is waiting out minReadySeconds"
}
