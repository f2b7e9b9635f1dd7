package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/review"
	"github.com/refit-project/refit/spec"
)

// review fills in Changes and Hooks.
func (t *trial) review(absent []planned) error {
	t.learnSecrets(slices.Concat(t.parsed.stored, t.parsed.next)) // the API server's warnings may quote them
	deployed, _ := t.stored.Deployed()
	if t.diff && (mayLookUp(deployed.Release) || t.spec.GoesBack() && mayLookUp(t.parsed.target)) {
		if err := t.lookUpNamespace(); err != nil {
			return err
		}
	}
	oldHooks := t.hooksOf(deployed.Release)
	r := review.Review{
		Secrets: t.secrets(deployed.Release, oldHooks), Fields: t.diff,
		Again: contents(t.parsed.again, t.spec.Namespace), Versions: []string{t.To.Version, t.To.AppVersion},
	}
	t.Changes = r.Changes(t.sides(absent))
	if !t.UpToDate {
		t.Hooks = t.reviewHooks(r, contents(oldHooks, t.spec.Namespace))
	}
	return nil
}

// mayLookUp is true if a stored revision may have copied from a Secret that is not its own. Helm stores no subcharts.
func mayLookUp(revision *release.Release) bool {
	if revision == nil || revision.Chart == nil {
		return false
	}
	return strings.Contains(revision.Manifest, "/charts/") || revision.Chart.Metadata != nil && len(revision.Chart.Metadata.Dependencies) > 0 ||
		strings.Contains(templateText(revision.Chart), "lookup")
}

// lookUpNamespace stands in for the lookups of a stored revision, which is not rendered again.
func (t *trial) lookUpNamespace() error {
	list, err := t.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(t.spec.Namespace).
		List(t.Ctx, metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"})
	if apierrors.IsForbidden(err) { // as it may be where the records are in ConfigMaps
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing the Secrets that the diff must hide: %w", err)
	}
	for i := range list.Items {
		t.lookedUp = append(t.lookedUp, &list.Items[i])
	}
	return nil
}

// secrets has what is known to be secret on either side.
func (t *trial) secrets(deployed *release.Release, oldHooks []planned) *review.Secrets {
	secrets := review.NewSecrets(t.spec.Name)
	secrets.Quick = !t.diff
	secrets.LearnValues(t.parsed.target.Config)
	for _, revision := range t.history {
		secrets.LearnValues(revision.Config)
	}
	for _, o := range slices.Concat(t.parsed.stored, t.parsed.next, oldHooks, t.hooksOf(t.parsed.target)) {
		secrets.LearnObject(o.Unstructured)
	}
	for _, o := range t.lookedUp {
		secrets.LearnObject(o)
	}
	for _, side := range []*release.Release{deployed, t.parsed.target} {
		if t.diff && side != nil { // a large chart's defaults take a while to search
			secrets.LearnDefaults(side.Chart)
		}
	}
	return secrets
}

// hooksOf returns those of all events.
func (t *trial) hooksOf(revision *release.Release) (all []planned) {
	if revision == nil {
		return nil
	}
	for _, hook := range revision.Hooks {
		if hook != nil {
			objects, _ := t.plannedIn(hook.Manifest) // one that is due and broken has its own finding
			all = append(all, objects...)
		}
	}
	return all
}

func (t *trial) reviewHooks(r review.Review, before manifestObjects) (hooks []spec.PlannedHook) {
	pre, post := manifest.HookEvents(!t.upgrades, t.spec.GoesBack())
	inOrder := slices.SortedStableFunc(slices.Values(t.parsed.hooks), func(a, b planned) int {
		switch {
		case a.runsBefore(b):
			return -1
		case b.runsBefore(a):
			return 1
		}
		return 0
	})
	for _, o := range inOrder {
		var events []string
		for _, event := range []release.HookEvent{pre, post, release.HookTest} {
			if slices.Contains(o.hook.Events, event) && (event != release.HookTest || t.spec.Test) {
				events = append(events, event.String())
			}
		}
		for id, hook := range contents([]planned{o}, t.spec.Namespace) {
			hooks = append(hooks, r.Hook(id, before[id], hook, events))
		}
	}
	return hooks
}

// renderAgain shows which values are random: those that two renders don't agree on.
func (t *trial) renderAgain(loaded *chart.Chart, values chartutil.Values, kubernetes string) []planned {
	again, err := t.render(loaded, values, kubernetes)
	if err != nil { // the first render stands
		return nil
	}
	objects, _ := t.plannedIn(again.Manifest)
	return append(objects, t.hooksOf(again)...)
}
