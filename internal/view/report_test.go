package view

import (
	"strings"
	"testing"

	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

func failedRun() spec.Report {
	s := rolling()
	s.WorkflowID, s.RunID, s.Phase, s.EndedAt = "refit/prod", "r1", spec.PhaseFailed, at(100)
	s.Message, s.Undone = "w-8: the command failed:\n```\n<img src=x>", []string{"node w-8 released"}
	s.Decisions = []spec.Decision{{Verb: spec.VerbReject, At: at(99), Step: "nodes", Question: "a-1", Asked: "Retry?\n<b>w-8</b>", AskedAt: at(90), By: "ops@host", Reason: "a | [b](c)\n# d"}}
	nodes := &s.Steps[1]
	nodes.State, nodes.Changes = spec.StepFailed, []string{"7 nodes upgraded"}
	nodes.Time, nodes.Slowest = []spec.Span{{Name: "draining", Seconds: 25.6}}, []spec.Span{{Name: "w-3", Seconds: 9.24}, {Name: "w_1", Seconds: 2}}
	moved := spec.NodeOutcome{VersionChange: spec.VersionChange{From: "v1.33.6", To: "v1.34.3"}}
	stuck := spec.NodeOutcome{VersionChange: spec.VersionChange{From: "v1.33.6", To: "v1.33.6"}, Unfinished: true}
	s.Versions = &spec.Versions{
		ControlPlane: moved.VersionChange,
		Nodes:        []spec.NodeChange{{NodeOutcome: moved, Names: []string{"w-1", "w-2"}}, {NodeOutcome: stuck, Names: []string{"w-8"}}},
		Releases:     []spec.ReleaseChange{{Namespace: "shop", Name: "web", To: spec.ReleaseRevision{Revision: 1, ChartVersion: spec.ChartVersion{Chart: "web", Version: "2.0.0"}}}},
	}
	s.Skipped, s.Notes = []string{"node w-7"}, []string{"terraform in infra destroyed: a.b", "node w-9 stays cordoned, as it was before the run"}
	r := wording.WithDeletedAndLeft(s.Report(at(500)))
	r.StartedBy, r.Cancelled = "ci", &spec.Stop{At: at(99), By: "ana", Reason: "too\nslow"}
	return r
}

func TestReport(t *testing.T) {
	same(t, Report(failedRun()), `prod: v1.33.6 → v1.34.3
✗ Failed after 1m40s
  Started 2026-01-02T12:00:00Z as workflow refit/prod, run r1
  Started by ci
  Cancelled 2026-01-02T12:01:39Z by ana: too slow

Versions
  - control plane: v1.33.6 → v1.34.3
  - 2 nodes (w-1, w-2): v1.33.6 → v1.34.3
  - node w-8: v1.33.6 → v1.33.6, unfinished
  - release shop/web: not installed → revision 1 (web 2.0.0)

Changed
  - nodes: 7 nodes upgraded

Undone
  - node w-8 released

Skipped
  - node w-7: failed, and an answer skipped it

Deleted
  - terraform in infra destroyed: a.b

Left in place
  - node w-9 stays cordoned, as it was before the run

Remaining
  - w-8: the command failed:
    `+"```"+`
    <img src=x>
  - node w-7: failed, and was skipped
  - step nodes: failed (7/12 done)
  - step helm: not started

Decisions
  2026-01-02T12:01:39Z  nodes: rejected by ops@host: a | [b](c) # d
    Question a-1, asked 2026-01-02T12:01:30Z:
    │ Retry?
    │ <b>w-8</b>

Time
  preflight  2026-01-02T12:00:00Z → 12:00:04Z  4.0s
  terraform  2026-01-02T12:00:04Z → 12:01:10Z  1m6s
  nodes      2026-01-02T12:01:10Z → 12:01:40Z  30s   draining 26s
                                                     slowest: w-3 9.2s, w_1 2.0s
`)
}

func TestReportOfAnOlderRunSaysThatItHasNoVersions(t *testing.T) {
	r := failedRun()
	r.Versions = nil
	if !strings.Contains(Report(r), "Versions\n  - not recorded, since an older refit") {
		t.Error(Report(r))
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	same(t, ReportMarkdown(failedRun()), strings.ReplaceAll(`## prod: v1.33.6 → v1.34.3

**✗ Failed after 1m40s.** Started 2026-01-02T12:00:00Z as workflow ´refit/prod´, run ´r1´.

Started by ci.

Cancelled 2026-01-02T12:01:39Z by ana: too slow.

### Versions

| What | Before | After |
|---|---|---|
| control plane | v1.33.6 | v1.34.3 |
| 2 nodes (w-1, w-2) | v1.33.6 | v1.34.3 |
| node w-8 | v1.33.6 | v1.33.6, unfinished |
| release shop/web | not installed | revision 1 (web 2.0.0) |

### Changed

- nodes: 7 nodes upgraded

### Undone

- node w-8 released

### Skipped

- node w-7: failed, and an answer skipped it

### Deleted

- ´terraform in infra destroyed: a.b´

### Left in place

- node w-9 stays cordoned, as it was before the run

### Remaining

- w-8: the command failed:
  ´´´´
  ´´´
  <img src=x>
  ´´´´
- node w-7: failed, and was skipped
- step nodes: failed (7/12 done)
- step helm: not started

### Decisions

| When | Step | Decision | By | Reason |
|---|---|---|---|---|
| 2026-01-02T12:01:39Z | nodes | rejected | ´ops@host´ | ´a \| [b](c) # d´ |

Step nodes, rejected. Question a-1, asked 2026-01-02T12:01:30Z:

´´´
Retry?
<b>w-8</b>
´´´

### Time

| Step | From and to | Took | Spent on | Slowest |
|---|---|---|---|---|
| preflight | 2026-01-02T12:00:00Z → 12:00:04Z | 4.0s |  |  |
| terraform | 2026-01-02T12:00:04Z → 12:01:10Z | 1m6s |  |  |
| nodes | 2026-01-02T12:01:10Z → 12:01:40Z | 30s | draining 26s | w-3 9.2s, ´w_1´ 2.0s |
`, "´", "`"))
}
