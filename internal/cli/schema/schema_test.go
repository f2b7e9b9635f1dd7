package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const (
	upgradeHeader = "apiVersion: refit/v1\nkind: Upgrade\ncluster: prod\n"
	fleetHeader   = "apiVersion: refit/v1\nkind: Fleet\nname: autumn\n"
	webhookHeader = "apiVersion: refit/v1\nkind: Webhook\n"
)

// judge has both opinions of one kind of file.
type judge struct {
	schema    *Schema
	validator *jsonschema.Schema
	decode    func([]byte) (any, error)
}

func judges(t *testing.T) (upgrade, webhook judge) {
	t.Helper()
	return judge{Upgrade(), compile(t, UpgradeOrFleet()), func(data []byte) (any, error) { return specfile.Decode(data) }},
		judge{Webhook(), compile(t, Webhook()), func(data []byte) (any, error) { return specfile.DecodeWebhook(data) }}
}

func fleetJudge(t *testing.T) judge {
	t.Helper()
	return judge{Fleet(), compile(t, UpgradeOrFleet()), func(data []byte) (any, error) { return specfile.DecodeFleet(data, nil) }}
}

func compile(t *testing.T, s *Schema) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", asJSON(t, s)))
	compiled, err := compiler.Compile("schema.json") // which checks it against draft 7
	require.NoError(t, err)
	return compiled
}

func asJSON(t *testing.T, value any) any {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	return parsed
}

func parseYAML(t *testing.T, text string) any {
	t.Helper()
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value), text)
	return asJSON(t, value)
}

// accepts also checks the file as refit writes it back, with its defaults.
func (j judge) accepts(t *testing.T, name, text string) {
	t.Helper()
	decoded, err := j.decode([]byte(text))
	if assert.NoError(t, err, name) {
		assert.NoError(t, j.validator.Validate(parseYAML(t, text)), name)
		if u, isUpgrade := decoded.(spec.Upgrade); isUpgrade { // only Encode writes a hop's expressions back
			written, err := specfile.Encode(u)
			require.NoError(t, err, name)
			decoded = json.RawMessage(written)
		}
		assert.NoError(t, j.validator.Validate(asJSON(t, decoded)), name)
	}
}

// properties are those of the mapping that s is, may be, or is a list of.
func (s *Schema) properties() map[string]*Schema {
	switch {
	case s.Items != nil:
		return s.Items.properties()
	case s.AnyOf != nil && s.Properties == nil:
		return s.AnyOf[0].properties()
	}
	return s.Properties
}

// everyField returns one property for each key of fields that is in use.
func everyField(roots ...*Schema) map[string]*Schema {
	all := map[string]*Schema{}
	for _, root := range roots {
		for _, p := range root.properties() {
			all[p.field] = p
			maps.Copy(all, everyField(p))
		}
	}
	return all
}

func TestEveryFieldIsDescribedAndNoOther(t *testing.T) {
	all := everyField(Upgrade(), Fleet(), Webhook())
	for key, p := range all {
		assert.NotEmpty(t, p.Description, "add %s to fields.go, and to the reference page", key)
	}
	for key := range fields {
		assert.NotNil(t, all[key], "spec has no %s; remove it from fields.go", key)
	}
}

