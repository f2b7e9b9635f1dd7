package revert

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const (
	old, next = "v1.33.4", "v1.34.3"
	plainRoll = "steps: [{nodes: {upgrade: {exec: [./up.sh]}}}]"
)

func ended(t *testing.T, file string, nodes ...spec.NodeChange) Run {
	t.Helper()
	u, err := specfile.Decode([]byte("apiVersion: refit/v1\nkind: Upgrade\ncluster: prod\n" + file))
	require.NoError(t, err)
	return Run{u, spec.Report{
		RunID: "r1", Phase: spec.PhaseSucceeded, Source: spec.PinnedSource{Dir: "/srv/platform"},
		Versions: &spec.Versions{ControlPlane: spec.VersionChange{From: next, To: next}, Nodes: nodes},
	}}
}

func moved(from, to string, names ...string) spec.NodeChange {
	return spec.NodeChange{Names: names, NodeOutcome: spec.NodeOutcome{Step: "nodes", VersionChange: spec.VersionChange{From: from, To: to}}}
}

func upgraded(step, name string, from int) spec.ReleaseChange {
	return spec.ReleaseChange{Step: step, Namespace: "shop", Name: name, From: spec.ReleaseRevision{Revision: from}, To: spec.ReleaseRevision{Revision: from + 1}}
}

// printed returns the file, and what a run would make of it.
func printed(t *testing.T, run Run) (string, spec.Upgrade) {
	t.Helper()
	file, err := From(run).File()
	require.NoError(t, err)
	u, err := specfile.Decode(file)
	require.NoError(t, err)
	return string(file), u
}

