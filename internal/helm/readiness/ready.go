// Package readiness waits for a release's objects and hooks, and says why one is not ready.
package readiness

import (
	"context"
	"net/http"
	"time"

	helmkube "helm.sh/helm/v3/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/censor"
	"github.com/refit-project/refit/internal/helm/fence"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
)

// skipWait is the annotation for an object that is not meant to become ready.
const skipWait = "refit/skip-wait"

// AwaitReady returns once all the resources are ready. It sits out an outage, since
// failing here would mean upgrading again, hooks included.
func (w *Waiter) AwaitReady(resources helmkube.ResourceList, timeout time.Duration) error {
	wait := await.Wait{
		Failure: "release " + w.release + " was not ready", Timeout: timeout,
		Wake: w.cluster.Changes(w.ctx, kube.Pods(w.namespace)), Recheck: 500 * time.Millisecond,
	}
	began := time.Now()
	return w.Until(wait, func() (string, error) { return w.obstacles(resources, began) })
}

// AwaitDeleted returns once the objects are gone.
func (w *Waiter) AwaitDeleted(left helmkube.ResourceList, timeout time.Duration) error {
	wait := await.Wait{Failure: "an object of release " + w.release + " was not deleted", Timeout: timeout, Wake: await.Always}
	return w.Until(wait, func() (string, error) {
		for ; len(left) > 0; left = left[1:] {
			switch _, err := w.live(left[0]); {
			case err == nil:
				return manifest.Title(left[0]) + " is still being deleted", nil
			case !apierrors.IsNotFound(err):
				return manifest.Title(left[0]) + " can't be read: " + w.censor.Quote(err.Error()), w.Outage(err)
			}
		}
		return "", nil
	})
}

// verdict is empty for an object that is ready.
type verdict struct {
	// why follows the object's name.
	why string
	// final is true if waiting can't help.
	final bool
	// pods is true if the cause is to be found among the object's pods.
	pods bool
}

func (w *Waiter) obstacles(resources helmkube.ResourceList, began time.Time) (string, error) {
	var waiting, failed []string
	for _, r := range resources {
		v, err := w.judge(r, began)
		switch outage := w.Outage(err); {
		case outage != nil:
			return "", outage
		case fault.KindOf(err) != fault.Unexpected: // the fence has refused a write
			return "", err
		case apierrors.IsNotFound(err):
			v.why = "is missing"
		case err != nil:
			v.why = "can't be read: " + w.censor.Quote(err.Error())
		}
		line := manifest.Title(r) + " " + v.why
		if v.final {
			failed = append(failed, line)
		} else if v.why != "" {
			waiting = append(waiting, line)
		}
	}
	if len(failed) > 0 {
		return "", fault.Failf("release %s can't become ready:\n%s", w.release, text.Indent(text.Lines(failed, 5)))
	}
	return text.Lines(waiting, 5), nil
}

func (w *Waiter) judge(r *resource.Info, began time.Time) (verdict, error) {
	kind := r.Mapping.GroupVersionKind
	isJob := kind.Group == "batch" && kind.Kind == "Job"
	switch kind.GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Pod":
	case "Job.batch":
		if w.Undoing { // a Job that had failed before the upgrade is no fault of its undo
			return verdict{}, nil
		}
	default:
		if scheme.Scheme.Recognizes(kind) || kind.Group == "apiextensions.k8s.io" {
			checker := helmkube.NewReadyChecker(w.cluster.Client, w.censor.Debugf)
			if ready, err := checker.IsReady(w.ctx, r); ready || err != nil {
				return verdict{}, err
			}
			object, err := w.live(r)
			if err != nil || object.GetAnnotations()[skipWait] == "true" {
				return verdict{}, err
			}
			return verdict{why: "is not ready" + whyUnready[object.GetKind()]}, nil
		}
	}
	read := w.live
	if isJob { // finished Jobs get cleaned up
		read = w.lastSeen
	}
	object, err := read(r)
	switch {
	case err != nil || object == nil || object.GetAnnotations()[skipWait] == "true":
		return verdict{}, err
	case object.GetDeletionTimestamp() != nil && !isJob:
		return verdict{why: "is being deleted"}, nil
	case !scheme.Scheme.Recognizes(kind):
		return w.judgeCustom(r, object, began), nil
	}
	typed, err := scheme.Scheme.New(kind)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
	}
	if err != nil {
		return verdict{}, err
	}
	return w.judgeWorkload(object, typed)
}

// whyUnready explains the kinds that are left to Helm's own judgement.
var whyUnready = map[string]string{
	"PersistentVolumeClaim":    ": it is not bound to a volume",
	"Service":                  ": it has no address yet",
	"CustomResourceDefinition": ": it is not established",
}

// Waiter waits for the objects of one release. It doesn't read through Helm's client, whose fence would take an outage for a missed write.
type Waiter struct {
	// Undoing is true in a rollback, an uninstall and a repair.
	Undoing bool
	// ReplaceStuck is set only then, and on the way back to a revision. It is given each workload that is not ready, with its unready pods.
	ReplaceStuck func(workload runtime.Object, pods []corev1.Pod) error

	ctx                context.Context //nolint:containedctx // Helm's calls take none
	cluster            *kube.Cluster
	reader             dynamic.Interface
	fence              *fence.Fence
	censor             *censor.Censor
	release, namespace string
}

// NewWaiter makes no request. Config must not lead through the fence.
func NewWaiter(ctx context.Context, c *kube.Cluster, config *rest.Config, f *fence.Fence, hider *censor.Censor, namespace, name string) (*Waiter, error) {
	reader, err := dynamic.NewForConfigAndClient(config, &http.Client{Transport: config.Transport, Timeout: readTimeout})
	return &Waiter{ctx: ctx, cluster: c, reader: reader, fence: f, censor: hider, release: namespace + "/" + name, namespace: namespace}, err
}

// readTimeout ends a wait's read that gets no answer.
const readTimeout = 40 * time.Second

// Until is await.Until, but sits out an outage, which spends none of the timeout.
func (w *Waiter) Until(wait await.Wait, look func() (obstacle string, err error)) error {
	return await.Quietly(w.ctx, time.Second, func() (bool, error) {
		if err := w.fence.Explain(nil); err != nil { // then only another attempt may write
			return true, err
		}
		err := await.Until(w.ctx, wait, look)
		if fault.KindOf(err) == fault.Transient {
			await.Say(w.ctx, err.Error())
			return false, nil
		}
		return true, err
	})
}

// Outage returns an error if err comes of a cancel, or of an API server that is away. Any other is an obstacle.
func (w *Waiter) Outage(err error) error {
	if err == nil || w.cluster.Ready(w.ctx) || w.ctx.Err() != nil {
		return w.ctx.Err()
	}
	return w.cluster.Outage(err)
}

func (w *Waiter) readerOf(r *resource.Info) dynamic.ResourceInterface {
	return w.reader.Resource(r.Mapping.Resource).Namespace(r.Namespace) // Build leaves that empty if the kind has none
}

func (w *Waiter) live(r *resource.Info) (*unstructured.Unstructured, error) {
	return w.readerOf(r).Get(w.ctx, r.Name, metav1.GetOptions{})
}
