// Package foresee is what preflight hands to a kind of action, to learn what would keep the action from starting.
package foresee

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// Subject is an action that a step would run.
type Subject struct {
	Cluster *kube.Cluster
	Action  spec.Action
	Dir     contract.Dir
	Version string
	// Downgrade is true if the nodes go back to Version.
	Downgrade bool
	// Due has the nodes that it would run for. There may be none.
	Due []corev1.Node
	// InRun is false for refit plan, whose credentials need not be the run's.
	InRun bool
	// MidRun is true just before the cordon of the one node that is due.
	MidRun bool
	// Env has the variables that the action gets on every node, as NAME=VALUE.
	Env []string
	// Checks, unless empty, is a script that ssh runs on each node in place of a preset's checks. Fails is told what that finds.
	Checks string
	Fails  func(object, cause, remedy string)

	// Object names the step in a finding, and Path the action in it: "nodes.upgrade".
	Object, Path string
	// PathHint is a sentence that says where relative paths start.
	PathHint string

	// Report adds a finding.
	Report func(id spec.FindingID, object, remedy, format string, args ...any)
	// Read makes one look at the cluster, and reports whether it worked. If not, that is a finding already.
	Read func(ctx context.Context, object string, read func() error) bool
}
