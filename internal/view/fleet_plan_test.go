package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

// plannedMember has a node named after it, a release that all have alike, and one with its own count of replicas.
func plannedMember(name, replicas string, findings ...spec.Finding) spec.Plan {
	release := func(name, replicas string, removed ...spec.ObjectName) spec.PlannedRelease {
		change := []spec.FieldChange{{Path: "spec.replicas", Old: "1", New: replicas}}
		return spec.PlannedRelease{
			Namespace: "shop", Name: name, From: spec.ChartVersion{Chart: name, Version: "1.0.0"}, To: spec.ChartVersion{Chart: name, Version: "1.1.0"},
			Objects: &spec.ObjectChanges{Removed: removed, Details: []spec.ObjectDetail{{ObjectName: spec.ObjectName{Kind: "Deployment", Name: name}, Highlights: change, Fields: change}}},
		}
	}
	return spec.Plan{Cluster: name, From: "v1.33.6", To: "v1.34.3", Findings: findings, Warden: spec.PlannedWarden{State: spec.WardenWatching, After: spec.Duration(5 * time.Minute)},
		Steps: []spec.PlannedStep{
			{Name: "nodes", Summary: "upgrade 1 of 1 nodes", Batches: []spec.NodeBatch{{Kind: spec.BatchCanary, Nodes: []spec.PlannedNode{{Name: name + "-1", Pods: []string{}}}}}},
			{Name: "helm", Summary: "upgrade 2 releases", Releases: []spec.PlannedRelease{release("cart", "2", spec.ObjectName{Kind: "Service", Name: "old"}), release("web", replicas)}},
		}}
}

func plannedAutumn() spec.FleetPlan {
	single := spec.FindingClusterSingleNode.About("node <cluster>-1", "It is the only node.", "Add one.")
	locked := spec.FindingClusterLocked.About("Lease refit-lock", "Another run has it.", "Wait.")
	return spec.FleetPlan{
		Fleet:    "autumn",
		Findings: []spec.FleetFinding{{Finding: locked, Clusters: []string{"prod-us"}}, {Finding: single, Clusters: []string{"staging", "prod-eu", "prod-us"}}},
		Waves: []spec.PlannedWave{
			{Name: "staging", MaxConcurrent: 1, Soak: spec.Duration(24 * time.Hour), Clusters: []spec.Plan{plannedMember("staging", "2")}},
			{Name: "production", Approval: true, MaxConcurrent: 5, Clusters: []spec.Plan{plannedMember("prod-eu", "9"), plannedMember("prod-us", "9", locked)}},
		},
	}
}

func TestAFleetsPlanSaysOnceWhatClustersShare(t *testing.T) {
	assert.Equal(t, `fleet/autumn: 3 clusters in 2 waves

Blockers in prod-us:
✗ cluster-locked
  Lease refit-lock: Another run has it.
    → Wait.

Warnings in all 3 clusters:
! cluster-single-node
  node <cluster>-1: It is the only node.
    → Add one.

Wave 1, staging: 1 cluster, then a soak of 24h
  staging: v1.33.6 → v1.34.3
Wave 2, production: an approval, then 2 clusters, 2 at a time
  prod-us: v1.33.6 → v1.34.3 (blocked)
  prod-eu: v1.33.6 → v1.34.3

· nodes
    In all 3 clusters:
      upgrade 1 of 1 nodes
      1. canary  <cluster>-1 moves no pod
· helm
    In all 3 clusters:
      upgrade 2 releases
      shop/cart: cart 1.0.0 → cart 1.1.0
        remove Service old
        change Deployment cart
                 replicas: 1 → 2
    In prod-eu, prod-us:
      shop/web: web 1.0.0 → web 1.1.0
        change Deployment web
                 replicas: 1 → 9
    In staging:
      shop/web: web 1.0.0 → web 1.1.0
        change Deployment web
                 replicas: 1 → 2

Diff of shop/cart, in step helm, in all 3 clusters
@@ change Deployment cart @@
- spec.replicas: 1
+ spec.replicas: 2

Diff of shop/web, in step helm, in prod-eu, prod-us
@@ change Deployment web @@
- spec.replicas: 1
+ spec.replicas: 9

Diff of shop/web, in step helm, in staging
@@ change Deployment web @@
- spec.replicas: 1
+ spec.replicas: 2

A warden is watching. It steps in if the run shows no life for 5m.
✗ A run would be refused: 1 blocker, 1 warning. Blocked: 1 of 3 clusters.
`, FleetPlan(plannedAutumn()))
}

