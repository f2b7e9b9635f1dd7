package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

type helmStep struct {
	*step
	// before is how the step found its releases.
	before []contract.ReleaseBefore
	// guarded is false in a run of format 1.
	guarded bool
	// changes count only once they are committed.
	changes   []string
	installed int
	takenBack int
}

// upgradeReleases upgrades a step's releases in order. Until the commit the step's mark
// has their good revisions, so any settle rolls back those that its scope names.
func upgradeReleases(ctx workflow.Context, s *step, opened contract.Opened) error {
	h := &helmStep{step: s, before: opened.Releases}
	h.guarded = workflow.GetVersion(ctx, "helm-destroy-guard", workflow.DefaultVersion, 1) == 1
	if h.guarded {
		if err := h.guard(ctx, h.Spec.Helm.Releases); err != nil || h.unfinished() {
			return err
		}
	}
	for i := range h.before {
		if err := h.upgrade(ctx, i); err != nil || h.unfinished() {
			return err
		}
	}
	return inOrder(ctx, h.checks, h.commit)
}

// guard refuses, or leaves a question in the result, if an upgrade would lose data without consent.
func (h *helmStep) guard(ctx workflow.Context, releases []spec.Release) error {
	in := contract.GuardInput{StepInput: h.StepInput, Approved: h.approved()}
	in.Spec.Helm = &spec.Helm{OnDestroy: h.Spec.Helm.OnDestroy, Releases: releases}
	verdict, err := call(ctx, contract.GuardReleases, "", in)
	switch {
	case err != nil:
		return err
	case verdict.Refusal != "":
		return ending{refused, verdict.Refusal}
	case verdict.Question != "":
		h.result.Summary = "an upgrade would delete data"
		h.result.Ask = &contract.Question{Text: verdict.Question, Grants: verdict.Grants}
	}
	return nil
}

func (h *helmStep) approved() []string { return h.result.Converging.Consent.Approved }

// upgrade applies the CRDs of the release with that index, and then upgrades it.
func (h *helmStep) upgrade(ctx workflow.Context, i int) error {
	before, name := h.before[i], h.before[i].String()
	release := contract.ReleaseInput{Run: h.Run, Spec: h.Spec.Helm.Releases[i], Dir: h.Dir, Before: before, Approved: h.approved()}
	release.Chart = h.Chart(release.Spec)
	h.workOn(ctx, name)
	h.report(ctx, fmt.Sprintf("release %d of %d: %s", i+1, len(h.before), name))

	started := workflow.Now(ctx)
	if err := h.applyCRDs(ctx, release); err != nil {
		return err
	}
	changed, err := call(ctx, contract.UpgradeRelease, name, release)
	h.result.Slowest = slowest(h.result.Slowest, name, workflow.Now(ctx).Sub(started))
	if err == nil && changed {
		h.recordUpgrade(release)
	}
	switch {
	case err != nil:
		return h.askIfRefused(ctx, release.Spec, err)
	case changed && before.Good == 0:
		h.installed++
		h.changes = append(h.changes, fmt.Sprintf("release %s was installed", name))
	case changed && release.Spec.GoesBack():
		h.takenBack++
		h.changes = append(h.changes, fmt.Sprintf("release %s went back from revision %d to revision %d", name, before.Good, release.Spec.Revision))
	case changed:
		h.changes = append(h.changes, fmt.Sprintf("release %s was upgraded from revision %d", name, before.Good))
	}
	return nil
}

// applyCRDs records the change at once, since it stays whatever becomes of the step.
func (h *helmStep) applyCRDs(ctx workflow.Context, release contract.ReleaseInput) error {
	if release.Spec.CRDs != spec.CRDsApply {
		return nil
	}
	out, err := call(ctx, contract.ApplyCRDs, release.Before.String(), release)
	if len(out.Names) > 0 {
		h.result.Changed = true
		addNote(&h.result.Changes, fmt.Sprintf(wording.CRDsOf+"%s were applied, and are never rolled back: %s", release.Before, text.List(out.Names, 10)))
	}
	if out.Failure != "" {
		return ending{failed, out.Failure}
	}
	return err
}

// askIfRefused makes a question of a loss that turned up only as the release was being upgraded.
func (h *helmStep) askIfRefused(ctx workflow.Context, r spec.Release, failure error) error {
	if h.Spec.Helm.OnDestroy != spec.OnDestroyAsk || judge(ctx, failure).severity != refused {
		return failure
	}
	if err := h.guard(ctx, []spec.Release{r}); err != nil || h.result.Ask == nil {
		return failure
	}
	return nil
}

// commit gives up the rollback, and says what the step has done.
func (h *helmStep) commit(ctx workflow.Context) (err error) {
	var deleted []string
	if h.guarded && len(h.changes) > 0 {
		if deleted, err = call(ctx, contract.ListDeleted, "", contract.ReleasesInput{Run: h.Run, Before: h.before}); err != nil {
			return err
		}
	}
	committed, err := call(ctx, contract.CommitReleases, "", h.Run)
	if err != nil {
		return err
	}
	h.recordCommit(committed)
	h.result.Deployed = committed.Releases
	h.result.Changed = h.result.Changed || len(h.changes) > 0
	addNotes(&h.result.Changes, h.changes)
	addNotes(&h.result.Notes, deleted)
	h.result.Summary = h.summary()
	return nil
}

func (h *helmStep) summary() string {
	var parts []string
	if h.installed > 0 {
		parts = append(parts, fmt.Sprint(h.installed, " installed"))
	}
	if slices.ContainsFunc(h.Spec.Helm.Releases, func(r spec.Release) bool { return !r.GoesBack() }) {
		parts = append(parts, fmt.Sprint(len(h.changes)-h.installed-h.takenBack, " upgraded"))
	}
	if slices.ContainsFunc(h.Spec.Helm.Releases, spec.Release.GoesBack) {
		parts = append(parts, fmt.Sprint(h.takenBack, " taken back"))
	}
	return strings.Join(append(parts, fmt.Sprint(len(h.before)-len(h.changes), " unchanged")), ", ")
}
