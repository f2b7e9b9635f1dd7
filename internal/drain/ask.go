package drain

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/await"
)

const (
	parallelEvictions = 8
	// A pass is short, since the hold is checked only between two of them.
	patientFor    = time.Second
	countedWithin = 100 * time.Millisecond
)

// ask takes the pods of one budget in turn. An eviction writes to the budget, and so
// does the controller after it. The API server makes the loser of a race wait half a second.
func (d *drainer) ask(ctx context.Context, v *view, pods []*corev1.Pod, now time.Time) error {
	queues := map[string][]int{}
	for i, pod := range pods {
		covering, err := v.covering(ctx, pod)
		if err != nil {
			return err
		}
		queue := "pod " + Name(pod)
		if len(covering) > 0 {
			queue = covering[0].String()
		}
		queues[queue] = append(queues[queue], i)
	}
	refusals := make([]refused, len(pods))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for _, queue := range queues {
		group.Go(func() error {
			for turn, i := range queue {
				before, _ := d.counted(ctx, pods[i])
				refusal, err := d.remove(ctx, pods[i])
				if err != nil {
					return err
				}
				if refusals[i] = (refused{refusal, now, before, now}); refusal == nil && turn+1 < len(queue) && time.Since(now) < patientFor {
					d.awaitCount(ctx, pods[i], before)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	for i, pod := range pods {
		if delete(d.refused, pod.UID); refusals[i].err != nil {
			d.refused[pod.UID] = refusals[i]
		}
	}
	return err
}

// awaitCount gives the controller a moment to count an eviction.
func (d *drainer) awaitCount(ctx context.Context, pod *corev1.Pod, before string) {
	ctx, cancel := context.WithTimeout(ctx, countedWithin)
	defer cancel()
	_ = await.Briskly(ctx, func() (bool, error) { // going on early costs only time
		version, counted := d.counted(ctx, pod)
		return version == "" || (counted && version != before), nil
	})
}

// counted returns the version of the pod's budget, and whether that has no eviction of the pod left to count.
func (d *drainer) counted(ctx context.Context, pod *corev1.Pod) (version string, _ bool) {
	covering, err := cachedView(d.Hold.Cluster).covering(ctx, pod)
	if err != nil || len(covering) == 0 {
		return "", false
	}
	_, pending := covering[0].Status.DisruptedPods[pod.Name]
	return covering[0].ResourceVersion, !pending
}
