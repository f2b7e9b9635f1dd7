package helm

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/mark"
)

// hookStamp is the annotation that says which step made a hook's object, and for what.
const hookStamp = "refit/hook"

// hookRuns lets an attempt take over the hooks of the one before it. Helm would
// delete them, running or not, and start them again.
type hookRuns struct {
	// step starts the stamps of one step, and purpose tells an upgrade from its test and its undo.
	step, purpose string
	timeout       time.Duration
	// started counts by object, since one may be the hook of two events.
	started map[string]int
	// spared has the objects that Helm believes it has just deleted.
	spared map[string]bool
}

func newHookRuns(owner mark.Owner, seq int) hookRuns {
	step := short(fmt.Sprint(owner, seq))
	if seq == 0 { // a repair carries on from nothing
		step = short(rand.Text())
	}
	return hookRuns{step: step + "-", started: map[string]int{}, spared: map[string]bool{}}
}

func short(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (h *hookRuns) begin(purpose string, timeout time.Duration) {
	h.purpose, h.timeout = purpose, timeout
	clear(h.started)
}

// next is the stamp of the hook's next run.
func (h *hookRuns) next(r *resource.Info) string {
	return h.step + short(fmt.Sprint(h.purpose, " ", h.started[objectName(r)]))
}

func (h *hookRuns) adopts(r *resource.Info, live *unstructured.Unstructured) bool {
	return live != nil && live.GetAnnotations()[hookStamp] == h.next(r) && live.GetDeletionTimestamp() == nil && hookPhase(live) != release.HookPhaseFailed
}

func (h *hookRuns) made(live *unstructured.Unstructured) bool {
	return live != nil && strings.HasPrefix(live.GetAnnotations()[hookStamp], h.step)
}

// Create takes over a hook that an earlier attempt started, and replaces any other that refit left.
func (k *kubeClient) Create(resources kube.ResourceList) (*kube.Result, error) {
	r, ok := asHook(resources)
	if !ok {
		return k.Client.Create(resources)
	}
	live, err := readObject(r)
	if err != nil {
		return nil, err
	}
	leftover := live != nil && live.GetAnnotations()[hookStamp] != ""
	if k.hooks.adopts(r, live) || (leftover && isCRD(r)) {
		k.hooks.started[objectName(r)]++
		return &kube.Result{}, nil
	}
	if leftover {
		if err := k.remove(resources); err != nil {
			return nil, err
		}
	}
	object := r.Object.(*unstructured.Unstructured) //nolint:forcetypeassert // asHook has checked
	annotations := object.GetAnnotations()
	annotations[hookStamp] = k.hooks.next(r)
	object.SetAnnotations(annotations)
	k.hooks.started[objectName(r)]++
	return k.Client.Create(resources)
}

func (k *kubeClient) remove(hook kube.ResourceList) error {
	if _, errs := k.Delete(hook); len(errs) > 0 {
		return errs[0]
	}
	return k.WaitForDelete(hook, k.hooks.timeout)
}

// Delete spares a hook that Create will take over, and lets an earlier one finish.
func (k *kubeClient) Delete(resources kube.ResourceList) (*kube.Result, []error) {
	r, ok := asHook(resources)
	if !ok {
		return k.Client.Delete(resources)
	}
	name := objectName(r)
	live, err := readObject(r)
	if err != nil {
		return nil, []error{err}
	}
	if k.hooks.spared[name] = k.hooks.adopts(r, live); k.hooks.spared[name] {
		return &kube.Result{}, nil
	}
	if k.hooks.started[name] == 0 {
		running, err := k.awaitHook(r)
		if err != nil {
			return nil, []error{err}
		}
		if running && !k.undoing { // an undo must not be held up for ever
			return nil, []error{fault.Failf("hook %s is still running from before, past the timeout. Let it finish, or run: kubectl delete -n %s %s %s",
				name, r.Namespace, r.Mapping.Resource.Resource, r.Name)}
		}
	}
	return k.Client.Delete(resources)
}

// WaitForDelete doesn't wait for what was spared.
func (k *kubeClient) WaitForDelete(resources kube.ResourceList, timeout time.Duration) error {
	resources = resources.Filter(func(r *resource.Info) bool { return !k.hooks.spared[objectName(r)] })
	if len(resources) == 0 {
		return nil
	}
	return k.Client.WaitForDelete(resources, timeout)
}

// WatchUntilReady names a hook that fails, and the reason.
func (k *kubeClient) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	r, ok := asHook(resources)
	if !ok {
		return k.Client.WatchUntilReady(resources, timeout)
	}
	await.Say(k.ctx, "hook "+objectName(r)+" is running")
	err := k.Client.WatchUntilReady(resources, timeout)
	if err == nil {
		await.Say(k.ctx, "")
		return nil
	}
	judge := *k
	judge.undoing = false              // which would excuse a Job
	v, _ := judge.judge(r, time.Now()) // without a verdict, Helm's own words do
	if v.why == "" {
		v.why = "failed: " + err.Error()
	} else if !v.final {
		v.why += fmt.Sprintf(" (timeout %s)", timeout)
	}
	return hookError{fault.Failf("hook %s %s", objectName(r), k.quote(v.why))}
}

// hookError is a failure that doesn't name its release yet.
type hookError struct{ error }

func (e hookError) Unwrap() error { return e.error }

// asHook relies on Helm handling hooks one at a time.
func asHook(resources kube.ResourceList) (*resource.Info, bool) {
	if len(resources) != 1 || resources[0].Name == "" {
		return nil, false
	}
	object, ok := resources[0].Object.(*unstructured.Unstructured)
	return resources[0], ok && object.GetAnnotations()[release.HookAnnotation] != ""
}

// readObject returns nil for one that doesn't exist.
func readObject(r *resource.Info) (*unstructured.Unstructured, error) {
	object, err := resource.NewHelper(r.Client, r.Mapping).Get(r.Namespace, r.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	live, _ := object.(*unstructured.Unstructured)
	return live, err
}

func objectName(r *resource.Info) string {
	return r.Mapping.GroupVersionKind.Kind + " " + path.Join(r.Namespace, r.Name)
}
