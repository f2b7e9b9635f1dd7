package view

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// releaseDiff is the changed fields of one release. Each line starts with @@, -, + or a space, as in a patch.
type releaseDiff struct {
	title string
	lines []string
}

// releaseDiffs is empty for a plan that was made without fields.
func releaseDiffs(p spec.Plan) (diffs []releaseDiff) {
	for _, step := range p.Steps {
		for _, r := range step.Releases {
			if lines := diffLines(r); len(lines) > 0 {
				diffs = append(diffs, releaseDiff{fmt.Sprintf("Diff of %s/%s, in step %s", r.Namespace, r.Name, step.Name), lines})
			}
		}
	}
	return diffs
}

// diffLines has the changed objects before the added ones, which are long, so that a cut takes those first.
func diffLines(r spec.PlannedRelease) (lines []string) {
	if r.Objects == nil {
		return nil
	}
	section := func(title string, fields []spec.FieldChange, more int) {
		if len(fields) > 0 {
			lines = append(append(lines, "@@ "+text.OneLine(title)+" @@"), slices.Concat(each(fields, fieldLines)...)...)
		}
		if more > 0 {
			lines = append(lines, "  … and "+text.Count(more, "more field"))
		}
	}
	labelled, others := byVersionLabels(r.Objects.Details)
	added, changed := split(others, func(d spec.ObjectDetail) bool { return d.Added })
	crds, changed := split(changed, func(d spec.ObjectDetail) bool { return isCRD(d.ObjectName) })
	for _, d := range changed {
		section(objectLine(d), d.Fields, d.MoreFields)
	}
	labelledHooks, hooks := split(r.Hooks, func(h spec.PlannedHook) bool { return h.VersionLabelsOnly })
	labelled = append(labelled, each(labelledHooks, func(h spec.PlannedHook) spec.ObjectDetail { return h.ObjectDetail })...)
	section("change only version labels in "+text.List(titles(labelled), maxNames), distinctFields(labelled), 0)
	for _, h := range hooks {
		section(hookLine(h), h.Fields, h.MoreFields)
	}
	for _, d := range slices.Concat(added, crds) {
		section(objectLine(d), d.Fields, d.MoreFields)
	}
	return lines
}

func distinctFields(all []spec.ObjectDetail) (fields []spec.FieldChange) {
	for _, d := range all {
		for _, f := range d.Fields {
			if !slices.ContainsFunc(fields, func(seen spec.FieldChange) bool { return seen.Path == f.Path && seen.Old == f.Old && seen.New == f.New }) {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

func fieldLines(f spec.FieldChange) (lines []string) {
	if f.Random {
		return []string{"  " + f.Path + ": (random: the chart makes it anew at each render)"}
	}
	if len(f.Lines) > 0 {
		return append([]string{"  " + f.Path + ":"}, each(f.Lines, func(s string) string { return s[:1] + "   " + s[1:] })...)
	}
	if f.Old != "" {
		lines = append(lines, "- "+f.Path+": "+f.Old)
	}
	if f.New != "" {
		lines = append(lines, "+ "+f.Path+": "+f.New)
	}
	return lines
}
