package preflight

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/helm/crds"
	"github.com/refit-project/refit/internal/helm/gitops"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/spec"
)

// found words a checker's findings as "blocker an-id, warning another".
func found(c *checker) string {
	var all []string
	for _, f := range c.sorted().Findings {
		all = append(all, fmt.Sprintf("%s %s", f.Severity, f.ID))
	}
	return strings.Join(all, ", ")
}

func TestWhichRulesOfADueNodeAreRepeatedBeforeItsCordon(t *testing.T) {
	protected := metav1.ObjectMeta{Annotations: map[string]string{hold.DoNotDisrupt: "true"}}
	karpenters := metav1.ObjectMeta{Labels: map[string]string{hold.KarpenterPool: "a"}}
	for _, c := range []struct {
		name                string
		step                spec.Nodes
		node                corev1.Node
		inPlan, atItsCordon string
	}{
		{"plain", spec.Nodes{}, corev1.Node{}, "", ""},
		{"cordoned", spec.Nodes{}, corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}, "warning node-cordoned", ""},
		{"no label to group by", spec.Nodes{GroupBy: "pool"}, corev1.Node{}, "blocker group-label-unknown", ""},
		{"protected", spec.Nodes{}, corev1.Node{ObjectMeta: protected}, "blocker node-do-not-disrupt", "blocker node-do-not-disrupt"},
		{"no boot ID", spec.Nodes{Expect: spec.Expectations{spec.ExpectReboot}}, corev1.Node{}, "blocker node-without-boot-id", "blocker node-without-boot-id"},
		{"Karpenter's", spec.Nodes{}, corev1.Node{ObjectMeta: karpenters}, "blocker node-not-upgraded-in-place", "blocker node-not-upgraded-in-place"},
		{"Karpenter's, replaced", spec.Nodes{Expect: spec.Expectations{spec.ExpectReplaced}}, corev1.Node{ObjectMeta: karpenters}, "", ""},
	} {
		for when, want := range map[moment]string{onOwnRoll: c.inPlan, beforeCordon: c.atItsCordon} {
			nodes := []corev1.Node{c.node}
			look := &checker{outage: context.Canceled} // which keeps the rules from reading a cluster
			for _, r := range look.rules() {
				if r.when&when != 0 && r.when&onOwnRoll != 0 {
					r.check(t.Context(), target{step: spec.Step{Nodes: &c.step}, selected: nodes, due: nodes})
				}
			}
			if got := found(look); got != want {
				t.Errorf("%s: got %q, want %q", c.name, got, want)
			}
		}
	}
}

