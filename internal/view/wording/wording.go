// Package wording words a run's work for people. It is apart from view so that a
// client needs none of the Kubernetes libraries.
package wording

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const maxNamedNodes = 200

// NoAccount stands among the changes of a step whose workflow was terminated.
const NoAccount = "it was stopped before it could say what it had changed"

// CRDsOf starts the change of a step that has applied a release's CRDs.
const CRDsOf = "CRDs of release "

// Changes is all that a step has changed, with the nodes that it has upgraded first.
func Changes(upgraded []string, downgrade bool, others []string) []string {
	if len(upgraded) == 0 {
		return others
	}
	done := " upgraded: "
	if downgrade {
		done = " taken back: "
	}
	return append([]string{text.Count(len(upgraded), "node") + done + text.List(upgraded, maxNamedNodes)}, others...)
}

// NodeHalfDone is the change of a turn that failed between its command and its release.
func NodeHalfDone(node string) string {
	return "node " + node + ": its command ran, but the node did not finish"
}

// NodeFailedChecks is the change of a turn that failed at its last wait.
func NodeFailedChecks(node string) string {
	return "node " + node + " was upgraded, but its checks did not pass"
}

// NodeUnconfirmed is the change of a turn that ended in any other way after its node's upgrade.
func NodeUnconfirmed(node string) string {
	return "node " + node + " was upgraded, but its workloads were not seen to be back"
}

// NodeSpareStays is the change of a turn that failed after its surge.
func NodeSpareStays(node string) string {
	return "node " + node + ": what surge.add has added for it stays. That node is used in its next turn"
}

// WithNodeFinished takes out of a step's changes what the node's failed turns have put there.
func WithNodeFinished(changes []string, node string) []string {
	outdated := []string{NodeHalfDone(node), NodeFailedChecks(node), NodeUnconfirmed(node), NodeSpareStays(node)}
	return slices.DeleteFunc(changes, func(change string) bool { return slices.Contains(outdated, change) })
}

// Findings has a line for each: its object, cause and remedy.
func Findings(findings []spec.Finding) []string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = fmt.Sprintf("%s: %s %s", f.Object, f.Message, f.Remedy)
	}
	return lines
}
