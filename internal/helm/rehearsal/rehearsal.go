// Package rehearsal renders a file's releases and sends them to the API server as dry runs,
// to say before the first change which of them would fail.
package rehearsal

import (
	"context"
	"slices"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/gitops"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/spec"
)

// A plan sends the API server at most the product of these as requests at once.
const (
	releasesAtOnce = 4
	objectsAtOnce  = 4
)

// Rehearsal tries a file's releases in their order, each in the cluster as the ones before it would leave it.
// It changes nothing.
type Rehearsal struct {
	Cluster *kube.Cluster
	Dir     contract.Dir
	// Quote lets a template's own words into a Trial, less the known secrets.
	Quote bool
	// Details asks for a Trial's Changes and Hooks, and Diff for their fields too.
	Details, Diff bool

	// revisions has those that were rehearsed, by release.
	revisions map[string]records.History
	// objects are those of the releases that change, oldest first.
	objects []planned
	// blind is true once a release may render only at its step, so that what it brings is unknown.
	blind bool
	// started is in the file's order.
	started []*Started
}

// Earlier is what the other steps before a release do to the cluster.
type Earlier struct {
	// Versions are those that the control plane may have by then, the likeliest first.
	Versions []string
	// Opaque is true if one of the steps may bring anything, such as a CRD or a namespace.
	Opaque bool
	// Commands is the text of their commands and scripts.
	Commands string
}

// Trial is what a rehearsal has found for one release. Its texts quote no value.
type Trial struct {
	// Deployed is the release's chart today, and From its chart just before the step. Both are empty for an install.
	Deployed, From, To spec.ChartVersion
	// LeftOver names the old overrides that stay although the file doesn't have them.
	LeftOver []string
	// CRDs are those of the chart's crds folders. CRDsErr is of kind Refused if it is the chart's fault.
	CRDs    []crds.CRD
	CRDsErr error
	// CRDsMayCome is true if an earlier step's command may apply them.
	CRDsMayCome bool
	// BreakingCRDs are those among the templates that the release's present version may fail against.
	BreakingCRDs []string

	// Rendered is false if Objects and Changes are unknown.
	Rendered bool
	Objects  []manifest.Object
	// Applied is set for a release that goes back. These are its objects just before the step, with those of failed revisions.
	Applied []manifest.Object
	// UpToDate is true if the step will add no revision.
	UpToDate bool
	// Changes are those to the deployed revision.
	Changes *spec.ObjectChanges
	// Hooks are those that the step runs.
	Hooks []spec.PlannedHook

	// Refused is what will make the upgrade fail, and Unsure what may.
	Refused, Unsure []string
	// Forbidden is what these credentials may not do.
	Forbidden []string
}

// Start rehearses a release whose chart is local and whose values files can be read. It returns once the
// release is rendered, which is all that the next one depends on. The caller must wait for the rest.
func (reh *Rehearsal) Start(ctx context.Context, r spec.Release, earlier Earlier) (*Started, error) {
	reh.makeRoomFor(r)
	t, err := reh.begin(ctx, r, earlier)
	if err != nil {
		return nil, err
	}
	if err := t.Fence.Explain(t.Call(func() error { return t.outline(ctx) })); err != nil {
		t.Close()
		return nil, err
	}
	started := finishInBackground(t)
	reh.started = append(reh.started, started)
	blind := false
	if !started.Outline.Rendered {
		tried, _ := started.Wait() // the caller gets the error too
		blind = len(tried.Unsure) > 0
	}
	reh.remember(t, blind)
	return started, nil
}

// makeRoomFor waits for the oldest releases, and for any of the same name, with which it would share a history.
func (reh *Rehearsal) makeRoomFor(r spec.Release) {
	for i, other := range reh.started {
		if i <= len(reh.started)-releasesAtOnce || other.release == r.Namespace+"/"+r.Name {
			<-other.done
		}
	}
}

// Skip stands for a release that can't be tried, and so may bring anything.
func (reh *Rehearsal) Skip() { reh.blind = true }

// Suspends reports whether the releases that were tried leave a manager deleted, or no longer syncing by itself.
func (reh *Rehearsal) Suspends(m gitops.Manager) bool {
	for _, o := range slices.Backward(reh.objects) {
		if o.GroupVersionKind().GroupKind() == m.Kind() && (o.GetName() == m.Name || o.namespace+"_"+o.GetName() == m.Name) {
			return o.changes && (o.dropped || !gitops.SyncsByItself(*o.Unstructured))
		}
	}
	return false
}

func (reh *Rehearsal) begin(ctx context.Context, r spec.Release, earlier Earlier) (*trial, error) {
	s, err := session.OpenToRead(ctx, reh.Cluster, r.Namespace, r.Name)
	if err != nil {
		return nil, err
	}
	t := &trial{Session: s, dir: reh.Dir, spec: r, quote: reh.Quote, details: reh.Details, diff: reh.Diff}
	if t.stored, err = s.History(); err != nil {
		s.Close()
		return nil, err
	}
	t.history = slices.Concat(t.stored, reh.revisions[s.Release])
	s.HideValues(t.history)
	t.previous, t.upgrades = t.history.LastGood()
	earlier.Opaque = earlier.Opaque || reh.blind
	t.ahead = outlook{Earlier: earlier, before: slices.Clone(reh.objects)}
	server, err := reh.Cluster.VersionInfo(ctx)
	if err != nil {
		s.Close()
		return nil, err
	}
	t.ahead.today, t.ahead.served = server.GitVersion, removedapi.ServedBy(server)
	if len(earlier.Versions) == 0 {
		t.ahead.Versions = []string{t.ahead.today}
	}
	return t, nil
}

func (reh *Rehearsal) remember(t *trial, blind bool) {
	reh.objects, reh.blind = slices.Concat(t.ahead.before, t.ahead.own), reh.blind || blind
	if t.next.Release == nil {
		return
	}
	if reh.revisions == nil {
		reh.revisions = map[string]records.History{}
	}
	reh.revisions[t.Release] = append(reh.revisions[t.Release], t.next)
}
