package job

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/health"
)

const maxReason = 400

// View is a started Job, its newest pod and its node. Either of those may be missing.
type View struct {
	task     remote.Task
	job      *batchv1.Job
	pod      *corev1.Pod
	node     *corev1.Node
	rebooted bool
}

// Look reads what goes with a Job. Gated is the object that got the StartPatch.
func Look(ctx context.Context, task remote.Task, job *batchv1.Job, gated metav1.Object) (View, error) {
	v := View{task: task, job: job}
	pods, err := task.Cluster.Fresh().Pods(ctx, job.Namespace, metav1.FormatLabelSelector(job.Spec.Selector))
	if err != nil {
		return v, err
	}
	if len(pods) > 0 {
		v.pod = new(slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	}
	v.node, err = task.Cluster.Fresh().Node(ctx, task.Node)
	before := gated.GetAnnotations()[bootAnnotation]
	v.rebooted = v.node != nil && before != "" && v.node.Status.NodeInfo.BootID != before
	return v, err
}

// Has reports whether a condition of the Job is true.
func (v View) Has(kind batchv1.JobConditionType) bool { return v.condition(kind) != nil }

func (v View) condition(kind batchv1.JobConditionType) *batchv1.JobCondition {
	for _, c := range v.job.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

func (v View) podIs(phase corev1.PodPhase) bool { return v.pod != nil && v.pod.Status.Phase == phase }

func (v View) containers() []corev1.ContainerStatus {
	if v.pod == nil {
		return nil
	}
	return slices.Concat(v.pod.Status.InitContainerStatuses, v.pod.Status.ContainerStatuses)
}

// Running is the state of a Job that hasn't ended.
func (v View) Running(ctx context.Context) remote.State {
	var waiting string
	if v.pod == nil {
		waiting = fmt.Sprintf("Job %s/%s has no pod%s", v.job.Namespace, v.job.Name, v.warning(ctx, v.job))
	} else {
		waiting = fmt.Sprintf("pod %s/%s %s", v.pod.Namespace, v.pod.Name, v.podState(ctx))
	}
	if v.node == nil || health.NotReady(v.node) != "" {
		waiting += "; node " + v.task.Node + " is not Ready"
	}
	return remote.State{Phase: remote.Running, Waiting: waiting}
}

func (v View) podState(ctx context.Context) string {
	switch {
	case v.pod.DeletionTimestamp != nil:
		return "is being deleted"
	case v.podIs(corev1.PodRunning):
		return "is running"
	case v.podIs(corev1.PodFailed):
		return "has failed, and its Job may try again"
	}
	for _, c := range v.pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "can't be scheduled" + v.because(c.Message)
		}
	}
	for _, c := range v.containers() {
		switch waiting := c.State.Waiting; {
		case c.State.Running != nil:
			return "is running its container " + c.Name
		case waiting != nil && waiting.Message != "":
			return "has not started" + v.because(waiting.Reason, waiting.Message)
		}
	}
	return "has not started" + v.warning(ctx, v.pod)
}

// warning quotes an object's latest, if events can be read. Only they tell of a refused pod or a failed mount.
func (v View) warning(ctx context.Context, about metav1.Object) string {
	events, err := v.task.Cluster.Client.CoreV1().Events(about.GetNamespace()).List(ctx,
		metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(about.GetUID())})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return v.because(slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Message)
}

func (v View) because(reasons ...string) string {
	reasons = slices.DeleteFunc(reasons, func(s string) bool { return s == "" })
	if len(reasons) == 0 {
		return ""
	}
	return ": " + text.Clip(v.task.Secrets.Hide(strings.Join(reasons, ": ")), maxReason)
}

const (
	logTimeout = 10 * time.Second
	// More is read than is shown, so that a secret of many lines is seen whole.
	linesRead, bytesRead   = 200, 1 << 20
	linesShown, bytesShown = 20, 2000

	deadlineExceeded = "DeadlineExceeded"
)

// A node that shuts down sends SIGHUP, SIGKILL or SIGTERM. After a reset, the runtime reports 255.
var shutdownExits = []int32{129, 137, 143, 255}

