package helm

import (
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/action"
	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
)

// goBack is helm rollback to the file's revision, behind an upgrade's guard. It applies the stored manifest, since a
// stored chart lacks its subcharts, and a new rendering would draw new random values.
func (u upgrade) goBack() error {
	target, whyNot := u.history.Target(u.spec.Revision)
	if whyNot != "" {
		return fault.Failf("revision %d of release %s %s. See: helm history -n %s %s", u.spec.Revision, u.Release, whyNot, u.Namespace, u.Name)
	}
	// Helm would store its record first, and no rollback can start from a manifest that doesn't build.
	objects, err := u.BuildText(target.Manifest)
	if err != nil {
		return err
	}
	there, err := u.IsAt(u.newest, target)
	if err != nil {
		return err
	}
	if there {
		return u.Wait(objects, u.timeout)
	}
	way := &wayBack{Session: u.Session, guarded: u.Config.KubeClient}
	if err := way.start(u.history, target, objects); err != nil {
		return err
	}
	if target.Stamp != nil {
		u.Records.Stamp.Inputs, u.Records.Stamp.Given = target.Stamp.Inputs, target.Stamp.Given
	}
	u.Prune(u.history, u.before.Good, nil, append(slices.Clip(u.keep), target.Version))
	u.BeginHooks(records.RollbackTo(u.spec.Revision), u.timeout)
	u.Config.KubeClient, u.Config.Releases.Driver = way, wayBackRecords{u.Config.Releases.Driver, way, u.spec.Revision}
	u.Waiter.ReplaceStuck = replaceStuck(u.Session, time.Time{}, u.Log)
	a := action.NewRollback(u.Config)
	a.Version, a.Timeout, a.Wait = target.Version, u.timeout, true
	return a.Run(u.Name)
}

// wayBack is Helm's client on the way to an earlier revision. Helm would patch only from the
// newest revision, even if that has failed, or is an attempt at this very thing that was cut short.
type wayBack struct {
	*session.Session
	// guarded makes all writes.
	guarded helmkube.Interface
	// from has the objects of each manifest to patch from.
	from []helmkube.ResourceList
	// failed is true once the objects could not be written.
	failed bool
}

// start notes where the way starts. As an upgrade does, it refuses to take over an object that is not the release's.
func (w *wayBack) start(h records.History, target records.Revision, wanted helmkube.ResourceList) error {
	for i, applied := range h.Applied() {
		if i > 0 && applied == target.Manifest {
			continue
		}
		objects, err := w.BuildText(applied)
		if err != nil {
			return err
		}
		w.from = append(w.from, objects)
	}
	if len(w.from) == 0 {
		return fault.Failf("release %s has no good revision any more. See: helm history -n %s %s", w.Release, w.Namespace, w.Name)
	}
	for _, r := range wanted.Difference(w.from[0]) {
		live, err := manifest.ReadLive(r)
		if err != nil {
			return err
		}
		if live != nil && manifest.HelmOwner(live) != w.Release {
			return fmt.Errorf("%s exists, and is not this release's. Delete it, or give it the release's label and annotations", manifest.Title(r))
		}
	}
	return nil
}

func (w *wayBack) Update(_, target helmkube.ResourceList, force bool) (result *helmkube.Result, err error) {
	defer func() { w.failed = err != nil }()
	if err := dataloss.KeepSizes(target); err != nil {
		return &helmkube.Result{}, err
	}
	for i, from := range w.from {
		to := target
		if i < len(w.from)-1 {
			to = cloneObjects(target)
		}
		// Helm refuses an object that exists and that the earlier manifest lacks, such as one that was kept.
		if result, err = w.guarded.Update(slices.Concat(from, cloneObjects(to.Difference(from))), to, force); err != nil {
			break
		}
	}
	return result, err
}

func (w *wayBack) Create(hooks helmkube.ResourceList) (*helmkube.Result, error) {
	return w.guarded.Create(hooks)
}

func (w *wayBack) Delete(hooks helmkube.ResourceList) (*helmkube.Result, []error) {
	return w.guarded.Delete(hooks)
}

// wayBackRecords stores the revisions as an upgrade would.
type wayBackRecords struct {
	driver.Driver
	way *wayBack
	// number is the file's, also where a copy stands in for that revision.
	number int
}

// Create forgets the hooks' old runs, or an old test would pass for this revision's.
func (r wayBackRecords) Create(key string, next *release.Release) error {
	next.Info.Description = records.RollbackTo(r.number)
	for _, hook := range next.Hooks {
		hook.LastRun = release.HookExecution{}
	}
	return r.Driver.Create(key, next)
}

// Update keeps a failure from superseding the deployed revision, which would leave the release with none.
func (r wayBackRecords) Update(key string, record *release.Release) error {
	if r.way.failed && record.Info.Status == release.StatusSuperseded {
		return nil
	}
	return r.Driver.Update(key, record)
}
