package helm

import (
	"context"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// State is what Helm has stored about a release.
type State struct {
	// Newest is 0 if the release isn't installed. Good, the newest deployed
	// revision, is 0 if there is none.
	Newest, Good int
	// Uninstalled is the last revision of a release that was uninstalled with its history kept.
	Uninstalled int
	// Status, Since and Chart are those of the newest revision.
	Status string
	Since  time.Time
	Chart  string
	// Stuck is true if Helm would refuse to upgrade the release.
	Stuck   bool
	Storage records.Storage
	// Target is set only by InspectFor.
	Target Target
}

// Target is the revision that a file takes a release back to.
type Target struct {
	Chart spec.ChartVersion
	// WhyNot follows "revision N" if the release can't go there. Choices then lists where it can go.
	WhyNot, Choices string
}

// Mark returns what a step notes of the release before it changes anything, and so what its undo goes back to.
func (s State) Mark(r spec.Release, scope spec.RollbackScope) contract.ReleaseBefore {
	return contract.ReleaseBefore{
		Namespace: r.Namespace, Name: r.Name, Good: s.Good, Newest: max(s.Newest, s.Uninstalled),
		Timeout: time.Duration(r.Timeout), Scope: scope, Test: r.Test,
	}
}

// Inspect reads a release's state, and changes nothing.
func Inspect(ctx context.Context, c *kube.Cluster, namespace, name string) (State, error) {
	return InspectFor(ctx, c, spec.Release{Namespace: namespace, Name: name})
}

// InspectFor is Inspect for a file's release. It also looks for the revision that it goes back to.
func InspectFor(ctx context.Context, c *kube.Cluster, r spec.Release) (State, error) {
	s, h, err := Client{Cluster: c}.open(ctx, r.Namespace, r.Name, 0)
	if err != nil {
		return State{}, err
	}
	defer s.Close()
	state := stateOf(h, s.Storage)
	if r.GoesBack() {
		target, whyNot := h.Target(r.Revision)
		state.Target = Target{Chart: target.ChartVersion(), WhyNot: whyNot, Choices: h.Targets()}
	}
	return state, nil
}

// WentBack reports whether a release is again as it was before a run changed it.
func WentBack(ctx context.Context, c *kube.Cluster, change spec.ReleaseChange) (bool, error) {
	s, h, err := Client{Cluster: c}.open(ctx, change.Namespace, change.Name, 0)
	if err != nil {
		return false, err
	}
	defer s.Close()
	return h.WentBack(change), nil
}

func stateOf(h records.History, storage records.Storage) State {
	state := State{Storage: storage}
	if len(h) == 0 {
		return state
	}
	newest := h.Newest()
	if newest.Info.Status == release.StatusUninstalled {
		state.Uninstalled = newest.Version
		return state
	}
	state.Newest, state.Status, state.Since = newest.Version, newest.Info.Status.String(), newest.Since()
	state.Chart, state.Stuck = charts.Name(newest.Chart), newest.Stuck()
	if good, ok := h.Deployed(); ok {
		state.Good = good.Version
	}
	return state
}

// Diagnosis is how a release stands, and what a repair would restore.
type Diagnosis struct {
	Namespace, Name string
	// Revision is the newest, and the next three fields describe it.
	Revision int
	Status   string
	Since    time.Time
	Stuck    bool
	// Good is 0 if no revision was ever deployed.
	Good      int
	GoodChart string
	// Owner is the run that made the newest revision, if refit did.
	Owner contract.Owner
}

func (d Diagnosis) String() string { return d.Namespace + "/" + d.Name }

// Diagnose reads a release, and changes nothing. It refuses one that doesn't exist.
func Diagnose(ctx context.Context, c *kube.Cluster, namespace, name string) (Diagnosis, error) {
	s, h, err := Client{Cluster: c}.open(ctx, namespace, name, 0)
	if err != nil {
		return Diagnosis{}, err
	}
	defer s.Close()
	if len(h) == 0 {
		return Diagnosis{}, fault.Refusef("there is no release %s/%s. Check the name and namespace with: helm list --all-namespaces --pending --uninstalling", namespace, name)
	}
	return diagnose(namespace, name, h), nil
}

func diagnose(namespace, name string, h records.History) Diagnosis {
	newest := h.Newest()
	d := Diagnosis{
		Namespace: namespace, Name: name, Revision: newest.Version, Status: newest.Info.Status.String(), Since: newest.Since().UTC(),
		Stuck: newest.Stuck(),
	}
	if newest.Stamp != nil {
		d.Owner = newest.Stamp.Owner
	}
	if good, ok := h.LastGood(); ok {
		d.Good, d.GoodChart = good.Version, charts.Name(good.Chart)
		d.Stuck = d.Stuck || newest.EndedForRepair() // that repair was cut before it restored anything
	}
	return d
}
