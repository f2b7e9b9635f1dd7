package systemupgrade

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/refit-project/refit/internal/action/job"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/health"
)

// Inspect takes only the node's label for success. The Plan is also Complete whenever it selects nothing.
func (w *work) Inspect(ctx context.Context) (remote.State, error) {
	plan, err := w.get(ctx)
	if err != nil {
		return remote.State{Phase: remote.Missing}, w.failed("reading", kube.UnlessGone(err))
	}
	w.seen, w.job, w.failedPod = plan, nil, false
	if job.Gate(plan) != remote.Running {
		return remote.State{Phase: job.Gate(plan)}, nil
	}
	node, err := w.task.Cluster.Fresh().Node(ctx, w.task.Node)
	if err != nil || node == nil { // the controller drops the Job of a node that has gone
		return remote.State{Phase: remote.Missing}, err
	}
	if hash := plan.Status.LatestHash; hash != "" && node.Labels[HashLabel(plan.Name)] == hash {
		return remote.State{Phase: remote.Ended}, nil
	}
	jobs, err := w.jobs(ctx)
	if err != nil {
		return remote.State{}, err
	}
	if len(jobs) == 0 {
		return w.withoutJob(ctx, plan)
	}
	newest := slices.MaxFunc(jobs, func(a, b batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	view, err := job.Look(ctx, w.task, &newest, plan)
	w.job, w.failedPod = &newest, view.FailedByItself()
	switch {
	case err != nil:
		return remote.State{}, err
	case view.Has(batchv1.JobFailed) && !plan.isRetired():
		return w.mayRepeat(), nil
	case view.Has(batchv1.JobFailed):
		return view.Failure(ctx), nil
	case view.Has(batchv1.JobComplete):
		return remote.State{Phase: remote.Running, Waiting: fmt.Sprintf("the Job of %s is complete; waiting for system-upgrade-controller to label the node", w)}, nil
	}
	return view.Running(ctx), nil
}

// withoutJob is for a Plan whose Job is yet to come, or has been deleted, as each is some minutes after its end.
func (w *work) withoutJob(ctx context.Context, plan *stored) (remote.State, error) {
	switch {
	case !plan.isRetired() && plan.hasFailed():
		return w.mayRepeat(), nil
	case !plan.isRetired():
		return remote.State{Phase: remote.Running, Waiting: fmt.Sprintf("waiting for system-upgrade-controller to create the Job of %s", w)}, nil
	}
	pods, err := w.task.Cluster.Fresh().Pods(ctx, w.task.Namespace, w.selector())
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !health.IsFinished(&pod) }) {
		return remote.State{Phase: remote.Running, Waiting: fmt.Sprintf("the Job of %s was deleted; waiting for its pod to stop", w)}, err
	}
	return remote.State{Phase: remote.Missing}, err
}

func (w *work) mayRepeat() remote.State {
	return remote.State{Phase: remote.Running, Waiting: fmt.Sprintf("the Job of %s has failed, and system-upgrade-controller could still repeat it", w)}
}

func (w *work) Printed(ctx context.Context, whole bool) (remote.Printed, error) {
	return job.PodLogs(ctx, w.task, w.selector(), whole)
}

// selector is that of the Plan's Jobs and pods.
func (w *work) selector() string { return "upgrade.cattle.io/plan=" + w.task.Name() }

func (w *work) jobs(ctx context.Context) ([]batchv1.Job, error) {
	list, err := w.task.Cluster.Client.BatchV1().Jobs(w.task.Namespace).List(ctx, metav1.ListOptions{LabelSelector: w.selector()})
	if err != nil {
		return nil, w.failed("listing the Jobs of", err)
	}
	return list.Items, nil
}

// stored is what refit reads of a Plan in the cluster.
type stored struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Version string `json:"version"`
	} `json:"spec"`
	Status struct {
		LatestHash string      `json:"latestHash"`
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

// isRetired is true once Restrain has taken the version out.
func (p *stored) isRetired() bool { return p.Spec.Version == "" }

func (p *stored) hasFailed() bool { return p.condition("Complete").Reason == "JobFailed" }

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (p *stored) condition(kind string) condition {
	for _, c := range p.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

func createPlan(ctx context.Context, plans dynamic.ResourceInterface, plan *unstructured.Unstructured, dryRun ...string) error {
	// An older CRD drops the fields that it doesn't know, and needn't say so each time.
	options := metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore}
	_, err := plans.Create(ctx, plan, options)
	return err
}

func (w *work) get(ctx context.Context) (*stored, error) {
	object, err := w.plans.Get(ctx, w.task.Name(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	plan := &stored{}
	return plan, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, plan)
}

func (w *work) patch(ctx context.Context, patch []byte) error {
	_, err := w.plans.Patch(ctx, w.task.Name(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
