package webhook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// reachOf judges a file in which <P> is the sender's param, and <V> a version that the sender gives.
func reachOf(t *testing.T, top, step string) error {
	t.Helper()
	file := "apiVersion: refit/v1\nkind: Upgrade\ncluster: c\nversion: ${{ params.v }}\nparams: {p: '1.34', v: v1.34.3, own: a}\n" + top + "\nsteps: [{" + step + "}]"
	template, err := specfile.DecodeTemplate([]byte(strings.NewReplacer("<P>", "${{ params.p }}", "<V>", "${{ version }}").Replace(file)))
	require.NoError(t, err, step)
	return checkParamUses(template, map[string]string{"p": "tag", "v": "tag"})
}

func TestWhereASendersParamMayStand(t *testing.T) {
	const roll, release = "nodes: {upgrade: {exec: [x]}, ", "helm: {releases: [{name: a, namespace: a, chart: a, repo: r, "
	for step, allowed := range map[string]bool{
		`approval: {message: "<P>"}`: true,
		`terraform: {dir: a, vars: {a: {b: ["<P>"]}, "c.d": "<V>"}, expect: {controlPlaneVersion: "<P>"}}`:  true,
		release + `version: "<P>", values: {tag: "<P>"}}]}`:                                                 true,
		roll + `selector: "a=${{ params.own }}"}, version: "<P>"`:                                           true,
		`run: {exec: [x], env: {A: "<V>"}}`:                                                                 true,
		`approval: {}, validate: {checks: [{name: a, prometheus: {url: "http://p", query: "a{v='<V>'}"}}]}`: true,

		`approval: {}, version: "<P>"`: false,
		`approval: {}, validate: {checks: [{name: a, http: {url: "http://p/<P>"}}]}`:                     false,
		`approval: {}, validate: {checks: [{name: a, prometheus: {url: "http://p", query: "a > <P>"}}]}`: false,
		`approval: {timeout: "<P>h"}`:                                                  false,
		`terraform: {dir: a, allowDestroy: ["<P>"]}`:                                   false,
		`terraform: {dir: a, allowDestroy: ["a.<V>"]}`:                                 false,
		`terraform: {dir: a, targets: ["<P>"]}`:                                        false,
		`terraform: {dir: a, backendConfig: {vars: "<P>"}}`:                            false,
		roll + `selector: "a=<P>"}`:                                                    false,
		roll + `skip: ["<P>"]}`:                                                        false,
		roll + `drain: {evict: "a=<P>"}}`:                                              false,
		`run: {exec: [x], env: {A: "<P>"}}`:                                            false,
		`run: {exec: ["./<V>"]}`:                                                       false,
		`nodes: {upgrade: {ssh: {preset: kubeadm}, env: {KUBE_BINARIES: "/opt/<V>"}}}`: false,
		`helm: {releases: [{name: "<P>", namespace: a, chart: a}]}`:                    false,
	} {
		assert.Equal(t, allowed, reachOf(t, "", step) == nil, step)
	}
	for top, allowed := range map[string]bool{
		`revision: "<P>"`: true, `source: {git: /r, ref: "<P>"}`: true, `source: {git: /r, ref: "refs/tags/<P>"}`: true,
		`source: {git: /r, ref: "refs/pull/<P>/head"}`: false, `waive: ["node-not-ready <P>"]`: false,
	} {
		assert.Equal(t, allowed, reachOf(t, top, roll+"}") == nil, top)
	}
}

func TestAParamMayChooseNoProgramAndOnlyTheTagOfAnImage(t *testing.T) {
	for action, allowed := range map[string]bool{
		`job: {image: "example.com:5000/tools:<P>", command: [up, "<P>"]}`: true,
		`job: {image: tools, args: ["<P>"], command: [up]}`:                true,
		`systemUpgrade: {image: "tools:<P>"}`:                              true,
		`exec: [bash, -e, up.sh, "<P>"]`:                                   true,
		`exec: [sh, -c, 'up "$0"', "<P>"]`:                                 true,
		`exec: [sh, -c, "cd a; up --to=<P>"]`:                              true,
		`exec: [ssh, -i, key, host, up, "<P>"]`:                            true,

		`job: {image: "example.com:5000/<P>"}`:                      false,
		`job: {image: "example.com:<P>/tools"}`:                     false,
		`job: {image: tools, args: ["<P>"]}`:                        false,
		`job: {image: tools, command: [chroot, /host, "<P>"]}`:      false,
		`systemUpgrade: {image: "<P>:1"}`:                           false,
		`systemUpgrade: {plan: "<P>"}`:                              false,
		`exec: [/bin/sh, -c, "<P>"]`:                                false,
		`exec: [sh, -c, "cd a && ./<P>"]`:                           false,
		`exec: [sudo, -u, ops, env, A=b, timeout, 5m, bash, "<P>"]`: false,
	} {
		assert.Equal(t, allowed, reachOf(t, "", "nodes: {upgrade: {"+action+"}}") == nil, action)
	}
	assert.False(t, isAllowedUse(specfile.ParamUse{Path: "steps[0].nodes.upgrade.job.namespace"}, spec.Upgrade{}))
	assert.False(t, isAllowedUse(specfile.ParamUse{Path: "steps[0].helm.releases[0].revision"}, spec.Upgrade{}))
	assert.False(t, isAllowedUse(specfile.ParamUse{Path: "steps[0].helm.releases[0].newField"}, spec.Upgrade{}))
}

func TestAPrereleaseNeedsAPatternThatNamesOne(t *testing.T) {
	for _, c := range []struct {
		pattern, tag string
		marked, want bool
	}{
		{"v1.*", "v1.34.3", false, true},
		{"v1.*", "v1.34.3+k3s1", false, true},
		{"v1.*", "v1.34.3-gke.1200", false, true},
		{"v1.*", "v1.34.3-eks-113cf36", false, true},
		{"release-*", "release-2026-01-05", false, true},
		{"v*-prod", "v1.34.3-prod", false, true},
		{"v*-rc*", "v1.35.0-rc.1", true, true},
		{"v1.*-*", "v1.35.0-beta.0", true, true},
		{"v1.35.0-rc.1", "v1.35.0-rc.1", true, true},
		{"*-dev-v*", "eu1-dev-v1.35.0", false, true},
		{"*", "eu1-canary-1.35.0", false, true},
		{"eu-dev-*-rc*", "eu-dev-1.35.0-rc.1", true, true},

		{"eu-dev-v*", "eu-dev-v1.35.0-rc.1", false, false},
		{"eu-canary/*", "eu-canary/1.35.0", true, false},
		{"eu1-v*", "eu1-v1.35.0-next.1", false, false},
		{"v1.*", "v1.35.0", true, false},
		{"release-*", "release-1.35.0", true, false},
		{"eu1-*", "eu1-1.35.0", true, false},
		{"*", "v1.35.0-rc.1", false, false},
		{"v1.*+k3s*", "v1.35.0-rc1+k3s1", false, false},
		{"v1.*", "v1.35.0RC1", false, false},
		{"v1.*", "v1.35.0-0.3", false, false},
		{"v*-prod", "v1.35.0-alpha.1-prod", false, false},
		{"v*-gke.*", "v1.35.0-gke.1-preview", false, false},
	} {
		assert.Equal(t, c.want, admitsTag(c.pattern, c.tag, c.marked), "%+v", c)
	}
}
