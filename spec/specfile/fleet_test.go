package specfile

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const autumn = `apiVersion: refit/v1
kind: Fleet
name: autumn
upgrade:
  version: v1.34.3
  params: {region: eu, pool: web}
  steps:
    - nodes: {selector: "pool=${{ params.pool }}", upgrade: {exec: [./node.sh, "${{ params.region }}"]}}
waves:
  - name: staging
    soak: 24h
    clusters: [staging-eu]
  - name: production
    approval: true
    maxConcurrent: 2
    clusters:
      - prod-eu
      - name: prod-us
        params: {region: us}
`

// madeUpToken has the shape of a GitHub token.
var madeUpToken = "ghp_" + strings.Repeat("aB3xY9", 6)

func TestAFleetIsRead(t *testing.T) {
	f, err := DecodeFleet([]byte(autumn), nil)
	require.NoError(t, err)
	written, err := EncodeFleet(f)
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "refit/v1", "kind": "Fleet", "name": "autumn",
		"upgrade": {"version": "v1.34.3", "params": {"region": "eu", "pool": "web"},
			"steps": [{"nodes": {"selector": "pool=${{ params.pool }}", "upgrade": {"exec": ["./node.sh", "${{ params.region }}"]}}}]},
		"waves": [{"name": "staging", "clusters": [{"name": "staging-eu"}], "maxConcurrent": 1, "soak": "24h"},
			{"name": "production", "approval": true, "maxConcurrent": 2, "clusters": [{"name": "prod-eu"}, {"name": "prod-us", "params": {"region": "us"}}]}]}`, string(written))
}

func TestIsFleet(t *testing.T) {
	for file, want := range map[string]bool{
		autumn: true, "\ufeff" + strings.ReplaceAll(autumn, "\n", "\r\n"): true, `{"kind": "Fleet"}`: true,
		"{kind: fleet, waves: []}": true, "waves: []": true, "{kind: Upgrade, waves: []}": false,
		"kind: Upgrade": false, "upgrade: {kind: Fleet}": false, "": false, "[kind, Fleet]": false, "kind: [": false,
	} {
		assert.Equal(t, want, IsFleet([]byte(file)), file)
	}
}

func TestAFleetsMistakesAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"- prod-eu", "- staging-eu", `line 17: waves[1].clusters[0]: "staging-eu" is also waves[0].clusters[0], on line 12; name each cluster once`},
		{"name: prod-us", "name: prod-eu", `line 18: waves[1].clusters[1]: "prod-eu" is also waves[1].clusters[0], on line 17;`},
		{"[staging-eu]", "[]", "line 12: waves[0].clusters: is empty;"},
		{"    clusters: [staging-eu]\n", "", "line 10: waves[0].clusters: is empty;"},
		{"[staging-eu]", "staging-eu", `line 12: waves[0].clusters: found "staging-eu"; write a list`},
		{"- prod-eu", "-", "line 17: waves[1].clusters[0].name: missing;"},
		{"- prod-eu", "- [a, b]", "line 17: waves[1].clusters[0].name: found a list;"},
		{"- prod-eu", "- prod-${{ params.region }}", "line 17: waves[1].clusters[0].name: expressions expand only in the fleet's upgrade"},
		{"- prod-eu", "- prod-$${{ x }}", "line 17: waves[1].clusters[0].name: can't hold ${{"},
		{"{region: us}", "{regoin: us}", `line 19: waves[1].clusters[1].params.regoin: unknown param; did you mean "region"?`},
		{"{region: us}", "{colour: red}", "line 19: waves[1].clusters[1].params.colour: unknown param; add it under upgrade.params"},
		{"{region: us}", "{region: }", "line 19: waves[1].clusters[1].params.region: has no value;"},
		{"{region: us}", `{region: "$${{ version }}"}`, "line 19: waves[1].clusters[1].params.region: a param's value can't hold ${{"},
		{"{region: us}", `{pool: ""}`, "line 8: upgrade.steps[0].nodes.selector: param pool is empty"},
		{"{region: us}", `{pool: "a b"}`, "(with the params of cluster prod-us, on line 19)"},
		{"{region: us}", "{region: " + madeUpToken + "}", "line 19: waves[1].clusters[1].params.region: holds "},
		{"./node.sh", "./node.sh, " + madeUpToken, "line 8: upgrade.steps[0].nodes.upgrade.exec[1]: holds "},
		{"params.region", "params.regoin", `line 8: upgrade.steps[0].nodes.upgrade.exec[1]: unknown param "regoin"`},
		{"params.region", "cluster", `line 8: upgrade.steps[0].nodes.upgrade.exec[1]: unknown name "cluster" in an expression`},
		{"selector", "selecter", `line 8: upgrade.steps[0].nodes.selecter: unknown field; did you mean "selector"?`},
		{"./node.sh", "FILL_IN", "line 8: upgrade.steps[0].nodes.upgrade.exec[0]: still has FILL_IN"},
		{"version: v1.34.3", "cluster: prod", "line 5: upgrade.cluster: is set by the fleet; remove it"},
		{"params: {region: eu", "params: {pool: db, region: eu", "line 6: upgrade.params.pool: duplicate key, first set on line 6"},
		{"name: production", "name: staging", `line 13: waves[1].name: "staging" is also the name of waves[0];`},
		{"name: autumn", "name: Autumn/27", `line 3: name: "Autumn/27" is not a valid fleet name;`},
		{"maxConcurrent: 2", "maxConcurrent: 0", `line 15: waves[1].maxConcurrent: found "0";`},
		{"maxConcurrent: 2", "maxConcurrent: 101", "line 15: waves[1].maxConcurrent: is 101, and the limit is 100;"},
		{"24h", "721h", "line 11: waves[0].soak: is 721h, and the limit is 720h;"},
		{"approval", "approvals", `line 14: waves[1].approvals: unknown field; did you mean "approval"?`},
		{"waves:" + strings.SplitN(autumn, "waves:", 2)[1], "", "line 1: waves: missing;"},
		{autumn[strings.Index(autumn, "upgrade:"):strings.Index(autumn, "waves:")], "upgrade: upgrade.yaml\n", `line 4: upgrade: found "upgrade.yaml"; write the upgrade's own fields here`},
		{autumn[strings.Index(autumn, "upgrade:"):strings.Index(autumn, "waves:")], "upgrade:\n", "line 4: upgrade: missing;"},
		{autumn, "", "the file is empty; a fleet needs"},
	} {
		require.Contains(t, autumn, c.old)
		_, err := DecodeFleet([]byte(strings.Replace(autumn, c.old, c.new, 1)), nil)
		if assert.ErrorContains(t, err, c.want) {
			assert.NotContains(t, err.Error(), madeUpToken)
			assert.True(t, strings.Contains(c.new, madeUpToken) || len(FileFindings(err)) == 1, "one mistake is reported as %v", err)
		}
	}
}