func TestChoicesAreTheConstantsOfTheirType(t *testing.T) {
	constants := map[string][]string{}
	files, err := filepath.Glob("../../../spec/*.go")
	require.NoError(t, err)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		require.NoError(t, err)
		for n := range ast.Preorder(file) {
			if v, ok := n.(*ast.ValueSpec); ok && v.Type != nil && len(v.Values) == 1 {
				if literal, ok := v.Values[0].(*ast.BasicLit); ok {
					constants[fmt.Sprint(v.Type)] = append(constants[fmt.Sprint(v.Type)], strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
	seen, compared := map[reflect.Type]bool{}, 0
	var visit func(reflect.Type, string)
	visit = func(of reflect.Type, key string) {
		switch kind := of.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice:
			visit(of.Elem(), key)
		case kind == reflect.Struct && !seen[of]:
			seen[of] = true
			for f := range of.Fields() {
				name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
				visit(f.Type, of.Name()+"."+name)
			}
		case kind == reflect.String && of.PkgPath() != "":
			assert.ElementsMatch(t, constants[of.Name()], fields[key].choices, key)
			compared += len(fields[key].choices)
		}
	}
	visit(reflect.TypeFor[spec.Upgrade](), "")
	require.NotZero(t, compared)
}

// These have every section, and in each only what is required.
const (
	bareUpgrade = upgradeHeader + `version: v1.34
windows: [{start: "1:00", end: "2:00"}]
validate:
  checks:
    - {name: a, exec: [x]}
steps:
  - terraform: {dir: a}
  - nodes: {upgrade: {ssh: {script: x}}, hooks: [{at: afterDrain, run: {job: {image: a}}, undo: {exec: [x]}}]}
  - nodes: {upgrade: {exec: [x]}, expect: [replaced], surge: {add: {exec: [x]}}}
  - nodes: {upgrade: {managed: {start: {exec: [x]}}, timeout: 1h}}
  - nodes: {upgrade: {systemUpgrade: {image: a}}}
  - helm: {releases: [{name: a, namespace: a, chart: ./a}]}
  - snapshot: {ssh: {script: x}}
  - approval: {}
  - run: {exec: [x], undo: {exec: [x]}}
`
	bareFleet = fleetHeader + `upgrade: {steps: [{approval: {}}]}
waves: [{name: a, clusters: [a, {name: b}]}]
`
	bareWebhook = webhookHeader + `routes:
  - {name: a, provider: gitlab, secretEnv: A, upgrade: u, events: [{type: pipeline, repository: a/b, branch: main, acceptTests: true}]}
  - {name: b, provider: github, secretEnv: B, upgrade: u, events: [{type: workflow_run, repository: a/b, tag: v, workflow: w, acceptBranchOrTag: true}]}
`
)

func TestDefaultsAreTheDecoders(t *testing.T) {
	derived := []string{"Step.name", "Step.onFailure", "Check.when", "Step.validate Validate.timeout", "Step.validate Validate.stableFor", "Managed.start Action.timeout"}
	checked := map[string]bool{}
	var compare func(s *Schema, written, decoded any)
	compare = func(s *Schema, written, decoded any) {
		if items, ok := decoded.([]any); ok && s.Items != nil && written != nil {
			for i, item := range items {
				compare(s.Items, written.([]any)[i], item)
			}
		}
		got, isMap := decoded.(map[string]any)
		given, _ := written.(map[string]any)
		for name, p := range s.Properties {
			_, isSet := given[name]
			switch {
			case !isMap:
			case p.field == "Fleet.upgrade": // it gets its defaults for each cluster
			case isSet || p.Properties != nil:
				compare(p, given[name], got[name])
			case slices.Contains(derived, p.field) || slices.Contains(derived, s.field+" "+p.field):
				assert.Nil(t, p.Default, p.field)
			case got[name] == nil && string(p.Default) == "false":
				checked[p.field] = true
			case got[name] != nil || p.Default != nil:
				checked[p.field] = true
				assert.Equal(t, fmt.Sprint(got[name]), strings.Trim(string(p.Default), `"`), "the default of %s in %s", p.field, s.field)
			}
		}
	}
	upgrade, webhook := judges(t)
	for text, j := range map[string]judge{bareUpgrade: upgrade, bareFleet: fleetJudge(t), bareWebhook: webhook} {
		j.accepts(t, "the bare file", text)
		decoded, _ := j.decode([]byte(text))
		compare(j.schema, parseYAML(t, text), asJSON(t, decoded))
	}
	for key, f := range fields {
		assert.True(t, f.byDefault == "" || checked[key], "the bare files don't reach the default of %s", key)
	}
}

func TestBoundsAreTheDecoders(t *testing.T) {
	upgrade, webhook := judges(t)
	nodes := func(field string) string { return "steps: [{nodes: {upgrade: {exec: [x]}, " + field + "}}]" }
	const steps = "\nsteps: [{approval: {}}]"
	// In each file, ITEMS stands for a list of the item, with its index for #.
	lists := map[string][2]string{
		"Upgrade.steps":      {"steps: ITEMS", "{approval: {}}"},
		"EachMinor.steps":    {"version: v1.34\nsteps: [{eachMinor: {steps: ITEMS}}]", "{approval: {}}"},
		"Upgrade.windows":    {"windows: ITEMS" + steps, `{start: "1:00", end: "2:00"}`},
		"Upgrade.waive":      {"waive: ITEMS" + steps, "node-not-ready node n#"},
		"Validate.checks":    {"validate: {checks: ITEMS}" + steps, "{name: c#, exec: [x]}"},
		"Check.when":         {"validate: {checks: [{name: c, exec: [x], when: ITEMS}]}" + steps, "end"},
		"Nodes.hooks":        {nodes("hooks: ITEMS"), "{at: afterDrain, run: {exec: [x]}}"},
		"Drain.ignore":       {nodes("drain: {ignore: ITEMS}"), "a=#"},
		"Drain.waitFor":      {nodes("drain: {waitFor: ITEMS}"), "a=#"},
		"Drain.evict":        {nodes("drain: {evict: ITEMS}"), "a=#"},
		"Helm.releases":      {"steps: [{helm: {releases: ITEMS}}]", "{name: r#, namespace: a, chart: ./a}"},
		"Retry.attempts":     {"steps: [{terraform: {dir: a, retry: {attempts: COUNT}}}]"},
		"Fleet.waves":        {"waves: ITEMS", "{name: w#, clusters: [c#]}"},
		"Wave.clusters":      {"waves: [{name: a, clusters: ITEMS}]", "c#"},
		"Wave.maxConcurrent": {"waves: [{name: a, clusters: [a], maxConcurrent: COUNT}]"},
		"Webhook.routes":     {"routes: ITEMS", "{name: r#, provider: bearer, secretEnv: A, upgrade: u}"},
		"Route.events":       {"routes: [{name: r, provider: github, secretEnv: A, upgrade: u, events: ITEMS}]", "{type: push, repository: a/b, tag: t#}"},
	}
	for key, f := range fields {
		if f.most == 0 {
			continue
		}
		require.Contains(t, lists, key)
		j, header := upgrade, upgradeHeader
		if strings.HasPrefix(lists[key][0], "routes") {
			j, header = webhook, webhookHeader
		}
		if strings.HasPrefix(lists[key][0], "waves") {
			j, header = fleetJudge(t), fleetHeader+"upgrade: {steps: [{approval: {}}]}\n"
		}
		file := func(count int) string {
			items := make([]string, count)
			for i := range items {
				items[i] = strings.ReplaceAll(lists[key][1], "#", fmt.Sprint(i))
			}
			return header + strings.NewReplacer("ITEMS", "["+strings.Join(items, ", ")+"]", "COUNT", fmt.Sprint(count)).Replace(lists[key][0])
		}
		j.accepts(t, key, file(f.most))
		j.rejects(t, file(f.most+1))
	}
}

func (j judge) rejects(t *testing.T, text string) {
	t.Helper()
	_, err := j.decode([]byte(text))
	assert.Error(t, err, "the decoder accepts:\n%.500s", text)
	assert.Error(t, j.validator.Validate(parseYAML(t, text)), "the schema accepts:\n%.500s", text)
}

func TestEveryWayToWriteAValueIsValid(t *testing.T) {
	upgrade, _ := judges(t)
	upgrade.accepts(t, "the file", upgradeHeader+`version: 1.30
revision: {terraformOutput: image}
params: {n: 2, yes: true, mode: ask, wait: 5m}
onFailure: ${{ params.mode }}
source:
windows: [{days: [mon, Tuesday], start: "9:00", end: "24:00", timeZone: }]
steps:
  - terraform: {dir: a, backendConfig: {key: 1}, vars: {a: [1, {b: null}]}, retry: {attempts: "${{ params.n }}"}}
  - terraform: {dir: a, backendConfig: [key=1], approval: yes, onDestroy: }
  - approval:
  - nodes: &roll {maxUnavailable: 25%, expect: reboot, drain: {ignore: a=b, waitFor: [a=c], timeout: 1h30m}, upgrade: {exec: [x, 1, true]}}
  - nodes: {<<: *roll, maxUnavailable: 3, expect: [version, reboot], canary: "${{ params.yes }}", interval: "${{ params.wait }}"}
`)
}

func TestTypicalMistakesAreInvalid(t *testing.T) {
	upgrade, webhook := judges(t)
	for _, change := range [][2]string{
		{"cluster: prod\n", ""}, {"cluster", "Cluster"}, {"refit/v1", "v1"}, {"kind: Upgrade", "kind: upgrade"},
		{"v1.34", "latest"}, {"version: v1.34", "version: v1.34\nrevision: {output: a}"}, {`"1:00"`, "10pm"}, {"{start:", "{days: [Mon-Fri], start:"},
		{"{name: a, exec: [x]}", "{name: a}"}, {"{name: a, exec", "{name: a, when: [after], exec"},
		{"- approval: {}", "- name: a"}, {"- approval: {}", "- {approval: {}, run: {exec: [x]}}"}, {"- approval: {}", "- {name: A_b, approval: {}}"},
		{"- approval: {}", "- nodes:"}, {"approval: {}", "approval: {timeout: 90}"}, {"approval: {}", `approval: {timeout: "90"}`}, {"approval: {}", "approval: {timeout: 1d}"},
		{"{dir: a}", "{}"}, {"{dir: a}", "{dir: a, onDestroy: allow}"}, {"{dir: a}", "{dir: a, approval: maybe}"}, {"{dir: a}", "{dir: a, varFiles: a.tfvars}"},
		{"run: {exec: [x]", "run: {exec: ./x.sh"}, {"run: {exec: [x]", "run: {exec: []"}, {"{add: {exec: [x]}}", "{add: {ssh: {script: x}}}"},
		{"{script: x}", "{script: x, preset: reboot}"}, {"{script: x}}", "{script: x}, exec: [x]}"}, {"afterDrain", "afterdrain"},
		{"[replaced]", "replace"}, {"{add:", "{max: 0, add:"}, {"{add:", "{max: 101%, add:"}, {"hooks:", "drain: {ignore: {app: a}}, hooks:"},
		{"namespace: a, ", ""}, {"chart: ./a", "chart: ./a, values: [a]"},
	} {
		require.Contains(t, bareUpgrade, change[0])
		upgrade.rejects(t, strings.Replace(bareUpgrade, change[0], change[1], 1))
	}
	fleet := fleetJudge(t)
	for _, change := range [][2]string{
		{"name: autumn\n", ""}, {"autumn", "Autumn"}, {"upgrade: {", "upgrade: {cluster: a, "}, {"{approval: {}}", "{approvals: {}}"},
		{"[a, {name: b}]", "[]"}, {"[a, {name: b}]", "a"}, {"{name: b}", "{nam: b}"}, {"{name: b}", "{name: b, params: [a]}"},
		{"{name: a, ", "{"}, {"{name: a, ", "{name: a, soak: 1d, "}, {"{name: a, ", "{name: a, maxConcurrent: 0, "},
	} {
		require.Contains(t, bareFleet, change[0])
		fleet.rejects(t, strings.Replace(bareFleet, change[0], change[1], 1))
	}
	for _, change := range [][2]string{
		{"gitlab", "gitea"}, {"secretEnv: A, ", ""}, {"secretEnv", "secret"}, {"secretEnv: A", "secretEnv: A, secretFile: a"},
		{"pipeline", "merge"}, {"branch: main", "branch: main, tag: v1"}, {"kind: Webhook", "kind: Upgrade"},
	} {
		webhook.rejects(t, strings.Replace(bareWebhook, change[0], change[1], 1))
	}
}
