package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	helmkube "helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
)

// undoClient is Helm's client in a rollback, an uninstall or a repair. It deletes
// nothing that holds data, whatever consent the upgrade had, and notes all that it leaves.
type undoClient struct {
	*session.Session
	// since is when the first revision that is undone was made, or zero if that is not known. What is older is kept.
	since time.Time
	notes []string
	// refused is why a deletion failed, which Helm's uninstall only logs.
	refused error
	// created has the hooks that this undo has made, and so may delete.
	created map[string]bool
	// found has the objects that were there to delete, and deleted those that went.
	found   map[string]bool
	deleted []string
}

// newUndo sets the session up for an undo.
func newUndo(s *session.Session, since time.Time) *undoClient {
	u := &undoClient{Session: s, since: since, created: map[string]bool{}, found: map[string]bool{}}
	s.Waiter.Undoing, s.Waiter.ReplaceStuck, s.Config.KubeClient = true, replaceStuck(s, since, u.note), u
	return u
}

// Update applies target, and deletes what only original has.
func (u *undoClient) Update(original, target helmkube.ResourceList, force bool) (*helmkube.Result, error) {
	if err := u.Replicas.KeepCounts(original, target); err != nil {
		return &helmkube.Result{}, err
	}
	original, err := u.withoutKept(original, target)
	if err != nil {
		return &helmkube.Result{}, err
	}
	result, err := u.Session.Update(original, target, force)
	if err != nil {
		return result, err
	}
	u.noteDeleted(result)
	for _, r := range original.Difference(target).Difference(result.Deleted) { // Helm only logs these
		if live, _ := manifest.ReadLive(r); live != nil {
			u.note("%s could not be removed. Delete it yourself", manifest.Title(r))
		}
	}
	return result, nil
}

// DeleteWithPropagationPolicy is how an uninstall deletes.
func (u *undoClient) DeleteWithPropagationPolicy(resources helmkube.ResourceList, policy metav1.DeletionPropagation) (result *helmkube.Result, errs []error) {
	if resources, err := u.withoutKept(resources, nil); err != nil {
		errs = []error{err}
	} else if len(resources) > 0 {
		result, errs = u.Session.DeleteWithPropagationPolicy(resources, policy)
	}
	u.noteDeleted(result)
	u.refused = cmp.Or(errs...)
	return result, errs
}

// Delete is called only for hooks.
func (u *undoClient) Delete(hooks helmkube.ResourceList) (*helmkube.Result, []error) {
	hooks, err := u.withoutDataHooks(hooks)
	if err != nil {
		return nil, []error{err}
	}
	if len(hooks) == 0 {
		return &helmkube.Result{}, nil
	}
	return u.Session.Delete(hooks)
}

// Create is called only for hooks. One that holds data serves as it is.
func (u *undoClient) Create(hooks helmkube.ResourceList) (*helmkube.Result, error) {
	hooks, err := u.withoutDataHooks(hooks)
	if err != nil || len(hooks) == 0 {
		return &helmkube.Result{}, err
	}
	result, err := u.Session.Create(hooks)
	for _, r := range hooks {
		u.created[manifest.Title(r)] = err == nil
	}
	return result, err
}

func (u *undoClient) withoutDataHooks(hooks helmkube.ResourceList) (helmkube.ResourceList, error) {
	in := dataloss.NewInspector(u.Session)
	rest := hooks.Filter(func(r *resource.Info) bool {
		o := manifest.ObjectOf(r)
		if r.Name == "" || u.created[manifest.Title(r)] || manifest.IsCRD(r) || !dataloss.MayHoldData(o.GroupKind()) {
			return true
		}
		return !u.keepIf(r, in.WhyKeepData(o))
	})
	return rest, u.Fence.Explain(nil)
}

func (u *undoClient) withoutKept(original, target helmkube.ResourceList) (helmkube.ResourceList, error) {
	in := dataloss.NewInspector(u.Session)
	dropped := original.Difference(target)
	// CRDs come last, since an object that is kept keeps its CRD.
	going := dropped.Filter(func(r *resource.Info) bool { return !manifest.IsCRD(r) && !u.keepIf(r, u.whyKeep(in, r, nil)) })
	going = append(going, dropped.Filter(func(r *resource.Info) bool { return manifest.IsCRD(r) && !u.keepIf(r, u.whyKeep(in, r, going)) })...)
	return original.Difference(dropped.Difference(going)), u.Fence.Explain(nil)
}

func (u *undoClient) whyKeep(in *dataloss.Inspector, r *resource.Info, going helmkube.ResourceList) string {
	why, exists := in.WhyKeep(manifest.ObjectOf(r), going, u.since)
	u.found[manifest.Title(r)] = exists
	return why
}

// keepIf notes an object that has a reason to stay, and reports whether it has one.
func (u *undoClient) keepIf(r *resource.Info, why string) bool {
	u.KeptHook(r, why != "")
	if why != "" {
		u.note("%s was kept, %s", manifest.Title(r), why)
	}
	return why != ""
}

// forgetKept is for an object that two revisions have, and that is judged twice.
func (u *undoClient) forgetKept(r *resource.Info) {
	u.notes = slices.DeleteFunc(u.notes, func(note string) bool { return strings.HasPrefix(note, manifest.Title(r)+" was kept,") })
}

// noteKeptData names what holds data among the objects that only the revisions after the good one have.
// The undo hasn't met those of someone else's failed upgrade, nor those that an earlier attempt has kept.
func (u *undoClient) noteKeptData(h records.History, good int) error {
	in := dataloss.NewInspector(u.Session)
	var wanted helmkube.ResourceList
	for _, revision := range h.After(good - 1) {
		objects, _ := u.BuildText(revision.Manifest) // a kind that isn't served has no objects
		if revision.Version == good {
			wanted = objects
		}
		for _, r := range objects.Difference(wanted) {
			if _, met := u.found[manifest.Title(r)]; !met {
				u.found[manifest.Title(r)] = u.keepIf(r, in.WhyKeepData(manifest.ObjectOf(r)))
			}
		}
	}
	return u.Fence.Explain(nil)
}

func (u *undoClient) noteDeleted(result *helmkube.Result) {
	if result == nil {
		return
	}
	for _, r := range result.Deleted {
		u.forgetKept(r)
		if u.found[manifest.Title(r)] && !slices.Contains(u.deleted, manifest.Title(r)) {
			u.deleted = append(u.deleted, manifest.Title(r))
		}
	}
}

// deletions is the report's line on what the undo has deleted, if anything.
func (u *undoClient) deletions(undo string) []string {
	if len(u.deleted) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the %s of release %s deleted: %s", undo, u.Release, text.List(u.deleted, dataloss.MaxNamed))}
}

func (u *undoClient) note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(u.notes, line) {
		u.notes = append(u.notes, line)
	}
}

// endFailedAttempt leaves nothing pending after Helm has failed, and returns the history as it is then.
func (u *undoClient) endFailedAttempt() (records.History, error) {
	h, err := u.History()
	if err != nil {
		return nil, err
	}
	return h, u.FailOwnPending(h)
}
