package schema

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

var (
	repo      = os.DirFS("../../..")
	fenced    = regexp.MustCompile("(?ms)^( *)```([^\n]*)\n(.*?)^ *```")
	ownHeader = regexp.MustCompile(`(?m)^\W*apiVersion"?: *"?refit/`)
	isWebhook = regexp.MustCompile(`kind"?: *"?Webhook`)
	isFleet   = regexp.MustCompile(`kind"?: *"?Fleet`)
	code      = regexp.MustCompile("`([^`]+)`")
)

// Every block of YAML in the docs is a whole file of refit's, or a part of one. One that is
// neither, such as a CI job, must say so: its fence is ```yaml other.
func TestEveryFileAndFragmentShownIsValid(t *testing.T) {
	upgrade, webhook := judges(t)
	fleet := fleetJudge(t)
	counts := map[string]int{}
	whole := func(name, text string) {
		switch {
		case isWebhook.MatchString(text):
			counts["webhook"]++
			webhook.accepts(t, name, text)
		case isFleet.MatchString(text):
			counts["fleet"]++
			fleet.accepts(t, name, text)
		default:
			counts["upgrade"]++
			upgrade.accepts(t, name, text)
		}
	}
	require.NoError(t, fs.WalkDir(repo, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if e.IsDir() && name != "." && strings.HasPrefix(e.Name(), ".") {
			return fs.SkipDir
		}
		isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
		if !isYAML && path.Ext(name) != ".md" {
			return nil
		}
		data, err := fs.ReadFile(repo, name)
		if isYAML {
			isExample := strings.HasPrefix(name, "examples/")
			if isExample && (ownHeader.Match(data) || strings.HasPrefix(e.Name(), "upgrade") || strings.HasPrefix(e.Name(), "webhook")) {
				counts["example"]++
				whole(name, string(data))
			}
			return err
		}
		for _, block := range fenced.FindAllStringSubmatch(string(data), -1) {
			switch language, text := block[2], strings.ReplaceAll("\n"+block[3], "\n"+block[1], "\n"); {
			case ownHeader.MatchString(text):
				whole(name+":"+text, text)
			case language == "yaml" || language == "yml":
				counts["fragment"]++
				whole(name+":"+text, complete(t, text))
			}
		}
		return err
	}))
	assert.Len(t, counts, 5, "a kind of sample was not found: %v", counts)
}

// complete sets a fragment into a whole file, at the outermost place that has all of its fields.
func complete(t *testing.T, fragment string) string {
	t.Helper()
	part := parseYAML(t, fragment)
	if _, isList := part.([]any); isList {
		part = map[string]any{"steps": part}
	}
	given, _ := part.(map[string]any)
	if given["waves"] != nil {
		file := parseYAML(t, bareFleet).(map[string]any)
		maps.Copy(file, given)
		data, err := yaml.Marshal(file)
		require.NoError(t, err)
		return string(data)
	}
	for _, host := range []struct{ file, path string }{
		{"steps: [{nodes: {upgrade: {exec: [x]}}}]", ""},
		{"steps: [{}]", "steps"},
		{"steps: [{nodes: {upgrade: {exec: [x]}}}]", "steps.nodes"},
		{"steps: [{terraform: {dir: a}}]", "steps.terraform"},
		{"steps: [{helm: {releases: [{name: a, namespace: a, chart: a}]}}]", "steps.helm.releases"},
	} {
		file := parseYAML(t, upgradeHeader+host.file).(map[string]any)
		place, fits := file, true
		for name := range strings.FieldsFuncSeq(host.path, func(r rune) bool { return r == '.' }) {
			next := place[name]
			if items, ok := next.([]any); ok {
				next = items[0]
			}
			place = next.(map[string]any)
		}
		for name, value := range given {
			place[name], fits = value, fits && Upgrade().at(host.path+"."+name) != nil
		}
		if fits && len(given) > 0 {
			data, err := yaml.Marshal(file)
			require.NoError(t, err)
			return string(data)
		}
	}
	t.Errorf("this is no part of an upgrade file. If it isn't meant to be, fence it as ```yaml other:%s", fragment)
	return bareUpgrade
}

// at returns the property at a dotted path, or nil.
func (s *Schema) at(path string) *Schema {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if s = s.properties()[name]; s == nil {
			break
		}
	}
	return s
}

func TestTheReferenceHasEveryFieldWithItsDefault(t *testing.T) {
	// Each heading's tables name fields from this path on.
	for _, page := range []struct {
		name     string
		root     *Schema
		sections map[string]string
	}{
		{"docs/upgrade-file.md", Upgrade(), map[string]string{
			"Top level": "", "Source": "source", "Steps": "steps", "terraform": "steps.terraform", "nodes": "steps.nodes", "helm": "steps.helm",
			"A release": "steps.helm.releases", "approval": "steps.approval", "run": "steps.run", "Checks": "validate.checks", "Windows": "windows",
			"snapshot":  "steps.snapshot",
			"eachMinor": "steps.eachMinor", "soak": "steps.soak",
		}},
		{"docs/fleet-file.md", Fleet(), map[string]string{"Top level": "", "A wave": "waves", "A cluster": "waves.clusters"}},
		{"docs/webhook.md", Webhook(), map[string]string{"Configuration": "", "Routes": "routes", "Events": "routes.events"}},
	} {
		data, err := fs.ReadFile(repo, page.name)
		require.NoError(t, err)
		missing, heading, inTable := everyField(page.root), "", false
		if upgrade := page.root.at("upgrade"); upgrade != nil { // its fields have their own page
			for key := range everyField(upgrade) {
				delete(missing, key)
			}
		}
		for line := range strings.Lines(string(data)) {
			cells := strings.Split(line, "|")
			switch {
			case strings.HasPrefix(line, "##"):
				heading = strings.Trim(line, "# \n")
			case !inTable || !strings.HasPrefix(line, "|"):
				inTable = strings.HasPrefix(line, "| Field | Default |")
			case !strings.HasPrefix(line, "|-"):
				require.Contains(t, page.sections, heading)
				names := code.FindAllStringSubmatch(cells[1], -1)
				for i, name := range names {
					path := page.sections[heading] + "." + name[1]
					p := page.root.at(path)
					if !assert.NotNil(t, p, "%s has %s, which is no field", page.name, path) {
						continue
					}
					cell := strings.TrimSpace(cells[2])
					if each := strings.Split(cell, ", "); len(names) > 1 && len(each) == len(names) {
						cell = each[i]
					}
					checkDefault(t, path, cell, p)
					for ; path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
						delete(missing, page.root.at(path).field)
					}
				}
			}
		}
		for key := range missing {
			t.Errorf("%s has no row for %s", page.name, key)
		}
	}
}

// checkDefault takes a cell that is nothing but code for a value, and any other for words.
func checkDefault(t *testing.T, path, cell string, p *Schema) {
	t.Helper()
	stated := ""
	if code.FindString(cell) == cell {
		stated = strings.Trim(cell, "`")
	}
	assert.Equal(t, strings.Trim(string(p.Default), `"`), stated, "the default of %s", path)
	assert.Equal(t, fields[p.field].required, cell == "required", "whether %s is required", path)
}