// badEnd returns the first container that exited with an error, or nil.
func (v View) badEnd() (container string, _ *corev1.ContainerStateTerminated) {
	for _, c := range v.containers() {
		if end := c.State.Terminated; end != nil && end.ExitCode != 0 {
			return c.Name, end
		}
	}
	return "", nil
}

// isCutOff needs no new boot ID, since the kubelet may report the end on its way down.
func (v View) isCutOff(end *corev1.ContainerStateTerminated) bool {
	return slices.Contains(shutdownExits, end.ExitCode) && end.Reason != "OOMKilled" && v.pod.Status.Reason != "Evicted"
}

// FailedByItself reports whether the newest pod ran and failed, and not since its node or its runtime restarted.
func (v View) FailedByItself() bool {
	_, end := v.badEnd()
	return v.podIs(corev1.PodFailed) && end != nil && !v.isCutOff(end)
}

// success reads the result from the container's termination message.
func (v View) success() remote.State {
	state := remote.State{Phase: remote.Ended}
	for _, c := range v.containers() {
		if end := c.State.Terminated; end != nil {
			state.Result = cmp.Or(contract.ResultIn(end.Message), state.Result)
		}
	}
	return state
}

// Failure is the state of a Job that has failed.
func (v View) Failure(ctx context.Context) remote.State {
	state := remote.State{Phase: remote.Ended}
	if v.pod == nil {
		state.Error = fmt.Sprintf("Job %s/%s failed, and its pod was deleted or never created", v.job.Namespace, v.job.Name)
		if c := v.condition(batchv1.JobFailed); c != nil {
			state.Error += v.because(c.Reason)
		}
		state.Error += v.warning(ctx, v.job)
		state.Dropped = v.rebooted
		return state
	}
	container, end := v.badEnd()
	var how string
	switch status := v.pod.Status; {
	case status.Reason == deadlineExceeded && v.pod.Spec.ActiveDeadlineSeconds != nil:
		how = "was stopped at its timeout of " + text.Duration(time.Duration(*v.pod.Spec.ActiveDeadlineSeconds)*time.Second)
	case end == nil:
		how, state.Dropped = "failed"+v.because(status.Reason, status.Message), v.rebooted
	default:
		how = fmt.Sprintf("exited with status %d", end.ExitCode)
		if end.Reason != "Error" {
			how += v.because(end.Reason)
		}
		how += v.because(status.Message)
		state.Dropped = v.isCutOff(end)
		if state.Dropped && v.rebooted {
			how = "was cut off by a reboot of its node"
		}
	}
	state.Error = fmt.Sprintf("pod %s/%s %s", v.pod.Namespace, v.pod.Name, how)
	if end == nil {
		state.Error += v.warning(ctx, v.pod)
	} else {
		state.Error += v.quoteLog(ctx, container, end.Message)
	}
	return state
}

// quoteLog quotes the end of a container's log, or failing that what the kubelet kept of it.
func (v View) quoteLog(ctx context.Context, container, kept string) string {
	if v.task.Action == nil {
		return ". Its log is not shown, since the secrets to hide in it aren't known"
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	result := v.task.Cluster.Client.CoreV1().Pods(v.pod.Namespace).GetLogs(v.pod.Name,
		&corev1.PodLogOptions{Container: container, TailLines: new(int64(linesRead)), LimitBytes: new(int64(bytesRead))}).Do(ctx)
	data, err := result.Raw()
	var log string
	switch whole := err == nil && len(data) < bytesRead; {
	case whole && bytes.Count(data, []byte("\n")) < linesRead-1:
		log = v.task.Secrets.Hide(string(data))
	case whole:
		log = v.task.Secrets.HideCut(string(data))
	case kept != "":
		log = v.task.Secrets.HideCut(kept)
	case err != nil:
		return ". Its log can't be read" + v.because(result.Error().Error())
	default:
		return ". Its log's lines are too long to show"
	}
	log = strings.TrimSpace(log)
	if log == "" {
		return ", and printed nothing"
	}
	return ". Its log ends:\n" + text.Indent(text.Tail(log, bytesShown, linesShown))
}
