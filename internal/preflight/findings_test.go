package preflight

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/terraform/guard"
	"github.com/refit-project/refit/spec"
)

func TestTrimmedFindingsAreSmallAndCountTheRest(t *testing.T) {
	var all []spec.Finding
	for _, id := range spec.FindingIDs() {
		for range 200 {
			all = append(all, spec.Finding{ID: id, Object: "pod a/b", Message: strings.Repeat("x", 5000)})
		}
	}
	kept, counted := TrimForHistory(all), 0
	for _, f := range kept {
		counted += 1 + f.More
	}
	if stored, err := json.Marshal(kept); err != nil || len(stored) > 192<<10 || counted != len(all) || len(kept) < len(spec.FindingIDs()) {
		t.Errorf("%d bytes, %d kept, %d of %d counted: %v", len(stored), len(kept), counted, len(all), err)
	}
}

func TestTrimmingKeepsTheLineToPaste(t *testing.T) {
	var changes []contract.PlannedChange
	for i := range 200 {
		changes = append(changes, contract.PlannedChange{Address: fmt.Sprintf("module.eks.module.eks_managed_node_group.aws_eks_node_group.pool_%d", i), Actions: []string{"delete"}})
	}
	c := &checker{}
	c.guardPlan("step terraform", changes, guard.Policy{}, "")
	if kept := TrimForHistory(c.plan.Findings); len(kept) != 1 || kept[0] != c.plan.Findings[0] || !strings.HasSuffix(kept[0].Remedy, "]") {
		t.Errorf("got %+v", kept)
	}
}

func TestWhatAPlanShowsAsWaivedDoesNotRefuseTheApply(t *testing.T) {
	for waiver, refused := range map[string]bool{
		"other-owner-plan": false, "other-owner-plan step infra": false,
		"other-owner-plan step other": true, "other-owner-plan Plan a/b": true, "quorum-at-risk": true,
	} {
		u := spec.Upgrade{Waive: spec.Waivers{waiver}, Steps: []spec.Step{{Name: "infra", Terraform: &spec.Terraform{}}}}
		refusal, err := BeforeApply(t.Context(), Subject{Upgrade: u}, "infra", contract.Rollers{Written: []string{"kubernetes_manifest.plan"}})
		if err != nil || (refusal != "") != refused {
			t.Errorf("with %q waived: %q, %v", waiver, refusal, err)
		}
	}
}

func TestARunKeepsQuietOfWaiversThatOnlyAPlanNeeds(t *testing.T) {
	waivers := spec.Waivers{"release-changes-not-checked", "terraform-plan-failed step a", "other-owner-plan step a", "other-owner-plan Plan a/b", "quorum-at-risk"}
	unused := func(self contract.Owner) (objects []string) {
		c := &checker{Subject: Subject{Upgrade: spec.Upgrade{Waive: waivers}, Self: self}}
		c.unusedWaivers(t.Context(), target{})
		for _, f := range c.plan.Findings {
			objects = append(objects, f.Object)
		}
		return objects
	}
	if got := unused(contract.Owner{RunID: "a"}); !slices.Equal(got, []string{"waiver other-owner-plan Plan a/b", "waiver quorum-at-risk"}) {
		t.Errorf("in a run: %q", got)
	}
	if got := unused(contract.Owner{}); len(got) != len(waivers) {
		t.Errorf("in a plan: %q", got)
	}
}
