package helm

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/text"
)

// kubeClient is Helm's client with a wait that can be cancelled and that says
// what isn't ready, and with a rollback that spares data.
type kubeClient struct {
	*kube.Client
	ctx                context.Context //nolint:containedctx // Helm's calls take none
	cluster            *cluster.Cluster
	censor             *censor
	release, namespace string

	keepUsedCRDs bool
	notes        []string
}

func (k *kubeClient) awaitManifest(manifest string, timeout time.Duration) error {
	resources, err := k.Build(strings.NewReader(manifest), false)
	if err != nil {
		return err
	}
	return k.Wait(resources, timeout)
}

// Wait returns once all the resources are ready. It sits out an outage, since
// failing here would mean upgrading again, hooks included.
func (k *kubeClient) Wait(resources kube.ResourceList, timeout time.Duration) error {
	wait := await.Wait{
		Failure: "release " + k.release + " was not ready", Timeout: timeout,
		Wake: k.cluster.Changes(k.ctx, cluster.Pods(k.namespace)), Recheck: 500 * time.Millisecond,
	}
	return await.Quietly(k.ctx, time.Second, func() (bool, error) {
		err := await.Until(k.ctx, wait, func() (string, error) { return k.obstacles(resources) })
		if fault.KindOf(err) == fault.Transient {
			await.Say(k.ctx, err.Error())
			return false, nil
		}
		return true, err
	})
}

func (k *kubeClient) obstacles(resources kube.ResourceList) (string, error) {
	checker := kube.NewReadyChecker(k.cluster.Client, k.Log, kube.PausedAsReady(true))
	var lines []string
	for _, r := range resources {
		why, err := k.notReady(&checker, r)
		switch err = k.cluster.Explain(k.ctx, err); {
		case k.ctx.Err() != nil || fault.KindOf(err) == fault.Transient:
			return "", cmp.Or(k.ctx.Err(), err)
		case apierrors.IsNotFound(err):
			why = "is missing"
		case err != nil:
			why = "can't be read: " + err.Error()
		}
		if why != "" {
			lines = append(lines, fmt.Sprintf("%s %s %s", r.Mapping.GroupVersionKind.Kind, strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"), why))
		}
	}
	return text.Lines(lines, 5), nil
}

func (k *kubeClient) notReady(checker *kube.ReadyChecker, r *resource.Info) (string, error) {
	if kind := r.Mapping.GroupVersionKind; kind.Group == "apps" && kind.Kind == "Deployment" {
		return k.rollout(r.Namespace, r.Name)
	}
	if ready, err := checker.IsReady(k.ctx, r); ready || err != nil {
		return "", err
	}
	return "is not ready", nil
}

// rollout is stricter than Helm, which lets a Deployment be short by its
// maxUnavailable, and so passes a single replica that never starts.
func (k *kubeClient) rollout(namespace, name string) (string, error) {
	d, err := k.cluster.Client.AppsV1().Deployments(namespace).Get(k.ctx, name, metav1.GetOptions{})
	if err != nil || d.Spec.Paused {
		return "", err
	}
	want, old := *d.Spec.Replicas, d.Status.Replicas-d.Status.UpdatedReplicas
	if d.Status.ObservedGeneration < d.Generation {
		return "is not ready: its controller has yet to see the change", nil
	}
	if old == 0 && d.Status.UpdatedReplicas >= want && d.Status.AvailableReplicas >= want {
		return "", nil
	}
	why := fmt.Sprintf("is not ready: %d/%d updated and available", max(0, d.Status.AvailableReplicas-old), want)
	if old > 0 {
		why += ", " + text.Count(int(old), "old pod") + " left"
	}
	pods, err := k.cluster.Client.CoreV1().Pods(namespace).List(k.ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)})
	if err != nil {
		return "", err
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && !podutils.IsPodReady(pod) {
			return why + "; " + pod.Name + " is " + health.PodTrouble(pod), nil
		}
	}
	return why, nil
}
