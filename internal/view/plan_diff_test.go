package view

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/refit-project/refit/spec"
)

func planOf(releases ...spec.PlannedRelease) spec.Plan {
	return spec.Plan{Cluster: "prod", Steps: []spec.PlannedStep{{Name: "helm", Summary: "releases", Releases: releases}}}
}

func TestReleaseForAReviewer(t *testing.T) {
	named := func(kind, name string) spec.ObjectName { return spec.ObjectName{Kind: kind, Name: name} }
	image := []spec.FieldChange{{Path: "spec.template.spec.containers[web].image", Old: "web:1", New: "web:2"}, {Path: "spec.replicas", Old: "2"}}
	label := []spec.FieldChange{{Path: "metadata.labels.chart", Old: "a-1", New: "a-2"}}
	same(t, Plan(planOf(spec.PlannedRelease{
		Namespace: "a", Name: "b", From: spec.ChartVersion{Chart: "a", Version: "1"}, To: spec.ChartVersion{Chart: "a", Version: "2"},
		Objects: &spec.ObjectChanges{Removed: []spec.ObjectName{named("Service", "old")}, Details: []spec.ObjectDetail{
			{ObjectName: named("ConfigMap", "new"), Added: true, MoreFields: 3, Fields: []spec.FieldChange{{Path: "data.a", Lines: []string{" 1", "+2"}}, {Path: "data.b", Random: true}}},
			{ObjectName: named("Role", "edited"), Drifted: true},
			{ObjectName: named("Deployment", "web"), Restarts: true, Highlights: image, Fields: image},
			{ObjectName: named("Service", "web"), VersionLabelsOnly: true, Fields: label},
			{ObjectName: named("StatefulSet", "db"), VersionLabelsOnly: true, Restarts: true, Fields: label},
		}},
		Hooks: []spec.PlannedHook{{ObjectDetail: spec.ObjectDetail{ObjectName: named("Job", "migrate")}, Events: []string{"pre-upgrade"}, Images: []string{"web:2"}}},
	})), `prod
· helm  releases
    a/b: a 1 → a 2
      remove Service old
      change Deployment web (restarts its pods)
               containers[web].image: web:1 → web:2
               replicas: 2 → not set
      add    ConfigMap new
      change Role edited (edited in the cluster, and is put back)
      change only version labels in 2 objects, which restarts the pods of StatefulSet db
      hook   Job migrate (pre-upgrade): web:2

Diff of a/b, in step helm
@@ change Deployment web (restarts its pods) @@
- spec.template.spec.containers[web].image: web:1
+ spec.template.spec.containers[web].image: web:2
- spec.replicas: 2
@@ change only version labels in Service web, StatefulSet db @@
- metadata.labels.chart: a-1
+ metadata.labels.chart: a-2
@@ add ConfigMap new @@
  data.a:
    1
+   2
  data.b: (random: the chart makes it anew at each render)
  … and 3 more fields

✓ Nothing blocks this upgrade.
`)
}

// releaseOfSize has a text in each place where a chart can put its own.
func releaseOfSize(name, text string, removed, changed int) spec.PlannedRelease {
	r := spec.PlannedRelease{Namespace: "a", Name: name, Objects: &spec.ObjectChanges{}}
	for i := range removed {
		r.Objects.Removed = append(r.Objects.Removed, spec.ObjectName{Kind: "Service", Name: fmt.Sprint(text, "-", i)})
	}
	fields := []spec.FieldChange{{Path: text, Old: text, New: text}, {Path: text, Lines: []string{"+" + text}}}
	for range changed {
		r.Objects.Details = append(r.Objects.Details, spec.ObjectDetail{ObjectName: spec.ObjectName{Kind: text, Name: text}, Highlights: fields, Fields: fields})
	}
	return r
}

func TestNoCapHidesADeletion(t *testing.T) {
	p := planOf(releaseOfSize("b", "x", 300, 0))
	p.Steps[0].Terraform = &spec.PlannedTerraform{}
	for i := range 100 {
		p.Steps[0].Terraform.Changes = append(p.Steps[0].Terraform.Changes, spec.ResourceChange{Address: fmt.Sprint("x.", i), Actions: []string{"delete"}, Destructive: true})
	}
	for _, page := range []string{Plan(p), PlanMarkdown(p)} {
		require.Contains(t, page, "remove Service x-299\n")
		require.Contains(t, page, "delete  x.99 ")
	}
}

func TestCommentKeepsWhatMattersAndStaysText(t *testing.T) {
	const markup = "é```\n</details>\n# <img src=x> @all\x1b[2J"
	var blockers []spec.Finding
	for i := range 200 {
		blockers = append(blockers, spec.Finding{ID: spec.FindingID(fmt.Sprint("id-", i/5)), Severity: spec.SeverityBlocker, Message: strings.Repeat("word ", 1000)})
	}
	for name, c := range map[string]struct {
		blockers                   []spec.Finding
		releases, removed, changed int
		want                       []string
	}{
		"a small plan":   {nil, 1, 1, 1, []string{"Nothing blocks", "### Deletions", "### Steps", "<details>"}},
		"huge diffs":     {blockers[:1], 20, 3, 200, []string{"refused", "### Blockers", "a/19: remove", "Diff of a/0,", "Diff of a/19,", "doesn't fit"}},
		"huge blockers":  {blockers, 2, 50, 50, []string{"200 blockers", "### Blockers", "### Deletions", "a/1: remove", "-49\n", "doesn't fit"}},
		"huge deletions": {blockers[:1], 1, 5000, 1, []string{"### Blockers", "word word", "### Deletions", " more\n", "doesn't fit"}},
		"many releases":  {nil, 2000, 0, 1, []string{"Nothing blocks", "doesn't fit"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planOf()
			p.Findings, p.Steps[0].Name = c.blockers, markup
			for i := range c.releases {
				p.Steps[0].Releases = append(p.Steps[0].Releases, releaseOfSize(fmt.Sprint(i), markup, c.removed, c.changed))
			}
			comment := PlanMarkdown(p)
			require.LessOrEqual(t, len(comment), 65_536)
			rest := comment
			for _, want := range c.want {
				_, after, found := strings.Cut(rest, want)
				require.True(t, found, "it lacks %q, or has it out of order", want)
				rest = after
			}
			var page bytes.Buffer
			require.NoError(t, goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(comment), &page))
			require.Equal(t, strings.Count(page.String(), "<details>"), strings.Count(page.String(), "</details>"))
			require.NotRegexp(t, "<img|<h1|\x1b", page.String())
		})
	}
}
