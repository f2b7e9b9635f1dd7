package webhook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const fleetRoute = `name: r, provider: github, secretFile: secret, params: {p: tag}, events: [{type: push, repository: a/b, tag: "*"}]`

// fleetFile has the clusters eu and us, of which us has these params of its own. <P> and <Q> stand for params.
func fleetFile(upgrade, own string) string {
	return strings.NewReplacer("<P>", "${{ params.p }}", "<Q>", "${{ params.q }}").Replace(
		"apiVersion: refit/v1\nkind: Fleet\nname: autumn\nupgrade: {" + upgrade + "}\nwaves: [{name: all, clusters: [eu, {name: us, params: {" + own + "}}]}]")
}

func TestLoadChecksAFleetForEachCluster(t *testing.T) {
	const (
		params = "params: {p: a, q: up}, "
		run    = `steps: [{run: {exec: ["<Q>", -c, "<P>"]}}]`
	)
	for _, c := range []struct{ upgrade, own, want string }{
		{params + run, "q: down", ""},
		{params + run, "q: sh", "in the upgrade of cluster us: line 4: the sender's param p changes steps[0].run.exec[2]"},
		{params + run, "q: sh, p: ls", ""},
		{params + `steps: [{run: {exec: ["<P>"]}}]`, "p: ls", "in the upgrade of cluster eu: line 4: the sender's param p changes steps[0].run.exec[0]"},
		{"params: {q: up}, steps: [{run: {exec: [a]}}]", "", `declares no param "p"; add it there under upgrade.params`},
		{params + "stepz: []", "", "line 4: upgrade.stepz: unknown field"},
		{params + run, "z: 1", "line 5: waves[0].clusters[1].params.z: unknown param"},
		{params + run, `q: ""`, "upgrade.steps[0].run.exec"},
		{params + `steps: [{nodes: {selector: "pool=<Q>", upgrade: {exec: [a]}}}]`, `q: ""`, "param q is empty"},
		{params + run, "q: 'https://ops:Xk29fLq8Zr7Tb@example.com'", "which would land in Temporal's history"},
		// A request fills these in.
		{`params: {p: ""}, source: {git: /r, ref: "v<P>"}, steps: [{run: {exec: [kubectl, -n, "<P>"]}}]`, "", ""},
		{`params: {p: ""}, version: "v1.34.3<P>", steps: [{nodes: {upgrade: {exec: [a]}}}]`, "", ""},
	} {
		_, err := load(t, fleetFile(c.upgrade, c.own), fleetRoute)
		if c.want == "" {
			assert.NoError(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, c.want, "%+v", c)
		}
	}
}

func admitTag(t *testing.T, file, tag string) (contract.DeliveryInput, error) {
	t.Helper()
	config, err := load(t, file, fleetRoute)
	require.NoError(t, err)
	body := fmt.Sprintf(`{"ref": "refs/tags/%s", "after": "abc", "repository": {"full_name": "a/b"}}`, tag)
	_, in, err := config.routes["r"].admit(fromGitHub("push", body), []byte(body))
	return in, err
}

func TestAClustersOwnParamWinsOverTheSenders(t *testing.T) {
	file := fleetFile(`params: {p: v1.34.1}, version: "<P>", steps: [{nodes: {upgrade: {exec: [a]}}}]`, "p: v1.33.9")
	in, err := admitTag(t, file, "v1.34.3")
	require.NoError(t, err)
	assert.Equal(t, []string{"autumn", "fleet/autumn", workflowFleetDelivery}, []string{in.Fleet, in.Cluster, workflowOf(in)})
	fleet, err := specfile.DecodeFleet(in.Upgrade, nil)
	require.NoError(t, err)
	var versions []string
	for _, cluster := range fleet.Clusters() {
		u, err := specfile.ForCluster(fleet.Upgrade, cluster)
		require.NoError(t, err)
		versions = append(versions, u.Version)
	}
	assert.Equal(t, []string{"v1.34.3", "v1.33.9"}, versions)

	for tag, want := range map[string]string{"latest": "the params don't fit the upgrade file: line 4: upgrade.version", "v1 x": "must be at most 128 letters"} {
		_, err = admitTag(t, file, tag)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, resultInvalid, asRefusal(err).result)
	}
}

func TestWhatADeliveryDemandsOfAFleetsFiles(t *testing.T) {
	for source, want := range map[string]spec.SourceDemands{
		`dir: a`:              {Repository: "a/b", Commit: "abc"},
		`git: /r, ref: "<P>"`: {OwnCommit: true},
		`git: /r, ref: main`:  {},
	} {
		in, err := admitTag(t, fleetFile("params: {p: x}, source: {"+source+"}, steps: [{run: {exec: [a]}}]", "p: z"), "v2")
		require.NoError(t, err)
		assert.Equal(t, want, *in.Demands, source)
	}
}

func TestADeliveryJoinsOnlyAFleetThatWillDoWhatItAsks(t *testing.T) {
	with := func(state spec.ClusterState) spec.FleetStatus {
		return spec.FleetStatus{Phase: spec.PhaseRunning, Waves: []spec.WaveStatus{{Clusters: []spec.ClusterStatus{{State: spec.ClusterRunning}, {State: state}}}}}
	}
	pinned, moving := spec.Upgrade{Source: spec.Source{Git: "repo", Ref: strings.Repeat("a", 40)}}, spec.Upgrade{Source: spec.Source{Git: "repo", Ref: "main"}}
	assert.Empty(t, whyNotJoinFleet(true, with(spec.ClusterSucceeded), []spec.Upgrade{pinned}))
	assert.Contains(t, whyNotJoinFleet(false, with(spec.ClusterPending), []spec.Upgrade{pinned}), "different")
	assert.Contains(t, whyNotJoinFleet(true, with(spec.ClusterFailed), []spec.Upgrade{pinned}), "ending")
	assert.Contains(t, whyNotJoinFleet(true, with(spec.ClusterPending), []spec.Upgrade{pinned, moving}), "older commit")
}