func TestTheWholeFile(t *testing.T) {
	run := ended(t, `version: v1.34.3
source: {git: "https://example.com/platform", ref: main, dir: prod}
waive: [budget-spent, chart-renamed, preset-would-fail step nodes]
validate:
  timeout: 5m
  checks:
    - {name: shop, http: {url: "https://shop.example.com"}}
    - {name: backup, exec: [./fresh.sh], when: [start]}
    - {name: server, exec: [./is-at.sh, "${{ version.minor }}"]}
steps:
  - {name: first, helm: {releases: [{name: db, namespace: shop, chart: ./db}]}}
  - terraform: {dir: infra}
  - nodes:
      selector: pool=blue
      maxUnavailable: 2
      drain: {emptyDir: delete}
      upgrade: {exec: [./up.sh, "--to=${{ version }}"]}
      hooks: [{at: beforeDrain, run: {exec: [./silence.sh]}}]
  - helm:
      releases:
        - {name: web, namespace: shop, chart: ./web, timeout: 1m, allowDestroy: ["*"]}
        - {name: db, namespace: shop, chart: ./db}
        - {name: cart, namespace: shop, chart: ./cart}
        - {name: new, namespace: shop, chart: ./new, install: true}
  - run: {exec: [./announce.sh]}
`, moved(old, next, "b", "a"), moved("v1.32.1", next, "c"))
	r := &run.Report
	r.Source = spec.PinnedSource{Git: "https://example.com/platform", Ref: "main", Dir: "prod", Commit: strings.Repeat("a", 40)}
	r.Versions.ControlPlane.From = old
	r.Versions.Releases = []spec.ReleaseChange{upgraded("first", "db", 7), upgraded("helm", "web", 1), upgraded("helm", "cart", 3), upgraded("helm", "new", 0)}
	r.Changed = []spec.Change{{Step: "terraform", Text: "applied"}, {Step: "helm", Text: wording.CRDsOf + "shop/web were applied"}, {Step: "run", Text: "ran"}}
	r.Snapshots = []spec.SavedSnapshot{{Step: "snapshot", Node: "cp", Path: "/var/backups/a.db", Version: old}}

	file, _ := printed(t, run)

	want, err := os.ReadFile("testdata/back.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(want), file)
}

func TestNodesThatStaySayWhy(t *testing.T) {
	with := func(change func(*spec.NodeChange)) spec.NodeChange {
		n := moved(old, next, "a")
		change(&n)
		return n
	}
	const top = "version: v1.34.3\n"
	for _, c := range []struct {
		file  string
		nodes spec.NodeChange
		want  string
	}{
		{top + plainRoll, with(func(n *spec.NodeChange) { n.ControlPlane = true }), "takes no control-plane node back"},
		{top + plainRoll, with(func(n *spec.NodeChange) { n.ControlPlane, n.To, n.Unfinished = true, old, true }), "takes no control-plane node back"},
		{top + plainRoll, with(func(n *spec.NodeChange) { n.Replaced = true }), "replaced machines at v1.33.4"},
		{top + plainRoll, moved("v1.30.9", next, "a"), "skew policy doesn't allow a kubelet at v1.30.9"},
		{top + plainRoll, moved("odd", next, "a"), "no version to go back to"},
		{top + plainRoll, with(func(n *spec.NodeChange) { n.From, n.Unfinished = next, true }), "was at v1.34.3 before that"},
		{plainRoll, moved(old, old, "a"), "ran its command there"},
		{plainRoll, moved(old, next, "a"), "has no version"},
		{top + "steps: [{nodes: {upgrade: {managed: {}}}}]", moved(old, next, "a"), "a provider rolled them"},
		{top + "steps: [{nodes: {upgrade: {systemUpgrade: {image: up}}}}]", moved(old, next, "a"), "systemUpgrade can't go back"},
		{top + "steps: [{nodes: {upgrade: {ssh: {script: install 1.34.3}}}}]", moved(old, next, "a"), "has its version written in it"},
	} {
		way := From(ended(t, c.file, c.nodes))
		assert.Empty(t, way.Upgrade.Steps, c.want)
		assert.Contains(t, way.Account(), c.want)
	}
}

func TestCommandsGetTheEarlierVersionInTheirOwnForm(t *testing.T) {
	for _, c := range []struct{ target, from, to, word, version, want string }{
		{next, old, next, "${{ version }} ${{ version.bare }}-1.1 /v${{ version.minor }}/", old, "v1.33.4 1.33.4-1.1 /v1.33/"},
		{next, old, next, "10.1.34.3 1.345 11.34 1.34.30", old, "10.1.34.3 1.345 11.34 1.34.30"},
		{next, "v1.34.1", next, "1.34.3 1.34", "v1.34.1", "1.34.1 1.34"},
		{next, old + "-eks-abcdef1", next + "-eks-1234567", "${{ version }}", old, old},
		{next + "+k3s1", old + "+k3s2", next + "+k3s1", "${{ version }} up:v1.34.3-k3s1 1.34.3%2Bk3s1", old + "+k3s2", "v1.33.4+k3s2 up:v1.33.4-k3s2 1.33.4%2Bk3s2"},
		{"v1.34", old, next, "${{ version }} ${{ version.bare }}.*", "v1.33", "v1.33 1.33.*"},
		{"v1.34", old, next, "kubelet=1.34.3", old, "kubelet=1.33.4"},
	} {
		_, u := printed(t, ended(t, fmt.Sprintf(`version: %s
steps: [{nodes: {upgrade: {job: {image: up, args: [%[2]q]}, env: {A: %[2]q}}, hooks: [{at: afterDrain, run: {exec: [a, %[2]q]}, undo: {exec: [b, %[2]q]}}]}}]`,
			c.target, c.word), moved(c.from, c.to, "a")))
		n := u.Steps[0].Nodes
		assert.Equal(t, []string{c.version, c.want, c.want, c.want, c.want},
			[]string{u.Steps[0].Version, n.Upgrade.Job.Args[0], n.Upgrade.Env["A"], n.Hooks[0].Run.Exec[1], n.Hooks[0].Undo.Exec[1]})
	}
}

func FuzzUsersTextStaysText(f *testing.F) {
	for _, s := range []string{
		"", "yes", "null", "~", "<<", "010", "1e3", "a: b # c", "${{ version }}", "$${{", "'\"\\", "[a, b]", "*a &b !c", " lead", "trail ", "\tx\ny", "a\nb\n", "a\n\n",
		"a \nb", "a\r\nb", "\x1b[31m", "\u2028\u0085\ufeff\uffff", "x\n---\nsteps: []", "$(touch a)",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		run := ended(t, "version: v1.34.3\nsteps: [{nodes: {upgrade: {ssh: {script: a}, env: {A: a}}, hooks: [{at: afterDrain, run: {exec: [a, b]}}]}}]", moved(old, next, "a"))
		n := run.Upgrade.Steps[0].Nodes
		n.Upgrade.SSH.Script, n.Upgrade.Env["A"], n.Hooks[0].Run.Exec[1] = spec.Script(s+"a"), s, s
		encoded, _ := specfile.Encode(run.Upgrade)
		var err error
		if run.Upgrade, err = specfile.Decode(encoded); err != nil || strings.Contains(s, "1.34") {
			return // no run has had it, or it is meant to change
		}
		run.Report.Snapshots = []spec.SavedSnapshot{{Path: s}}

		_, u := printed(t, run)

		want, got := run.Upgrade.Steps[0].Nodes, u.Steps[0].Nodes
		assert.Equal(t, want.Upgrade, got.Upgrade)
		assert.Equal(t, want.Hooks, got.Hooks)
		assert.Len(t, u.Steps, 1)
	})
}

func TestLeavingOutDefaultsChangesNothing(t *testing.T) {
	run := ended(t, `version: v1.34.3
onFailure: ask
validate: {stableFor: 0s}
steps: [{onFailure: fail, validate: {stableFor: 10s}, nodes: {canary: false, interval: 1m, drain: {enabled: false}, upgrade: {exec: [a], timeout: 1h}}}]`, moved(old, next, "a"))
	_, u := printed(t, run)
	assert.Equal(t, From(run).Upgrade, u)
}

