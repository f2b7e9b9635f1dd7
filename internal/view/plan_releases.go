package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// How much of a release is shown. Deletions, CRDs, restarts and hooks' pods have no cap.
const (
	maxObjects    = 15
	maxHighlights = 20
	maxNames      = 8
)

// releaseLines is what a reviewer needs to know of one release.
func releaseLines(r spec.PlannedRelease) []string {
	from := chartVersion(r.From)
	if r.Objects != nil && r.From == (spec.ChartVersion{}) {
		from = "not deployed"
	}
	head := fmt.Sprintf("%s/%s: %s → %s", r.Namespace, r.Name, from, chartVersion(r.To))
	if r.Revision > 0 {
		head += fmt.Sprint(", as in revision ", r.Revision)
	}
	if r.Objects == nil {
		return []string{head, "  its objects were not compared"}
	}
	labelled, others := byVersionLabels(r.Objects.Details)
	lines := slices.Concat(each(crdsFirst(r.Objects.Removed), removalLine), objectLines(others), versionLabelLines(labelled))
	if len(lines) == 0 {
		lines = []string{"no object changes"}
	}
	return append([]string{head}, each(append(lines, hookLines(r.Hooks)...), text.Indent)...)
}

func objectTitle(o spec.ObjectName) string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

func removalLine(o spec.ObjectName) string { return "remove " + objectTitle(o) }

func isCRD(o spec.ObjectName) bool { return o.Kind == "CustomResourceDefinition" }

// crdsFirst starts with what takes other objects with it.
func crdsFirst(objects []spec.ObjectName) []spec.ObjectName {
	return slices.Concat(split(objects, isCRD))
}

// split keeps the order.
func split[T any](all []T, match func(T) bool) (matching, others []T) {
	for _, one := range all {
		if match(one) {
			matching = append(matching, one)
		} else {
			others = append(others, one)
		}
	}
	return matching, others
}

func byVersionLabels(all []spec.ObjectDetail) (labelled, others []spec.ObjectDetail) {
	return split(all, func(d spec.ObjectDetail) bool { return d.VersionLabelsOnly })
}

// objectLines puts first what touches pods, and what a rollback may not undo.
func objectLines(all []spec.ObjectDetail) (lines []string) {
	notable, others := split(all, func(d spec.ObjectDetail) bool { return isCRD(d.ObjectName) || d.Restarts || len(d.Highlights) > 0 })
	for _, d := range notable {
		lines = append(lines, objectLine(d))
		highlights := each(d.Highlights, func(f spec.FieldChange) string { return highlightLine(f, d.Added) })
		lines = append(lines, each(text.Cap(highlights, maxHighlights), func(s string) string { return "         " + s })...)
	}
	return append(lines, text.Cap(each(others, objectLine), maxObjects)...)
}

func objectLine(d spec.ObjectDetail) string {
	switch title := objectTitle(d.ObjectName); {
	case d.Added:
		return "add    " + title
	case d.Drifted:
		return "change " + title + " (edited in the cluster, and is put back)"
	case d.Restarts:
		return "change " + title + " (restarts its pods)"
	default:
		return "change " + title
	}
}

// wayToPod is the part of a path that says nothing to a reviewer.
var wayToPod = regexp.MustCompile(`^spec\.(jobTemplate\.spec\.)?(template\.spec\.)?`)

func highlightLine(f spec.FieldChange, added bool) string {
	name := wayToPod.ReplaceAllString(f.Path, "")
	switch {
	case f.Random || len(f.Lines) > 0:
		return name + " changes"
	case added:
		return name + ": " + f.New
	}
	return name + ": " + cmp.Or(f.Old, "not set") + " → " + cmp.Or(f.New, "not set")
}

func versionLabelLines(labelled []spec.ObjectDetail) []string {
	if len(labelled) == 0 {
		return nil
	}
	folded := "change only version labels in " + text.Count(len(labelled), "object")
	restarted, _ := split(labelled, func(d spec.ObjectDetail) bool { return d.Restarts })
	if len(restarted) > 0 {
		folded += ", which restarts the pods of " + strings.Join(titles(restarted), ", ")
	}
	return []string{folded}
}

func titles(all []spec.ObjectDetail) []string {
	return each(all, func(d spec.ObjectDetail) string { return objectTitle(d.ObjectName) })
}

// hookLines has a line for each hook that runs a pod, and one for the accounts and roles that come with those.
func hookLines(hooks []spec.PlannedHook) []string {
	pods, others := split(hooks, func(h spec.PlannedHook) bool { return len(h.Images) > 0 })
	lines := each(pods, func(h spec.PlannedHook) string {
		return hookLine(h) + ": " + strings.Join(h.Images, ", ")
	})
	if len(others) > 2 {
		names := each(others, func(h spec.PlannedHook) string { return objectTitle(h.ObjectName) })
		return append(lines, fmt.Sprintf("hook   %d that run no pod: %s", len(others), text.List(names, maxNames)))
	}
	return append(lines, each(others, hookLine)...)
}

func hookLine(h spec.PlannedHook) string {
	return fmt.Sprintf("hook   %s (%s)", objectTitle(h.ObjectName), strings.Join(h.Events, ", "))
}
