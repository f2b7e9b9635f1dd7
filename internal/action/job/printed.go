package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/capped"
)

func (w *work) Printed(ctx context.Context, whole bool) (remote.Printed, error) {
	if w.seen == nil {
		return remote.Printed{}, errors.New("its Job has been deleted")
	}
	return PodLogs(ctx, w.task, metav1.FormatLabelSelector(w.seen.Spec.Selector), whole)
}

// PodLogs is Printed for the task's pods. It has their containers' logs in the order in which those ran.
func PodLogs(ctx context.Context, task remote.Task, selector string, whole bool) (remote.Printed, error) {
	pods, err := task.Cluster.Fresh().Pods(ctx, task.Namespace, selector)
	if err != nil {
		return remote.Printed{}, err
	}
	if len(pods) == 0 {
		return remote.Printed{}, errors.New("its pod was deleted or never created")
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var out ends
	options := corev1.PodLogOptions{}
	if !whole {
		options.LimitBytes = new(int64(capped.Part))
	}
	for _, pod := range pods {
		for _, c := range (View{pod: &pod}).containers() {
			if c.State.Running == nil && c.State.Terminated == nil {
				continue
			}
			out.heading(fmt.Sprintf("[pod %s/%s, container %s]\n", pod.Namespace, pod.Name, c.Name))
			options.Container = c.Name
			log, err := task.Cluster.Client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
			if err == nil {
				_, err = io.Copy(&out, log)
				_ = log.Close()
			}
			if err != nil {
				return remote.Printed{Start: out.start.String()}, fmt.Errorf("the log of pod %s/%s could not be read: %w", pod.Namespace, pod.Name, err)
			}
		}
	}
	end := out.end.Bytes()
	return remote.Printed{Start: out.start.String(), LeftOut: out.end.Total - int64(len(end)), End: string(end)}, nil
}

// ends keeps the start and the end of what it is given.
type ends struct {
	start  strings.Builder
	end    capped.End
	inLine bool
}

func (e *ends) Write(p []byte) (int, error) {
	fits := min(len(p), capped.Part-e.start.Len())
	e.start.Write(p[:fits])
	_, _ = e.end.Write(p[fits:])
	if len(p) > 0 {
		e.inLine = p[len(p)-1] != '\n'
	}
	return len(p), nil
}

func (e *ends) heading(line string) {
	if e.inLine {
		line = "\n" + line
	}
	_, _ = e.Write([]byte(line))
}
