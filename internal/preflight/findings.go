package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// sorted returns the plan with the file's waivers applied, and the blockers first.
func (c *checker) sorted() spec.Plan {
	plan := c.plan
	plan.Findings, _ = waive(plan.Findings, c.Upgrade.Waive)
	slices.SortFunc(plan.Findings, func(a, b spec.Finding) int {
		return cmp.Or(bySeverity(a, b), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Message, b.Message))
	})
	plan.Findings = slices.Compact(plan.Findings)
	return plan
}

func bySeverity(a, b spec.Finding) int {
	order := []spec.Severity{spec.SeverityBlocker, spec.SeverityWarning, spec.SeverityWaived}
	return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
}

// These bound the findings in a run's history.
const (
	maxAlike       = 20
	maxFindingText = 1000
	// maxGuardText holds the allowDestroy line of a refusal, which is there to be pasted.
	maxGuardText  = 32 << 10
	maxStoredText = 64 << 10
)

// TrimForHistory cuts sorted findings down to what a history should hold. Each
// ID and severity keeps at least its first, and the last one kept counts the rest.
func TrimForHistory(findings []spec.Finding) []spec.Finding {
	for alike := maxAlike; ; alike /= 2 {
		if kept, size := firstOfEach(findings, alike); size <= maxStoredText || alike == 1 {
			return kept
		}
	}
}

func firstOfEach(findings []spec.Finding, alike int) (kept []spec.Finding, size int) {
	seen := 0
	for i, f := range findings {
		if i > 0 && (findings[i-1].ID != f.ID || findings[i-1].Severity != f.Severity) {
			seen = 0
		}
		seen++
		if seen > alike {
			kept[len(kept)-1].More++
			continue
		}
		limit := maxFindingText
		if f.ID == spec.FindingTerraformDestroys || f.ID == spec.FindingReleaseDestroys {
			limit = maxGuardText
		}
		for _, field := range []*string{&f.Object, &f.Message, &f.Remedy} {
			*field = text.Clip(*field, limit)
			size += len(*field)
		}
		kept = append(kept, f)
	}
	return kept, size
}

// waive returns the findings with those that a waiver names marked as waived, and the waivers that name none.
func waive(findings []spec.Finding, waivers spec.Waivers) (marked []spec.Finding, unused []string) {
	marked = slices.Clone(findings)
	for _, waiver := range waivers {
		id, object := spec.SplitWaiver(waiver)
		used := false
		for i, f := range marked {
			if f.ID == id && cmp.Or(object, f.Object) == f.Object && id.InsteadOfWaiver() == "" {
				marked[i].Severity, used = spec.SeverityWaived, true
			}
		}
		if !used {
			unused = append(unused, waiver)
		}
	}
	return marked, unused
}

func isWaived(waivers spec.Waivers, id spec.FindingID, object string) bool {
	marked, _ := waive([]spec.Finding{{ID: id, Object: object}}, waivers)
	return marked[0].Severity == spec.SeverityWaived
}

// unusedWaivers comes after every other check.
func (c *checker) unusedWaivers(context.Context, target) {
	if c.outage != nil {
		return
	}
	_, unused := waive(c.plan.Findings, c.Upgrade.Waive)
	for _, waiver := range unused {
		id, object := spec.SplitWaiver(waiver)
		if c.inRun() && seenOnlyInPlan(id, object) {
			continue
		}
		objects := map[string]bool{}
		for _, f := range c.plan.Findings {
			if f.ID == id {
				objects[f.Object] = true
			}
		}
		remedy := "Remove it, unless it is meant for what may turn up during the run."
		if len(objects) > 0 {
			remedy = "Write the object as the finding has it: " + text.List(slices.Collect(maps.Keys(objects)), 3) + "."
		}
		c.report(spec.FindingWaiverUnused, "waiver "+waiver, remedy, "It matches no finding.")
	}
}

// seenOnlyInPlan is true for what refit plan may find where the start of a run doesn't look.
func seenOnlyInPlan(id spec.FindingID, object string) bool {
	return slices.Contains([]spec.FindingID{spec.FindingReleaseChangesNotChecked, spec.FindingTerraformPlanFailed, spec.FindingActionNotTried, spec.FindingSkewTemplateTooNew}, id) ||
		(id == spec.FindingOtherOwnerPlan && !strings.HasPrefix(object, "Plan "))
}
