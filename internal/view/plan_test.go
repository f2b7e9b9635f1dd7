package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
)

func detailedPlan() spec.Plan {
	node := func(name string, pods ...string) spec.PlannedNode {
		return spec.PlannedNode{Name: name, Pods: append([]string{}, pods...)}
	}
	return spec.Plan{
		Cluster: "prod", From: "v1.33.6", To: "v1.34.3",
		Findings: []spec.Finding{
			{ID: "node-not-ready", Severity: spec.SeverityWaived, Object: "node w-3", Message: "It is down.", Remedy: "Mend it."},
			{ID: "release-changes-not-checked", Severity: spec.SeverityWarning, NotChecked: true, Object: "release a/c", Message: "<b>@all</b>", Remedy: "Look."},
			{ID: "terraform-destroys", Severity: spec.SeverityBlocker, Object: "step infra", Message: "It has:\n  x.db", Remedy: "Add:\n  allowDestroy: [x.db]"},
		},
		Steps: []spec.PlannedStep{
			{Name: "infra", Summary: "1 added, 1 changed, 2 destroyed", Terraform: &spec.PlannedTerraform{Verdict: spec.VerdictRefused, Changes: []spec.ResourceChange{
				{Address: "x.a[\"```\x1b[2J\n# b\"]", Actions: []string{"update"}, Updated: []string{"version"}, Verdict: spec.VerdictPasses},
				{Address: "x.cache", Actions: []string{"create", "delete"}, ForcedBy: []string{"image"}, Destructive: true, Verdict: spec.VerdictPasses},
				{Address: "x.db", Actions: []string{"delete"}, Destructive: true, Verdict: spec.VerdictRefused},
			}}},
			{Name: "nodes", Summary: "upgrade 4", After: "hop", Batches: []spec.NodeBatch{
				{Kind: spec.BatchControlPlane, Nodes: []spec.PlannedNode{node("cp")}},
				{Kind: spec.BatchCanary, Group: "a", Nodes: []spec.PlannedNode{node("w-1", "s/a", "s/b", "s/c", "s/d")}},
				{Kind: spec.BatchWorkers, Group: "a", Nodes: []spec.PlannedNode{node("w-2", "s/e"), {Name: "w-3"}}},
			}},
			{Name: "helm", Summary: "3 releases", Releases: []spec.PlannedRelease{
				{
					Namespace: "a", Name: "a", From: spec.ChartVersion{Chart: "a", Version: "1", AppVersion: "7"}, To: spec.ChartVersion{Chart: "a", Version: "2", AppVersion: "8"},
					Objects: &spec.ObjectChanges{Removed: []spec.ObjectName{{Kind: "Service", Name: "old"}}, Details: []spec.ObjectDetail{
						{ObjectName: spec.ObjectName{Kind: "Role", Namespace: "b", Name: "r"}, Added: true}, {ObjectName: spec.ObjectName{Kind: "Secret", Name: "s"}},
					}},
				},
				{Namespace: "a", Name: "b", To: spec.ChartVersion{Chart: "b", Version: "1"}, Objects: &spec.ObjectChanges{}},
				{Namespace: "a", Name: "c"},
			}},
		},
	}
}

// ticks lets a raw string hold backticks.
func ticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

