package dataloss

import (
	"fmt"
	"slices"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/spec"
)

// maxRemovals keeps a revision's stamp well inside the limit on annotations.
const maxRemovals = 400

// GuardWrites makes Helm refuse a loss that has no consent: before it stores the new
// revision, and again before each deletion, since a hook may have taken long.
func GuardWrites(s *session.Session, h records.History, r spec.Release, approved []string) {
	objects := &guardedObjects{Session: s, policy: PolicyOf(r, spec.OnDestroyRefuse, approved), created: map[string]bool{}}
	s.Config.Releases.Driver = guardedRecords{s.Config.Releases.Driver, objects, h, r.Test}
	s.Config.KubeClient = objects
}

func (f *forecast) refusal(policy Policy) error {
	if v := policy.Judge(f.losses); v.Refusal != "" {
		return fault.Refusef("%s", v.Refusal)
	}
	return nil
}

type guardedRecords struct {
	driver.Driver
	objects *guardedObjects
	history records.History
	test    bool
}

// Create is Helm's first write, and has the very manifest that it is going to apply.
func (g guardedRecords) Create(key string, next *release.Release) error {
	move := MoveFrom(g.history, next, next.Info.Status == release.StatusPendingInstall)
	if next.Info.Status == release.StatusPendingRollback {
		move = MoveBack(g.history, next)
	}
	g.objects.crds = move.CRDs
	f, err := forecastOf(g.objects.Session, move, g.test)
	if err != nil {
		return err
	}
	if err := f.refusal(g.objects.policy); err != nil {
		return err
	}
	g.objects.Records.Stamp.Removes = f.removals[:min(len(f.removals), maxRemovals)]
	return g.Driver.Create(key, next)
}

type guardedObjects struct {
	*session.Session
	policy Policy
	// created has the objects that this upgrade has made, and so may delete.
	created map[string]bool
	// crds are those in the new chart's crds folders.
	crds []crds.CRD
}

func (g *guardedObjects) Update(original, target helmkube.ResourceList, force bool) (*helmkube.Result, error) {
	if err := g.Replicas.KeepCounts(original, target); err != nil {
		return &helmkube.Result{}, err
	}
	f, err := forecastOf(g.Session, Move{From: manifest.ObjectsOf(original), To: manifest.ObjectsOf(target), CRDs: g.crds, final: true}, false)
	if err == nil {
		err = f.refusal(g.policy)
	}
	if err != nil {
		return &helmkube.Result{}, err
	}
	original = original.Filter(func(r *resource.Info) bool { return !slices.Contains(f.handedOver, manifest.ObjectOf(r).ID()) })
	result, err := g.Session.Update(original, target, force)
	if err != nil {
		return result, err
	}
	return result, g.checkGone(f.in, original.Difference(target).Difference(result.Deleted))
}

// checkGone fails for the dropped objects that stay against the chart's will, which Helm only logs.
func (g *guardedObjects) checkGone(in *Inspector, undeleted helmkube.ResourceList) error {
	var left []string
	for _, r := range undeleted {
		if known, ok := r.Object.(*unstructured.Unstructured); ok && manifest.IsKept(known) { // the live one, if Helm could read it
			continue
		}
		live, why := in.Read(manifest.ObjectOf(r))
		if live != nil {
			why = g.Dynamic.Resource(r.Mapping.Resource).Namespace(live.GetNamespace()).Delete(g.Ctx, r.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		}
		if why != nil {
			left = append(left, fmt.Sprintf("%s: %v", manifest.Title(r), why))
		} else if live != nil {
			left = append(left, manifest.Title(r))
		}
	}
	if len(left) == 0 {
		return nil
	}
	return fmt.Errorf("what the chart no longer has could not be deleted. Allow that, or annotate it with %s=%s:\n%s",
		helmkube.ResourcePolicyAnno, helmkube.KeepPolicy, text.Indent(text.Lines(left, 5)))
}

func (g *guardedObjects) Create(resources helmkube.ResourceList) (*helmkube.Result, error) {
	if _, hook := session.AsHook(resources); hook {
		if err := g.judgeHooks(resources, false); err != nil {
			return nil, err
		}
	}
	result, err := g.Session.Create(resources)
	for _, r := range resources {
		g.created[manifest.Title(r)] = err == nil
	}
	return result, err
}

// Delete is called only for hooks.
func (g *guardedObjects) Delete(hooks helmkube.ResourceList) (*helmkube.Result, []error) {
	if err := g.judgeHooks(hooks, true); err != nil {
		return nil, []error{err}
	}
	return g.Session.Delete(hooks)
}

func (g *guardedObjects) judgeHooks(hooks helmkube.ResourceList, byPolicy bool) error {
	f := forecast{in: NewInspector(g.Session)}
	for _, r := range hooks {
		if r.Name == "" || g.created[manifest.Title(r)] {
			continue
		}
		if err := f.replaceHook(manifest.ObjectOf(r), byPolicy); err != nil {
			return err
		}
	}
	return f.refusal(g.policy)
}
