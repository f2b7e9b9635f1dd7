package helm

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/internal/helm/session"
)

// replaceStuck returns a function that deletes the pods that hold a rollback up. A StatefulSet's controller waits
// for a broken pod to be ready before it replaces it, and with OnDelete no controller replaces any.
func replaceStuck(s *session.Session, since time.Time, note func(format string, args ...any)) func(runtime.Object, []corev1.Pod) error {
	return func(workload runtime.Object, pods []corev1.Pod) error {
		for _, pod := range pods {
			if !isStuck(workload, &pod, since) {
				continue
			}
			unchanged := &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
			switch err := s.Clients.CoreV1().Pods(pod.Namespace).Delete(s.Ctx, pod.Name, metav1.DeleteOptions{Preconditions: unchanged}); {
			case err == nil:
				note("pod %s/%s of the failed revision was not ready, and was deleted to be replaced", pod.Namespace, pod.Name)
			case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
				return fmt.Errorf("pod %s of the failed revision must be deleted: %w", pod.Name, err)
			}
		}
		return nil
	}
}

// isStuck is true for a pod that is not ready, was made since the failed revision began, and
// would come back from the restored template. Since is zero if that time is not known.
func isStuck(workload runtime.Object, pod *corev1.Pod, since time.Time) bool {
	// The second allows for API servers whose clocks differ.
	if podutils.IsPodReady(pod) || pod.DeletionTimestamp != nil || pod.CreationTimestamp.Add(time.Second).Before(since) {
		return false
	}
	switch set := workload.(type) {
	case *appsv1.StatefulSet:
		revision, strategy := pod.Labels[appsv1.ControllerRevisionHashLabelKey], set.Spec.UpdateStrategy
		switch {
		case !metav1.IsControlledBy(pod, set) || revision == set.Status.UpdateRevision:
			return false
		case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
			return !since.IsZero() // an older pod may be behind on purpose
		}
		return revision != set.Status.CurrentRevision || !belowPartition(set, pod)
	case *appsv1.DaemonSet:
		return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && !since.IsZero() && metav1.IsControlledBy(pod, set) &&
			pod.Labels["pod-template-generation"] != set.Annotations[appsv1.DeprecatedTemplateGeneration]
	}
	return false
}

func belowPartition(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
	if set.Spec.Ordinals != nil {
		ordinal -= int(set.Spec.Ordinals.Start)
	}
	return err == nil && rolling != nil && rolling.Partition != nil && ordinal < int(*rolling.Partition)
}