func TestWhatARehearsedReleaseNeedsConsentFor(t *testing.T) {
	moves := func(chart, version string) rehearsal.Trial {
		return rehearsal.Trial{From: spec.ChartVersion{Chart: "web", Version: "1.5.0"}, To: spec.ChartVersion{Chart: chart, Version: version}}
	}
	outdated := []crds.CRD{{Name: "a", Differs: true, Outdated: true}}
	for _, c := range []struct {
		name    string
		release spec.Release
		trial   rehearsal.Trial
		want    string
	}{
		{"a later version", spec.Release{}, moves("web", "1.6.0"), ""},
		{"another chart", spec.Release{}, moves("shop", "1.6.0"), "blocker chart-renamed"},
		{"an older version", spec.Release{}, moves("web", "1.4.0"), "blocker chart-downgrade"},
		{"a new major, unasked", spec.Release{Chart: "oci://example.com/web"}, moves("web", "2.0.0"), "blocker chart-new-major"},
		{"a new major, asked for", spec.Release{Chart: "oci://example.com/web", Version: "2.x"}, moves("web", "2.0.0"), ""},
		{"old values", spec.Release{}, rehearsal.Trial{LeftOver: []string{"a"}}, "blocker values-left-over"},
		{"old values, merged", spec.Release{ValuesMode: "merge"}, rehearsal.Trial{LeftOver: []string{"a"}}, ""},
		{"outdated CRDs", spec.Release{}, rehearsal.Trial{CRDs: outdated}, "blocker crds-differ"},
		{"outdated CRDs that may yet come", spec.Release{}, rehearsal.Trial{CRDs: outdated, CRDsMayCome: true}, "warning crds-differ"},
		{"CRDs applied that only gain", spec.Release{CRDs: spec.CRDsApply}, rehearsal.Trial{CRDs: outdated}, ""},
		{"CRDs applied that break", spec.Release{CRDs: spec.CRDsApply}, rehearsal.Trial{CRDs: []crds.CRD{{Differs: true, Breaks: true}}}, "warning crds-applied"},
		{"templated CRDs that break", spec.Release{}, rehearsal.Trial{BreakingCRDs: []string{"a"}}, "warning crds-in-rollback"},
		{"CRDs skipped that differ in prose", spec.Release{CRDs: spec.CRDsSkip}, rehearsal.Trial{CRDs: []crds.CRD{{Differs: true}}}, ""},
		{"CRDs skipped", spec.Release{CRDs: spec.CRDsSkip}, rehearsal.Trial{CRDs: outdated}, "warning crds-skipped"},
		{"another release's CRD", spec.Release{CRDs: spec.CRDsApply}, rehearsal.Trial{CRDs: []crds.CRD{{Differs: true, Owner: "a/b"}}}, "blocker crd-of-other-release"},
		{"refused", spec.Release{}, rehearsal.Trial{Refused: []string{"a"}}, "blocker release-refused"},
		{"unsure", spec.Release{}, rehearsal.Trial{Unsure: []string{"a"}}, "warning release-changes-not-checked"},
	} {
		look := &checker{}
		look.apply(t.Context(), onRehearsed, target{release: c.release, trial: c.trial})
		if got := found(look); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFleetsPinIsNoConsentToANewMajor(t *testing.T) {
	written := spec.Release{Namespace: "shop", Name: "web", Chart: "oci://example.com/web"}
	pinned := written
	pinned.Version = "2.0.0"
	look := &checker{Subject: Subject{Written: []spec.Release{written}}}
	trial := rehearsal.Trial{From: spec.ChartVersion{Chart: "web", Version: "1.5.0"}, To: spec.ChartVersion{Chart: "web", Version: "2.0.0"}}
	look.apply(t.Context(), onRehearsed, target{release: pinned, trial: trial})
	if got := found(look); got != "blocker chart-new-major" {
		t.Errorf("got %q", got)
	}
}

func TestWhichStatesKeepAReleaseFromBeingUpgraded(t *testing.T) {
	for _, c := range []struct {
		state   helm.State
		install bool
		want    spec.FindingID
	}{
		{helm.State{Newest: 2, Good: 1}, false, ""},
		{helm.State{}, true, ""},
		{helm.State{}, false, spec.FindingReleaseMissing},
		{helm.State{Newest: 2, Good: 1, Stuck: true}, false, spec.FindingReleasePending},
		{helm.State{Newest: 1}, true, spec.FindingReleaseNeverDeployed},
	} {
		if f, blocked := Release("prod", spec.Release{Install: c.install}, c.state); f.ID != c.want || blocked != (c.want != "") {
			t.Errorf("%+v: got %q, want %q", c.state, f.ID, c.want)
		}
	}
}

func TestWhenAReleasesOtherOwnerBlocks(t *testing.T) {
	const blocks, warns = "blocker other-owner-release", "warning other-owner-release"
	for _, c := range []struct {
		state               gitops.State
		inRun, afterCommand bool
		want                string
	}{
		{gitops.Idle, true, false, ""},
		{gitops.Active, false, false, blocks},
		{gitops.Active, false, true, warns},
		{gitops.Absent, true, false, warns},
		{gitops.Remote, false, true, blocks},
		{gitops.Hidden, false, false, warns},
		{gitops.Hidden, true, false, blocks},
		{gitops.Hidden, true, true, warns},
	} {
		look := &checker{midRun: c.inRun}
		look.earlier.Opaque = c.afterCommand
		look.manager("release a/b", gitops.Manager{Tool: gitops.Flux}, c.state)
		if got := found(look); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
