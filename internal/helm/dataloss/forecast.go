// Package dataloss is the destroy guard of Helm releases. It knows which objects hold data,
// refuses an upgrade that would lose some without consent, and tells an undo what to keep.
package dataloss

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// Move is a release's way from the objects of one revision to those of the next, hooks included.
// From is empty for an install.
type Move struct {
	From, To []manifest.Object
	// CRDs are those in the next chart's crds folders.
	CRDs     []crds.CRD
	Installs bool
	// GoesBack is true if To is a stored revision, whose rollback hooks run.
	GoesBack bool
	// UpToDate is true if the release gets no new revision, so that no hook runs but its tests.
	UpToDate bool
	// Ahead is true if From is what an earlier step has yet to apply.
	Ahead bool
	// final is true if the counts that belong to autoscalers have been taken out of both.
	final bool
}

// MoveFrom starts where Helm does: at the deployed revision, or with none at the newest.
func MoveFrom(h records.History, next *release.Release, installs bool) Move {
	to := manifest.ObjectsAndHooks(next.Manifest, next.Hooks)
	if installs || len(h) == 0 {
		return Move{To: to, Installs: true}
	}
	from, ok := h.Deployed()
	if !ok {
		from = h.Newest()
	}
	shipped, _ := crds.Parse(next.Chart.CRDObjects()) // the rehearsal refuses a broken one
	return Move{From: manifest.Objects(from.Manifest), To: to, CRDs: shipped}
}

// MoveBack is the way to a stored revision. It also takes away what failed revisions have added.
func MoveBack(h records.History, target *release.Release) Move {
	move := MoveFrom(h, target, false)
	move.From, move.GoesBack = h.AppliedObjects(), true
	return move
}

// Losses returns what a move would do to objects that hold data. It only reads.
func Losses(ctx context.Context, c *kube.Cluster, r spec.Release, m Move) ([]Loss, error) {
	s, err := session.OpenToRead(ctx, c, r.Namespace, r.Name)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return LossesIn(s, m, r.Test)
}

// LossesIn is Losses in a session that is open. With test, the hooks of helm test count.
func LossesIn(s *session.Session, m Move, test bool) ([]Loss, error) {
	f, err := forecastOf(s, m, test)
	return f.losses, s.Fence.Explain(err)
}

// forecast is what a move takes away.
type forecast struct {
	in   *Inspector
	move Move

	losses []Loss
	// removals also has what holds no data.
	removals []contract.Removal
	// handedOver has the dropped objects that now belong to another release, or to the crds folder. Helm would delete them all the same.
	handedOver []manifest.ID
}