func TestAFleetIsNoUpgrade(t *testing.T) {
	_, err := Decode([]byte(autumn))
	assert.EqualError(t, err, "line 2: kind: this is a fleet's file, and only an upgrade of one cluster is taken here; give a file of kind Upgrade")
}

func TestAClustersOwnParamsWinOverGivenOnes(t *testing.T) {
	f, err := DecodeFleet([]byte(autumn), map[string]string{"region": `a, "b": $HOME`, "pool": "007"})
	require.NoError(t, err)
	var got []string
	for _, cluster := range f.Clusters() {
		u, err := ForCluster(f.Upgrade, cluster)
		require.NoError(t, err)
		got = append(got, u.Cluster+" "+u.Steps[0].Nodes.Selector+" "+u.Steps[0].Nodes.Upgrade.Exec[1])
	}
	assert.Equal(t, []string{`staging-eu pool=007 a, "b": $HOME`, `prod-eu pool=007 a, "b": $HOME`, "prod-us pool=007 us"}, got)
}

func TestAClustersOwnEmptyParamIsJudgedAlikeWhateverTheOthersGet(t *testing.T) {
	file := strings.NewReplacer("region: eu", `region: ""`, "region: us", `region: ""`).Replace(autumn)
	f, err := DecodeFleet([]byte(file), map[string]string{"region": "eu"})
	require.NoError(t, err)
	input, err := EncodeFleet(f)
	require.NoError(t, err)
	_, err = DecodeFleet(input, nil)
	require.NoError(t, err, "as the workflow reads it")
}

