package view

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	// maxNamedNodes keeps a row readable. JSON has all.
	maxNamedNodes = 10
	notRecorded   = "not recorded, since an older refit started this run"
	notSeen       = "not seen"
)

// versionRow is one thing before and after a run.
type versionRow struct{ what, before, after string }

func (r versionRow) String() string {
	if r.before == r.after {
		return r.what + ": stays at " + r.before
	}
	return r.what + ": " + r.before + " → " + r.after
}

// showsVersions is false for a run that ended before it had seen any.
func showsVersions(r spec.Report) bool { return r.From != "" }

func versionLines(v *spec.Versions) []string {
	if v == nil {
		return []string{notRecorded}
	}
	return each(versionRows(*v), versionRow.String)
}

func versionsMarkdown(v *spec.Versions) []string {
	if v == nil {
		return []string{item("", notRecorded)}
	}
	return append(tableHead("What", "Before", "After"), each(versionRows(*v), func(r versionRow) string {
		return tableRow(cell(r.what), cell(r.before), cell(r.after))
	})...)
}

func versionRows(v spec.Versions) []versionRow {
	rows := []versionRow{{"control plane", v.ControlPlane.From, cmp.Or(v.ControlPlane.To, notSeen)}}
	return append(append(rows, each(v.Nodes, nodesRow)...), each(v.Releases, releaseRow)...)
}

func nodesRow(n spec.NodeChange) versionRow {
	row := versionRow{"node " + text.List(n.Names, 1), cmp.Or(n.From, "not in the cluster"), cmp.Or(n.To, notSeen)}
	if len(n.Names) > 1 {
		row.what = text.Count(len(n.Names), "node") + " (" + text.List(n.Names, maxNamedNodes) + ")"
	}
	switch {
	case n.Unfinished:
		row.after += ", unfinished"
	case n.Replaced && n.To == "":
		row.after = "removed"
	case n.Replaced:
		row.after += ", on a new machine"
	}
	return row
}

func releaseRow(r spec.ReleaseChange) versionRow {
	row := versionRow{"release " + r.ID(), cmp.Or(revision(r.From), "not installed"), cmp.Or(revision(r.To), notSeen)}
	if r.Unfinished {
		row.after += ", unfinished"
	}
	return row
}

func revision(r spec.ReleaseRevision) string {
	chart := strings.TrimSpace(r.Chart + " " + r.Version)
	switch {
	case r.Revision == 0:
		return chart
	case chart == "":
		return "revision " + strconv.Itoa(r.Revision)
	}
	return "revision " + strconv.Itoa(r.Revision) + " (" + chart + ")"
}