func TestAFleetsPlanAsMarkdown(t *testing.T) {
	page := FleetPlanMarkdown(plannedAutumn())
	for _, want := range []string{
		"## fleet/autumn: 3 clusters in 2 waves\n\n**✗ A run would be refused: 1 blocker, 1 warning. Blocked: 1 of 3 clusters.**",
		"### Waves\n\n```\nWave 1, staging: 1 cluster, then a soak of 24h\n",
		"### Deletions\n\n```\nIn all 3 clusters:\n  shop/cart: remove Service old\n```",
		"### Warnings in all 3 clusters\n\n**`cluster-single-node`**",
		"**2. helm**\n\n```\nIn all 3 clusters:\n  upgrade 2 releases\n",
		"<code>Diff of shop/web, in step helm, in prod-eu, prod-us</code>",
	} {
		assert.Equal(t, 1, strings.Count(page, want), "%s\nin\n%s", want, page)
	}
	assert.NotContains(t, page, "doesn't fit")
	assert.NotContains(t, page, " <cluster>-1: ", "a browser would take it for a tag")
}

func TestAThousandClustersThatAllDifferFitAComment(t *testing.T) {
	for _, nameSize := range []int{0, 190} {
		p := spec.FleetPlan{Fleet: "all"}
		for w := range 50 {
			wave := spec.PlannedWave{Name: fmt.Sprint("wave-", w), MaxConcurrent: 5}
			for i := range 20 {
				name, own := fmt.Sprintf("%ssite-%d-%d", strings.Repeat("x", nameSize), w, i), fmt.Sprint(1000+w*20+i)
				found := spec.FindingClusterSingleNode.About("node "+own, strings.Repeat("It is alone. ", 50), "Add one.")
				if w == 49 && i == 19 {
					found = spec.FindingClusterLocked.About("Lease refit-lock", "The last has a run.", "Wait.")
				}
				plan := plannedMember(name, own, found)
				plan.Source, plan.Steps[0].Batches[0].Nodes[0].Name = spec.PinnedSource{Dir: "/" + own}, "node-"+own
				wave.Clusters, p.Findings = append(wave.Clusters, plan), append(p.Findings, spec.FleetFinding{Finding: found, Clusters: []string{name}})
			}
			p.Waves = append(p.Waves, wave)
		}
		page := FleetPlanMarkdown(p)
		assert.Less(t, len(page), 65_000)
		for _, want := range []string{
			"1 blocker, 999 warnings", "The last has a run.", "In all 1000 clusters:\n  shop/cart: remove Service old", "**2. helm**",
			"Diff of shop/cart, in step helm, in all 1000 clusters", "The rest doesn't fit",
		} {
			assert.True(t, strings.Contains(page, want), want)
		}
		assert.Equal(t, strings.Count(page, "<details>"), strings.Count(page, "</details>"))
		assert.True(t, strings.Contains(FleetPlan(p), "--output json has the order of the nodes in 995 more clusters."))
	}
}

func TestManyClustersAreNamedBriefly(t *testing.T) {
	var names []string
	var plans []spec.Plan
	for i := range 30 {
		names = append(names, fmt.Sprintf("c%02d", i))
		plans = append(plans, spec.Plan{Cluster: names[i]})
	}
	f := newPlannedFleet(spec.FleetPlan{Waves: []spec.PlannedWave{{Name: "early", Clusters: plans[:12]}, {Name: "late", Clusters: plans[12:]}}})
	assert.Equal(t, "all 30 clusters", f.where(names))
	assert.Equal(t, "c00, c01", f.where(names[:2]))
	assert.Equal(t, "all clusters but c00, c01", f.where(names[2:]))
	assert.Equal(t, "the 18 clusters of wave late", f.where(names[12:]))
	assert.Equal(t, "c00, c01, c02, c03, c04, c05, c06, c07, c08, c09 and 3 more", f.where(names[:13]))
}

func TestStepsKeepTheirOrderWhenClustersHaveOtherHops(t *testing.T) {
	plans := each([]string{"save cp-1-34 nodes", "save cp-1-32 cp-1-33 cp-1-34 nodes", "save nodes"}, func(steps string) spec.Plan {
		return spec.Plan{Steps: each(strings.Fields(steps), func(name string) spec.PlannedStep { return spec.PlannedStep{Name: name} })}
	})
	assert.Equal(t, strings.Fields("save cp-1-32 cp-1-33 cp-1-34 nodes"), stepNames(plans))
}
