package workflows

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/spec"
)

func TestEveryKindOfStepHasARow(t *testing.T) {
	require.ElementsMatch(t, spec.StepKinds(), append(slices.Collect(maps.Keys(stepKinds)), "eachMinor"), "spec.Step and stepKinds differ")
	for name, kind := range stepKinds {
		isChild := kind.workflow != "" && kind.work != nil
		require.NotEqual(t, isChild, kind.inRun != nil, "%s needs either a workflow and its work, or inRun", name)
	}
}

func TestWhatAnUnfinishedStepAccountsFor(t *testing.T) {
	const partWay = "it was stopped part-way, and what it had changed by then stays"
	command, nodes, releases := spec.Step{Run: &spec.Run{}}, spec.Step{Nodes: &spec.Nodes{}}, spec.Step{Helm: &spec.Helm{}}
	for name, c := range map[string]struct {
		step    spec.Step
		result  contract.Result
		report  settle.Report
		changes string
		changed bool
	}{
		"a command that never began": {step: command},
		"a command that began":       {step: command, result: contract.Result{Changed: true}, changes: partWay, changed: true},
		"a change that is listed":    {step: command, result: contract.Result{Changed: true, Changes: []string{"x ran"}}, changes: "x ran", changed: true},
		"something still held":       {step: nodes, report: settle.Report{Held: []string{"node a"}}, changes: partWay, changed: true},
		"a node that was put back": {
			step: nodes, result: contract.Result{Changed: true, Undone: []string{"uncordoned"}},
			changes: "no node was finished, but evictions, hooks and commands up to then are not undone", changed: true,
		},
		"a whole rollback": {step: releases, report: settle.Report{Undone: []string{"rolled back"}}, changed: true},
		"a rollback with notes": {
			step: releases, report: settle.Report{Notes: []string{"a claim stays"}},
			changes: "its rollback did not undo everything: see the notes", changed: true,
		},
	} {
		s := step{StepInput: contract.StepInput{Spec: c.step}, result: c.result}
		s.accountFor(c.report)
		require.Equal(t, []any{c.changes, c.changed}, []any{strings.Join(s.result.Changes, "\n"), s.result.Changed}, name)
	}
}