func TestManyNodesGoBackInSeveralStepsWithOneCanary(t *testing.T) {
	var names []string
	for i := range 1100 {
		names = append(names, fmt.Sprintf("ip-10-120-%03d-%03d.eu-central-1.compute.internal", i/250, i%250))
	}
	_, u := printed(t, ended(t, "version: v1.34.3\n"+plainRoll, moved(old, next, names...)))
	var taken []string
	for i, step := range u.Steps {
		taken = append(taken, step.Nodes.Only...)
		assert.Equal(t, i == 0, *step.Nodes.Canary)
	}
	assert.Equal(t, names, taken)
}

func TestTheWayBackFromADowngradeIsAnUpgrade(t *testing.T) {
	_, u := printed(t, ended(t, `steps: [{version: v1.33.4, nodes: {downgrade: true, upgrade: {exec: [a, "${{ version }}"]}}}]`, moved(next, old, "a")))
	step, _ := json.Marshal([]any{u.Steps[0].Version, u.Steps[0].Downgrades(), u.Steps[0].Nodes.Upgrade.Exec})
	assert.JSONEq(t, `["v1.34.3", false, ["a", "v1.34.3"]]`, string(step))
}

func TestWhichRunsMatter(t *testing.T) {
	const file = "steps: [{run: {exec: [a]}}, {terraform: {dir: a}}, {nodes: {upgrade: {exec: [a]}}}]"
	for change, want := range map[spec.Change]bool{
		{Step: "run", Text: "a ran"}:              false,
		{Step: "nodes", Text: "1 node upgraded"}:  false,
		{Step: "nodes", Text: wording.NoAccount}:  true,
		{Step: "terraform", Text: "plan applied"}: true,
	} {
		run := ended(t, file, moved(old, old, "a"))
		run.Report.Changed = []spec.Change{change}
		assert.Equal(t, want, run.Matters(), change)
		run.Report.Versions = nil
		assert.True(t, run.Matters(), "a run with no record may have changed anything")
	}
}

func TestAReleaseStaysIfTheControlPlaneHasOutgrownItsEarlierChart(t *testing.T) {
	run := ended(t, "steps: [{helm: {releases: [{name: db, namespace: shop, chart: ./db}, {name: web, namespace: shop, chart: ./web}]}}]")
	db, web := upgraded("helm", "db", 1), upgraded("helm", "web", 1)
	db.From.KubeVersion, web.From.KubeVersion = "<1.34.0-0", "<1.35.0-0"
	run.Report.Versions.Releases = []spec.ReleaseChange{db, web}

	file, u := printed(t, run)

	require.Len(t, u.Steps[0].Helm.Releases, 1)
	assert.Equal(t, "web", u.Steps[0].Helm.Releases[0].Name)
	assert.Contains(t, file, `Release shop/db: its earlier chart has kubeVersion "<1.34.0-0", and the control plane is at v1.34.3.`)
}

func TestTheUsersAddonRowsJudgeTheWayBackToo(t *testing.T) {
	run := ended(t, "addons: [rows.yaml]\nsteps: [{helm: {releases: [{name: db, namespace: shop, chart: ./db}]}}]")
	run.Report.Versions.Releases = []spec.ReleaseChange{upgraded("helm", "db", 1)}
	_, u := printed(t, run)
	assert.Equal(t, []string{"rows.yaml"}, u.Addons)
	assert.Equal(t, "/srv/platform", u.Source.Dir)
}

func TestAHalfUpgradedNodeIsInTheFirstStep(t *testing.T) {
	var many []string
	for i := range spec.MaxOnly {
		many = append(many, fmt.Sprint("b", i))
	}
	broken := moved(old, next, "z")
	broken.Unfinished = true
	_, u := printed(t, ended(t, "version: v1.34.3\n"+plainRoll, moved("v1.32.1", next, "a"), moved(old, next, many...), broken))
	require.Len(t, u.Steps, 3)
	assert.Contains(t, u.Steps[0].Nodes.Only, "z")
}

func TestADigestThatOutlastsItsTagIsMentioned(t *testing.T) {
	for image, want := range map[string]bool{"up:v1.34.3@sha256:abc": true, "up:v1.34.3": false, "busybox@sha256:abc": false} {
		way := From(ended(t, "version: v1.34.3\nsteps: [{nodes: {upgrade: {job: {image: '"+image+"'}}}}]", moved(old, next, "a")))
		assert.Equal(t, want, strings.Contains(way.Account(), "keeps its digest"), image)
	}
}

func TestWhichRunsWentBack(t *testing.T) {
	const release = "{helm: {releases: [{name: a, namespace: a, revision: 1}]}}"
	for steps, want := range map[string]bool{
		release: true,
		"{version: v1.33.4, nodes: {downgrade: true, upgrade: {exec: [a]}}}": true,
		release + ", {version: v1.34.3, nodes: {upgrade: {exec: [a]}}}":      false,
		"{helm: {releases: [{name: a, namespace: a, chart: ./a}]}}":          false,
		"{run: {exec: [a]}}": false,
	} {
		assert.Equal(t, want, ended(t, "steps: ["+steps+"]").WentBack(), steps)
	}
}
