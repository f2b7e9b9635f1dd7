// Package remote runs work that lives on a node or in the cluster, at most once. Any
// worker finds it again by its key, so it needs no state folder.
//
// Work is entered in a mark, prepared, armed in the mark, and only then started. A settle
// closes the mark first. So work that it finds unarmed can never start, and for armed work,
// starting and forbidding compete at the target.
package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// Task is one action for one node.
type Task struct {
	Cluster   *kube.Cluster
	Key, Node string
	// Namespace is set for work that is found again through a mark.
	Namespace string
	// Unmarked is true for work that is given to Probe. If its worker dies, nothing looks for it.
	Unmarked bool

	// Action is nil where Temporal can't be asked, as in a forced repair. Then the rest is unset too.
	Action  *spec.Action
	Dir     contract.Dir
	Version string
	// Env has the REFIT_ variables and the action's own, as NAME=VALUE. It is complete only for work that may start.
	Env []string
	// Secrets must be hidden in whatever is quoted.
	Secrets redact.Secrets
}

// Name is the work's at its target. It is valid for a file, a label and an object.
func (t Task) Name() string {
	sum := sha256.Sum256([]byte(t.Key))
	return "refit-" + hex.EncodeToString(sum[:8])
}

// Work is a task at its target. Every call can be repeated.
type Work interface {
	// Namespace is where its objects are, if it has any.
	Namespace() string
	// Prepare makes it ready to start. What it leaves behind does nothing by itself.
	Prepare(context.Context) error
	// Start does nothing if it has started, or has been forbidden or removed.
	Start(context.Context) error
	Inspect(context.Context) (State, error)
	// Forbid keeps it from starting. Work that is running is left to finish.
	Forbid(context.Context) error
	// Remove takes away what is left of it. It still can't start afterwards.
	Remove(context.Context) error
}

// Repeating is Work that its target would start again by itself. It is Running for as long as that can happen.
type Repeating interface {
	// Restrain keeps the work, as it was last inspected, from starting again. What runs is left to finish.
	// Work that is overdue is also kept from a first start that its target still owes.
	Restrain(ctx context.Context, overdue bool) error
}

// Restrain does nothing to work that isn't Repeating.
func Restrain(ctx context.Context, w Work, overdue bool) error {
	if r, repeats := w.(Repeating); repeats {
		return r.Restrain(ctx, overdue)
	}
	return nil
}

// Phase is how far work has come.
type Phase int

// The phases of work.
const (
	// Missing work has left no trace. Once it was armed, that makes its outcome unknown.
	Missing Phase = iota
	// Prepared work has not started, and can.
	Prepared
	Forbidden
	Running
	// Unreachable work may be in any phase.
	Unreachable
	Ended
)

// State is what is known of some work.
type State struct {
	Phase Phase
	// Waiting says, for work that is running or unreachable, what a person would want to know.
	Waiting string
	// Error is set for work that ended badly. Dropped is true if that was because its node rebooted.
	Error   string
	Dropped bool
	// Result is what contract.ResultIn found in the output of work that ended well.
	Result string
}

// Outcome words the end of remote work as that of work in the runner.
func (s State) Outcome() contract.Outcome {
	phases := map[Phase]contract.WorkPhase{Ended: contract.WorkEnded, Forbidden: contract.WorkForbidden, Missing: contract.WorkLost}
	return contract.Outcome{Phase: phases[s.Phase], Error: s.Error, Dropped: s.Dropped, Result: s.Result}
}
