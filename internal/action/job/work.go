// Package job runs a command in a privileged pod on a node, at most once.
package job

import (
	"cmp"
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/util/retry"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/kube"
)

type work struct {
	task remote.Task
	jobs batchclient.JobInterface
	// seen is the Job as it was last inspected. Only that one may be started.
	seen *batchv1.Job
}

// Open returns the work of a job action.
func Open(_ context.Context, task remote.Task) (remote.Work, error) {
	if task.Action != nil {
		task.Namespace = cmp.Or(task.Namespace, task.Action.Job.Namespace)
	}
	task.Namespace = cmp.Or(task.Namespace, metav1.NamespaceSystem)
	return &work{task: task, jobs: task.Cluster.Client.BatchV1().Jobs(task.Namespace)}, nil
}

func (w *work) Namespace() string { return w.task.Namespace }

func (w *work) Prepare(ctx context.Context) error {
	_, err := w.jobs.Create(ctx, manifest(w.task), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return w.failed("creating", err)
}

func (w *work) Start(ctx context.Context) error {
	if w.seen == nil || phase(w.seen) != remote.Prepared {
		return nil
	}
	patch, err := StartPatch(ctx, w.task, w.seen, `{"suspend":false}`)
	if err != nil {
		return err
	}
	_, err = w.jobs.Patch(ctx, w.task.Name(), types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) { // the next look tells what became of it
		return nil
	}
	return w.failed("starting", err)
}

func (w *work) Inspect(ctx context.Context) (remote.State, error) {
	job, err := w.jobs.Get(ctx, w.task.Name(), metav1.GetOptions{})
	if err != nil {
		return remote.State{Phase: remote.Missing}, w.failed("reading", kube.UnlessGone(err))
	}
	w.seen = job
	if phase(job) != remote.Running {
		return remote.State{Phase: phase(job)}, nil
	}
	view, err := Look(ctx, w.task, job, job)
	switch {
	case err != nil:
		return remote.State{}, err
	// With no retry, the pod's end is the Job's, even while the controller manager is away.
	case view.Has(batchv1.JobComplete) || view.podIs(corev1.PodSucceeded):
		return view.success(), nil
	case view.Has(batchv1.JobFailed) || view.podIs(corev1.PodFailed):
		return view.Failure(ctx), nil
	}
	return view.Running(ctx), nil
}

func (w *work) Forbid(ctx context.Context) error {
	return w.failed("forbidding", kube.UnlessGone(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		job, err := w.jobs.Get(ctx, w.task.Name(), metav1.GetOptions{})
		if err == nil && phase(job) == remote.Prepared {
			_, err = w.jobs.Patch(ctx, job.Name, types.MergePatchType, ForbidPatch(job), metav1.PatchOptions{})
		}
		return err
	})))
}

func (w *work) Remove(ctx context.Context) error {
	return w.failed("removing", Delete(ctx, w.jobs, w.task.Name()))
}

// Delete removes a Job if it exists. Its pods follow without being waited for, since their node may be down.
func Delete(ctx context.Context, jobs batchclient.JobInterface, name string) error {
	return kube.UnlessGone(jobs.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// phase takes a Job that someone else has resumed for started.
func phase(job *batchv1.Job) remote.Phase {
	if job.Spec.Suspend == nil || !*job.Spec.Suspend {
		return remote.Running
	}
	return Gate(job)
}

func (w *work) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s Job %s/%s for node %s: %w", doing, w.task.Namespace, w.task.Name(), w.task.Node, err)
}