// A value that no cluster uses is in the workflow's input all the same.
func TestParamsThatEveryClusterReplacesAreJudgedToo(t *testing.T) {
	decode := func(byDefault string, given map[string]string) error {
		_, err := DecodeFleet([]byte(`{apiVersion: refit/v1, kind: Fleet, name: a, waves: [{name: a, clusters: [{name: a, params: {pool: web}}]}],
  upgrade: {params: {pool: "`+byDefault+`"}, steps: [{nodes: {selector: "pool=${{ params.pool }}", upgrade: {exec: [x]}}}]}}`), given)
		return err
	}
	assert.NoError(t, decode("", nil))
	assert.NoError(t, decode(madeUpToken, map[string]string{"pool": "db"}))
	assert.ErrorContains(t, decode(madeUpToken, nil), "line 2: upgrade.params.pool: holds ")
	assert.ErrorContains(t, decode("", map[string]string{"pool": madeUpToken}), "line 2: upgrade.params.pool: holds ")
	assert.ErrorContains(t, decode("", map[string]string{"pool": "${{ version }}"}), "line 2: upgrade.params.pool: the value given has ${{")
	assert.ErrorContains(t, decode("", map[string]string{"pool": "FILL_IN"}), "line 2: upgrade.params.pool: still has FILL_IN")
	assert.EqualError(t, decode("", map[string]string{"poll": "db"}),
		"line 2: upgrade.params.poll: a value was given, but the file declares only pool; correct the name, or add it under params")
}

// largeFleet has a cluster on each line from the eighth, each with its own params, and an upgrade of 20 releases.
func largeFleet(clusters int) []byte {
	var file strings.Builder
	file.WriteString("apiVersion: refit/v1\nkind: Fleet\nname: all\nupgrade: {params: {site: a}, steps: [{helm: {releases: [")
	for i := range 20 {
		fmt.Fprintf(&file, `{name: r%d, namespace: a, chart: ./a, values: {site: "${{ params.site }}", image: {tag: v1}, replicas: 2}}, `, i)
	}
	file.WriteString("]}}]}\nwaves:\n- name: all\n  clusters:\n")
	for i := range clusters {
		fmt.Fprintf(&file, "  - {name: shop-%d, params: {site: site-%[1]d}}\n", i)
	}
	return []byte(file.String())
}

func TestAFleetHasAtMostAThousandClusters(t *testing.T) {
	f, err := DecodeFleet(largeFleet(1000), nil)
	require.NoError(t, err)
	assert.Len(t, f.Clusters(), 1000)
	_, err = DecodeFleet(largeFleet(1001), nil)
	assert.EqualError(t, err, "line 1008: waves[0].clusters[1000]: is one too many, since a fleet has at most 1000 clusters; split it into several")
}

func TestAFleetMustFitTemporal(t *testing.T) {
	long, file := strings.Repeat("a ", 300), regexp.MustCompile(`site-\d+`).ReplaceAllString(string(largeFleet(1000)), "there")
	_, err := DecodeFleet([]byte(strings.ReplaceAll(file, "there", long)), nil)
	assert.ErrorContains(t, err, "bytes as JSON, and the limit is 512 KiB")
	_, err = DecodeFleet([]byte(strings.NewReplacer("tag: v1", "tag: "+long+long, "- name: all\n", "- name: all\n  soak: 1h\n").Replace(file)), nil)
	assert.ErrorContains(t, err, "line 7: waves[0].soak: is for 1000 clusters and an upgrade of")
}

func BenchmarkDecodeAThousandClusters(b *testing.B) {
	file := largeFleet(1000)
	for b.Loop() {
		_, err := DecodeFleet(file, nil)
		require.NoError(b, err)
	}
}

