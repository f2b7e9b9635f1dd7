package helm

import (
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/await"
)

// awaitOwnHooks lets the hooks of the step's earlier attempts end, and returns those that are overdue.
func (s *session) awaitOwnHooks(h history) (overdue []string, err error) {
	own, err := s.ownHooks(h)
	if err != nil {
		return nil, err
	}
	for _, r := range own {
		running, err := s.kube.awaitHook(r)
		if err != nil {
			return nil, s.fence.explain(err)
		}
		if running {
			overdue = append(overdue, objectName(r))
		}
	}
	return overdue, nil
}

// ownHooks returns the hooks' objects that the step made and that still exist.
func (s *session) ownHooks(h history) (own kube.ResourceList, err error) {
	for _, revision := range h {
		if !s.ours(revision) {
			continue
		}
		for _, hook := range revision.Hooks {
			// One that can't be built was never created, unless this is an outage, which the fence reports.
			objects, _ := s.kube.Build(strings.NewReader(hook.Manifest), false)
			r, ok := asHook(objects)
			if !ok || own.Contains(r) {
				continue
			}
			live, err := readObject(r)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, s.fence.explain(err)
			}
			if s.kube.hooks.made(live) {
				own.Append(r)
			}
		}
	}
	return own, s.fence.explain(nil)
}

// awaitHook waits until a hook has ended or is as old as the timeout.
func (k *kubeClient) awaitHook(r *resource.Info) (running bool, err error) {
	wait := await.Wait{Recheck: time.Second}
	err = await.Until(k.ctx, wait, func() (string, error) {
		live, err := readObject(r)
		running = live != nil && hookPhase(live) == release.HookPhaseRunning
		if !running || time.Since(live.GetCreationTimestamp().Time) >= k.hooks.timeout {
			return "", err
		}
		return "hook " + objectName(r) + " is still running", nil
	})
	return running, err
}

// hookPhase takes all but Jobs and pods for done once they exist, as Helm does.
func hookPhase(live *unstructured.Unstructured) release.HookPhase {
	var succeeded, failed bool
	switch live.GroupVersionKind().GroupKind().String() {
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
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(c any) bool {
		condition, _ := c.(map[string]any)
		return condition["type"] == kind && condition["status"] == "True"
	})
}
