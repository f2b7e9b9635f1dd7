package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec"
)

const severalMinors = header + `version: v1.34.3+k3s1
params: {dollar: "$"}
onFailure: ask
steps:
  - run: {exec: [backup, "${{ version }}"]}
  - validate: {timeout: 1h}
    eachMinor:
      via: [1.32.9]
      steps:
        - terraform:
            dir: infra
            vars: {v: "${{ version.minor }}", kept: "$${{ version }}", nested: ["${{ version.bare }}"]}
            expect: {controlPlaneVersion: "${{ version }}"}
        - soak: {for: 30m}
  - nodes: {upgrade: {ssh: {script: "echo ${{ version }}"}, env: {TO: "${{ version }}"}}}
  - {version: "1.34", run: {exec: [own, "${{ version }}"]}}
`

func TestEachHopHasItsOwnVersion(t *testing.T) {
	u := mustDecode(t, severalMinors)
	encoded, err := Encode(u)
	require.NoError(t, err)
	again, err := DecodeInput(encoded)
	require.NoError(t, err)
	require.Equal(t, u, again, "a run's input must give the same upgrade")

	var names []string
	steps := again.WithWrittenHops().Steps
	for _, step := range steps {
		names = append(names, step.Name+"@"+step.Version)
	}
	require.Equal(t, []string{"run@", "terraform-1-32@v1.32.9", "soak-1-32@v1.32.9", "terraform-1-34@v1.34.3+k3s1", "soak-1-34@v1.34.3+k3s1", "nodes@", "run-2@v1.34"}, names)
	first := steps[1]
	require.JSONEq(t, `"1.32"`, string(first.Terraform.Vars["v"]))
	require.JSONEq(t, `["1.32.9"]`, string(first.Terraform.Vars["nested"]))
	require.JSONEq(t, `"${{ version }}"`, string(first.Terraform.Vars["kept"]))
	require.Equal(t, "v1.32.9", first.Terraform.Expect.ControlPlaneVersion)
	require.Equal(t, "1h ask", first.Validate.Timeout.String()+" "+string(first.OnFailure))
	require.Equal(t, []string{"backup", "v1.34.3+k3s1"}, steps[0].Run.Exec)
	require.Equal(t, "v1.34.3+k3s1", steps[5].Nodes.Upgrade.Env["TO"])
	require.Equal(t, spec.Script("echo ${{ version }}"), steps[5].Nodes.Upgrade.SSH.Script)
	require.Equal(t, []string{"own", "v1.34"}, steps[6].Run.Exec)
}

func TestMistakesInEachMinor(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"via: [1.32.9]", "via: [1.33.5, 1.32.9]", "line 11: steps[1].eachMinor.via[1]: 1.32.9 follows 1.33.5; list one version for each minor, in rising order"},
		{"via: [1.32.9]", "via: [1.32.1, 1.32.9]", "1.32.9 follows 1.32.1"},
		{"via: [1.32.9]", "via: [1.35.0]", "via[0]: 1.35.0 is past the version v1.34.3+k3s1; remove it, or raise that version"},
		{"via: [1.32.9]", "via: [1.34.1]", "1.34.1 is in the minor of the version"},
		{"via: [1.32.9]", "via: [latest]", `"latest" is not a Kubernetes version`},
		{"{for: 30m}", "{}", "steps[1].eachMinor.steps[1].soak.for: missing"},
		{"{for: 30m}", `{for: "${{ version }}"}`, `"${{ version }}" is not a duration`},
		{"- soak: {for: 30m}", "- {soak: {for: 30m}, version: 1.33}", "steps[1].version: is set by each hop"},
		{"- soak: {for: 30m}", "- eachMinor: {steps: [{approval: {}}]}", "is inside another"},
		{"- soak: {for: 30m}", "- {name: run, approval: {}}\n        - {name: run, approval: {}}", "is also the name of steps[1].eachMinor.steps[1]"},
		{"- soak: {for: 30m}", "- {name: " + strings.Repeat("a", 58) + ", approval: {}}", "leaves no room for a hop's number"},
		{"- soak: {for: 30m}", "- nodes: {selector: '!!', upgrade: {exec: [a]}}", "steps[1].eachMinor.steps[1].nodes.selector"},
		{"- soak: {for: 30m}", "- {approval: {}, validate: {checks: [{name: a}]}}", "steps[1].eachMinor.steps[1].validate.checks[0]: checks nothing"},
		{`{version: "1.34", run`, "{name: soak-1-33, run", `"soak-1-33" is what step soak is called in a hop`},
		{`{version: "1.34", run: {exec: [own, "${{ version }}"]}}`, "eachMinor: {steps: [{approval: {}}]}", "steps[3].eachMinor: is the second"},
		{"validate: {timeout: 1h}", "validate: {checks: [{name: a, exec: [a]}]}", "can't stand beside eachMinor"},
		{"dir: infra", `dir: "a\uFDD1"`, "can't hold the characters U+FDD0 to U+FDD2"},
		{"dir: infra", `dir: "${{ params.dollar }}${{ version }}"`, "a param that ends in $"},
		{`kept: "$${{ version }}"`, "password: hunter2-Zq81x", "name that in varFiles"},
	} {
		require.Contains(t, severalMinors, c.from)
		_, err := Decode([]byte(strings.Replace(severalMinors, c.from, c.to, 1)))
		require.ErrorContains(t, err, c.want)
	}
	for file, want := range map[string]string{
		"steps: [{eachMinor: {steps: [{approval: {}}]}}]":                    "needs a version to go to",
		"version: 1.34\nsteps: [{eachMinor: {}}]":                            "steps[0].eachMinor.steps: missing",
		"version: 1.34\nsteps: [{eachMinor: {steps: [{soak: {for: 30m}}]}}]": "has no step that could upgrade the control plane",
	} {
		_, err := Decode([]byte(header + file))
		require.ErrorContains(t, err, want)
	}
}
