package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/helm/fence"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube/await"
)

// AwaitHook returns how a Job or a pod has ended, or that it still runs at the timeout.
// One that was deleted before it ended has succeeded, as it has for Helm.
func (w *Waiter) AwaitHook(r *resource.Info, timeout time.Duration) (release.HookPhase, error) {
	name, phase := "hook "+manifest.Title(r), release.HookPhaseUnknown
	wait := await.Wait{Failure: name + " was not seen to end", Timeout: timeout, Wake: await.Always}
	err := w.Until(wait, func() (string, error) {
		live, err := w.lastSeen(r)
		switch {
		case err != nil:
			phase = release.HookPhaseUnknown
			return name + " can't be read: " + w.censor.Quote(err.Error()), w.Outage(err)
		case live == nil:
			phase = release.HookPhaseSucceeded
		default:
			phase = HookPhase(live)
		}
		if phase == release.HookPhaseRunning {
			return name + " is running", nil
		}
		return "", nil
	})
	if await.TimedOut(err) && phase == release.HookPhaseRunning {
		return phase, nil
	}
	return phase, err
}

// HookFailure says why a hook has failed, or has not finished in time.
func (w *Waiter) HookFailure(r *resource.Info, phase release.HookPhase, timeout time.Duration) error {
	judge := *w
	judge.Undoing, judge.ReplaceStuck = false, nil // which would excuse a Job
	v, _ := judge.judge(r, time.Now())             // without a verdict, the phase will do
	why := cmp.Or(v.why, "has failed")
	if phase == release.HookPhaseRunning {
		why = fmt.Sprintf("%s (timeout %s)", cmp.Or(v.why, "has not finished"), timeout)
	}
	return fence.BareFailf("hook %s %s", manifest.Title(r), w.censor.Quote(why))
}

// HookPhase takes all but Jobs and pods for done once they exist, as Helm does.
func HookPhase(live *unstructured.Unstructured) release.HookPhase {
	var succeeded, failed bool
	switch manifest.KindOf(live) {
	case "Pod":
		phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
		succeeded, failed = phase == "Succeeded", phase == "Failed"
	case "Job.batch":
		succeeded, failed = hasCondition(live, "Complete"), hasCondition(live, "Failed")
	default:
		succeeded = true
	}
	switch {
	case succeeded:
		return release.HookPhaseSucceeded
	case failed:
		return release.HookPhaseFailed
	}
	return release.HookPhaseRunning
}

func hasCondition(live *unstructured.Unstructured, kind string) bool {
	return slices.ContainsFunc(manifest.MapsAt(live.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == kind && condition["status"] == "True"
	})
}

// lastSeen returns a Job or a pod, or nil if it is gone. It also finds one that has failed and been
// deleted since the look before, as with a ttlSecondsAfterFinished of 0, among the API server's past events.
func (w *Waiter) lastSeen(r *resource.Info) (*unstructured.Unstructured, error) {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", r.Name).String()}
	list, err := w.readerOf(r).List(w.ctx, options)
	if err != nil {
		return nil, err
	}
	if len(list.Items) > 0 {
		r.ResourceVersion = list.GetResourceVersion()
		return &list.Items[0], nil
	}
	if r.ResourceVersion == "" {
		return nil, nil
	}
	options.ResourceVersion, options.TimeoutSeconds = r.ResourceVersion, new(int64(5))
	events, err := w.readerOf(r).Watch(w.ctx, options)
	if err != nil {
		return nil, w.Outage(err) // the events may be out of reach
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if last, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Deleted {
			if HookPhase(last) == release.HookPhaseFailed {
				return last, nil
			}
			break
		}
	}
	r.ResourceVersion = ""
	return nil, w.ctx.Err()
}