// forecastOf only reads. With test, the hooks of helm test count.
func forecastOf(s *session.Session, m Move, test bool) (f forecast, err error) {
	f.in = NewInspector(s)
	if m.From, err = f.in.place(m.From); err != nil {
		return f, err
	}
	if m.To, err = f.in.place(m.To); err != nil {
		return f, err
	}
	f.move = m
	from, to := manifestOf(m.From), manifestOf(m.To)
	for id, o := range from {
		if _, stays := to[id]; !stays {
			if err := f.drop(o); err != nil {
				return f, err
			}
		}
	}
	for _, o := range m.To {
		if o.Hook == "" {
			err = f.patch(from[o.ID()], o)
		} else if o.RunsAt(m.events(test)) {
			err = f.replaceHook(o, o.ReplacesItself())
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

// events are those whose hooks the step runs.
func (m Move) events(test bool) (events []release.HookEvent) {
	if !m.UpToDate {
		pre, post := manifest.HookEvents(m.Installs, m.GoesBack)
		events = []release.HookEvent{pre, post}
	}
	if test {
		events = append(events, release.HookTest)
	}
	return events
}

// manifestOf leaves out the hooks, as Helm does when it compares two revisions.
func manifestOf(objects []manifest.Object) map[manifest.ID]manifest.Object {
	rendered := map[manifest.ID]manifest.Object{}
	for _, o := range objects {
		if o.Hook == "" {
			rendered[o.ID()] = o
		}
	}
	return rendered
}

// drop judges an object that only the earlier revision has. Helm reads the resource policy from the live one.
func (f *forecast) drop(o manifest.Object) error {
	const effect = "would be deleted, as the chart no longer has it: "
	if crds.Has(o, f.move.CRDs) { // no upgrade would create it again
		f.handedOver = append(f.handedOver, o.ID())
		return nil
	}
	live, err := f.in.Read(o)
	switch kind := o.GroupKind(); {
	case apierrors.IsForbidden(err):
		if MayHoldData(kind) && !o.Kept {
			f.lose(o, nil, effect+mayHold(err))
		}
		return nil
	case err != nil:
		return err
	case (f.move.Ahead && o.Kept) || (live != nil && manifest.IsKept(live)):
		return nil
	case live != nil && f.in.OtherRelease(live) != "":
		f.handedOver = append(f.handedOver, o.ID())
		return nil
	case f.move.Ahead && (live == nil || kind == manifest.ServiceKind || kind == manifest.StatefulSetKind):
		if why := willHold(o); why != "" {
			f.lose(o, live, effect+why)
		}
		return nil
	case live == nil:
		return nil
	}
	why, err := f.in.whyHoldsData(live, nil)
	if why != "" {
		f.lose(o, live, effect+why)
	}
	f.remove(o, live, why != "", "")
	return err
}

// patch judges an object that stays, but may give something up.
func (f *forecast) patch(from, to manifest.Object) error {
	kind := to.GroupKind()
	if kind != manifest.ServiceKind && kind != manifest.StatefulSetKind {
		return nil
	}
	if f.move.Ahead && from.Name != "" {
		return f.patchAhead(from, to)
	}
	live, err := f.in.Read(to)
	if apierrors.IsForbidden(err) { // then Helm can't patch it either
		return nil
	}
	if live == nil {
		return err
	}
	if part, _ := givesUp(live, from.Shape, to.Shape); part == "" {
		return nil
	}
	before, after, err := f.withoutScaledCount(from, to, manifest.ShapeOf(live))
	if part, cause := givesUp(live, before, after); part != "" {
		f.lose(to, live, "would lose "+part+", as "+cause)
		f.remove(to, live, true, part)
	}
	return err
}

// patchAhead is patch for an object that an earlier step has yet to apply.
func (f *forecast) patchAhead(from, to manifest.Object) error {
	loses := func(next manifest.Shape) bool { return from.Shape.LosesBalancer(next) || from.Shape.LosesClaims(next) }
	if !loses(to.Shape) {
		return nil
	}
	before, after, err := f.withoutScaledCount(from, to, from.Shape)
	if loses(from.Shape.Patched(before, after)) {
		f.lose(to, nil, "would give up the address or the claims that an earlier step leaves it with")
	}
	return err
}

// withoutScaledCount returns an object's two shapes as KeepCounts will leave them.
func (f *forecast) withoutScaledCount(from, to manifest.Object, live manifest.Shape) (before, after manifest.Shape, _ error) {
	before, after = from.Shape, to.Shape
	if f.move.final || to.GroupKind() != manifest.StatefulSetKind {
		return before, after, nil
	}
	keeps, err := f.in.session.Replicas.WillKeep(to, f.move.From, f.move.To, f.move.Ahead, before.Replicas, live.Replicas)
	if keeps {
		before.Replicas, after.Replicas = nil, nil
	}
	return before, after, err
}

// givesUp says what a live object would lose by a patch from one manifest to the next, and why.
func givesUp(live *unstructured.Unstructured, from, to manifest.Shape) (part, cause string) {
	now := manifest.ShapeOf(live)
	next := now.Patched(from, to)
	switch live.GroupVersionKind().GroupKind() {
	case manifest.ServiceKind:
		if address := balancerAddress(live); address != "" && now.LosesBalancer(next) {
			return "the address " + address, "it stops being a LoadBalancer"
		}
	case manifest.StatefulSetKind:
		first, end := now.OrdinalRange()
		pods, _, _ := unstructured.NestedInt64(live.Object, "status", "replicas")
		now.Replicas = new(max(end-first, pods)) // a pod that is still stopping counts
		if makesClaims(live) && now.LosesClaims(next) {
			nextFirst, nextEnd := next.OrdinalRange()
			return "the claims of the pods that it gives up", fmt.Sprintf("it goes from %d replicas to %d with whenScaled: Delete", *now.Replicas, nextEnd-nextFirst)
		}
	}
	return "", ""
}

// replaceHook judges the object that an earlier run of a hook has left. refit replaces
// one that has its stamp, whatever the chart says. Nobody deletes a CRD that is a hook.
func (f *forecast) replaceHook(o manifest.Object, byPolicy bool) error {
	if kind := o.GroupKind(); !MayHoldData(kind) || kind == manifest.CRDKind {
		return nil
	}
	live, err := f.in.Read(o)
	if apierrors.IsForbidden(err) { // then the hook can't run either
		return nil
	}
	if live == nil || f.in.session.MadeHook(live) || (!byPolicy && manifest.Annotation(live, session.HookStamp) == "") {
		return err
	}
	why, err := f.in.whyHoldsData(live, nil)
	if why != "" {
		f.lose(o, live, "would be deleted and made anew, as it is a hook: "+why)
		f.remove(o, live, true, "")
	}
	return err
}

func (f *forecast) lose(o manifest.Object, live *unstructured.Unstructured, effect string) {
	loss := Loss{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Effect: effect}
	if live != nil {
		loss.UID = string(live.GetUID())
	}
	f.losses = append(f.losses, loss)
}

// remove puts what holds data first, since a stamp has room for only so many.
func (f *forecast) remove(o manifest.Object, live *unstructured.Unstructured, data bool, part string) {
	r := contract.Removal{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: live.GetUID(), Data: data, Part: part}
	if part != "" {
		r.Generation = live.GetGeneration()
	}
	if data {
		f.removals = slices.Insert(f.removals, 0, r)
	} else {
		f.removals = append(f.removals, r)
	}
}