// trickyUpgrade has what JSON could say in another way than YAML.
const trickyUpgrade = `version: 1.30
params: {n: 010, yes: on, half: 0.50, dollar: $}
revision: 1e3
steps:
  - terraform:
      dir: a
      approval: yes
      backendConfig: {region: eu, bucket: 007, key: "${{ params.n }}"}
      vars: {hex: &hex 0x10, big: 12345678901234567890123, minor: 1.30, "no": "no", none: null, flag: True, list: [1_000, .5, "<&>"], empty: {}}
  - run: &run {exec: [x, *hex, true, "$${{ kept }}", "${{ params.dollar }}{{", "${{ version.minor }}"], env: {B: 1.0, A: ""}}
  - run: {<<: *run, timeout: 90s}
  - approval:
  - nodes: {maxUnavailable: 25%, expect: reboot, upgrade: {ssh: {script: "echo ${{ raw }} \u2028 \U0001F600\n"}}}
  - eachMinor: {steps: [{run: {exec: [x, "${{ version }}"]}}]}
`

var (
	yamlBlock  = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")
	headerLine = regexp.MustCompile(`(?m)^(apiVersion:|kind:|cluster:|---).*\n`)
)

// shownUpgrades returns the upgrades of the examples and the manual by their place, less their headers.
func shownUpgrades(t *testing.T) map[string]string {
	t.Helper()
	repo, found := os.DirFS("../.."), map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/*.md", "examples/*/*.yaml", "examples/*/*/*.yaml"} {
		names, err := fs.Glob(repo, pattern)
		require.NoError(t, err)
		for _, name := range names {
			data, err := fs.ReadFile(repo, name)
			require.NoError(t, err)
			blocks := [][]string{{"", string(data)}}
			if strings.HasSuffix(name, ".md") {
				blocks = yamlBlock.FindAllStringSubmatch(string(data), -1)
			}
			for i, block := range blocks {
				if strings.Contains("\n"+block[1], "\nsteps:") && !strings.HasPrefix(name, "examples/ci/") {
					found[fmt.Sprint(name, " ", i)] = headerLine.ReplaceAllString(block[1], "")
				}
			}
		}
	}
	return found
}

func TestAClusterGetsWhatTheSameTextGivesAlone(t *testing.T) {
	upgrades := shownUpgrades(t)
	require.Greater(t, len(upgrades), 30)
	upgrades["tricky"] = trickyUpgrade
	for name, body := range upgrades {
		alone, err := Decode([]byte("apiVersion: refit/v1\nkind: Upgrade\ncluster: prod\n" + body))
		require.NoError(t, err, name)
		f, err := DecodeFleet([]byte("apiVersion: refit/v1\nkind: Fleet\nname: a\nwaves: [{name: a, clusters: [prod]}]\nupgrade:\n"+text.Indent(body)+"\n"), nil)
		require.NoError(t, err, name)
		u, err := ForCluster(f.Upgrade, spec.FleetCluster{Name: "prod"})
		require.NoError(t, err, name)
		assert.Equal(t, alone, u, name)
		wantStableFleet(t, f)
	}
}

func wantStableFleet(t *testing.T, f spec.Fleet) {
	t.Helper()
	written, err := EncodeFleet(f)
	require.NoError(t, err)
	again, err := DecodeFleet(written, nil)
	require.NoError(t, err, string(written))
	assert.Equal(t, f, again, string(written))
}

func FuzzDecodeFleet(f *testing.F) {
	f.Add([]byte(autumn))
	f.Add([]byte("apiVersion: refit/v1\nkind: Fleet\nname: a\nwaves: [{name: a, clusters: [007, {name: b, params: {n: 1.0}}]}]\nupgrade:\n" + text.Indent(trickyUpgrade)))
	f.Fuzz(func(t *testing.T, data []byte) {
		fleet, err := DecodeFleet(data, nil)
		if err != nil {
			checkRefusal(t, err)
			return
		}
		wantStableFleet(t, fleet)
		for _, cluster := range fleet.Clusters() {
			_, err := ForCluster(fleet.Upgrade, cluster)
			require.NoError(t, err)
		}
	})
}