func TestPlanWithDetails(t *testing.T) {
	p := detailedPlan()
	same(t, Plan(p), ticks(`prod: v1.33.6 → v1.34.3

✗ terraform-destroys
  step infra: It has:
      x.db
    → Add:
        allowDestroy: [x.db]
! release-changes-not-checked (not checked)
  release a/c: <b>@all</b>
    → Look.
- node-not-ready (waived)
  node w-3: It is down.
    → Mend it.

· infra  1 added, 1 changed, 2 destroyed
    delete  x.db (refused)
    replace x.cache: forced by image (allowed)
    update  x.a["´´´ # b"]: version
    The guard refuses this plan.
· nodes  upgrade 4
    Shown as of today. It may differ after step hop.
    1. control plane  cp moves no pod
    2. canary, a      w-1 moves s/a, s/b, s/c and 1 more
    3. workers, a     w-2 moves s/e
                      w-3 (its pods were not checked)
    Within a group, the next worker starts as soon as one is done, so batches overlap.
· helm   3 releases
    a/a: a 1 (app 7) → a 2 (app 8)
      remove Service old
      add    Role b/r
      change Secret s
    a/b: not deployed → b 1
      no object changes
    a/c: ? → ?
      its objects were not compared

✗ A run would be refused: 1 blocker, 1 warning, 1 waived.
`))

	p.Findings = p.Findings[:2]
	if got, want := planVerdict(p).format(false, 0), "? No blocker was found, but not everything could be checked: 1 warning, 1 waived."; got != want {
		t.Errorf("the verdict is %q, want %q", got, want)
	}
}

func TestPlanAsMarkdown(t *testing.T) {
	p := detailedPlan()
	p.Steps = p.Steps[:1]
	same(t, PlanMarkdown(p), ticks(`## prod: v1.33.6 → v1.34.3

**✗ A run would be refused: 1 blocker, 1 warning, 1 waived.**

### Blockers

**´terraform-destroys´**

- step infra: It has:
  ´´´
    x.db
  ´´´
  - Remedy: Add:
    ´´´
      allowDestroy: [x.db]
    ´´´

### Deletions

´´´
infra: replace x.cache: forced by image (allowed)
infra: delete  x.db (refused)
´´´

### Warnings

**´release-changes-not-checked´** (not checked)

- release a/c: ´<b>@all</b>´
  - Remedy: Look.

### Waived

**´node-not-ready´** (waived)

- node w-3: It is down.
  - Remedy: Mend it.

### Steps

**1. infra**: 1 added, 1 changed, 2 destroyed

´´´´
delete  x.db (refused)
replace x.cache: forced by image (allowed)
update  x.a["´´´ # b"]: version
The guard refuses this plan.
´´´´
`))
}

func TestAlikeWarningsShareALine(t *testing.T) {
	var all []spec.Finding
	for i, message := range strings.Fields("same other same") {
		for _, severity := range []spec.Severity{spec.SeverityBlocker, spec.SeverityWarning} {
			all = append(all, spec.Finding{ID: "id", Severity: severity, Object: fmt.Sprint("o-", i), Message: message, Remedy: "Mend."})
		}
	}
	all[len(all)-1].More = 3
	same(t, plain(sectionLines(all)...), `✗ id
  o-0: same
  o-1: other
  o-2: same
    → Mend.
! id
  each of o-0, o-2: same
  o-1: other
    → Mend.
  and 3 more
`)
	if page := PlanMarkdown(spec.Plan{Findings: all}); !strings.Contains(page, "- each of o-0, o-2: same\n") {
		t.Errorf("Markdown doesn't group them:\n%s", page)
	}
}

func TestHugePlanFitsAComment(t *testing.T) {
	var batches []spec.NodeBatch
	for i := range 1000 {
		batches = append(batches, spec.NodeBatch{Kind: spec.BatchWorkers, Nodes: []spec.PlannedNode{{Name: fmt.Sprint("worker-", i), Pods: strings.Fields("a b c d e f g h i j")}}})
	}
	p := spec.Plan{Cluster: "prod", Findings: []spec.Finding{blocker, {ID: "long", Severity: spec.SeverityWarning, Message: strings.Repeat("é`", 100_000)}}}
	for range 100 {
		p.Steps = append(p.Steps, spec.PlannedStep{Name: "nodes", Batches: batches})
	}
	comment := PlanMarkdown(p)
	if len(comment) > 65_536 {
		t.Errorf("it has %d bytes", len(comment))
	}
	for _, want := range []string{"Fix the path.", "**100. nodes**", "The rest doesn't fit"} {
		if !strings.Contains(comment, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if want := "and 970 more nodes with 9700 pods, up to batch 1000"; !strings.Contains(Plan(p), want) {
		t.Errorf("the text lacks %q", want)
	}
}
