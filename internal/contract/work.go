package contract

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

// A key names the run, the step and the work. It never names the attempt.
func (r Run) key(work string) string { return fmt.Sprintf("%s/%d/%s", r.Owner.Key(), r.Seq, work) }

// IsNodeCommand reports whether a key is that of a node's upgrade command, and not of a hook or an undo.
func IsNodeCommand(key string, node types.UID) bool { return strings.HasSuffix(key, "/"+string(node)) }

// Work is the node's upgrade command.
func (n NodeInput) Work() Work {
	return Work{Key: n.key(string(n.Node.UID)), What: "the command for node " + n.Node.Name, Remote: n.remote(n.Spec.Upgrade, pathUpgrade)}
}

// Work is the hook's action.
func (h HookInput) Work() Work {
	hook := h.Spec.Hooks[h.Index]
	return Work{
		Key: h.key(fmt.Sprint(h.NodeInput.Node.UID, "-hook-", h.Index)), What: fmt.Sprintf("hooks[%d] (%s) for node %s", h.Index, hook.At, h.NodeInput.Node.Name),
		Remote: h.remote(hook.Run, pathHook(h.Index, "run")),
	}
}

// Undo is for a hook that has one.
func (h HookInput) Undo() Undo {
	hook, path := h.Work(), pathHook(h.Index, "undo")
	return Undo{Step: h.Step, Action: path, Node: h.NodeInput.Node.Name, Group: h.Group(), Work: Work{
		Key: hook.Key + "-undo", What: "the undo of " + hook.What, Remote: h.remote(*h.Spec.Hooks[h.Index].Undo, path),
	}}
}

// Command is a run step's command.
func (s StepInput) Command() Work {
	return Work{Key: s.key("run"), What: "the command of step " + s.Spec.Name}
}

// Undo is a run step's undo. It has one key, however often the step is retried.
func (s StepInput) Undo() Undo {
	key := Run{Owner: s.Owner}.key("undo-" + s.Spec.Name)
	return Undo{Step: s.Spec.Name, Action: pathRunUndo, Work: Work{Key: key, What: "the undo of step " + s.Spec.Name}}
}

// WorkInput names work in a step's mark or, with Node and Fence, in a node's.
type WorkInput struct {
	Run
	Work  Work   `json:"work"`
	Node  string `json:"node,omitempty"`
	Fence string `json:"fence,omitempty"`
	// Applying is true for an apply with Helm releases in the step's mark.
	Applying bool `json:"applying,omitempty"`
}

// Outcome is the answer of an activity that runs or stops work.
type Outcome struct {
	// Folder is the state folder that the work belongs to.
	Folder string `json:"folder"`
	// Phase is empty if that is not the answering worker's folder.
	Phase WorkPhase `json:"phase,omitempty"`
	Error string    `json:"error,omitempty"`
	// Dropped is true if a command ended as ssh does when it loses its connection.
	Dropped bool `json:"dropped,omitempty"`
	// PutOff says why an undo can't start yet. It stays due.
	PutOff string `json:"putOff,omitempty"`
	// Undrained describes the first nodes that went with their pods on them, during an apply or a managed.start.
	Undrained []string `json:"undrained,omitempty"`
	// Result is what ResultIn found in the output. It is not redacted, so it stays out of the history.
	Result string `json:"-"`
	// Snapshot is what TakeSnapshot has saved.
	Snapshot *spec.SavedSnapshot `json:"snapshot,omitempty"`

	TerraformOutcome
}

// WorkPhase is how far work has come.
type WorkPhase string

// The phases of work.
const (
	WorkNotStarted WorkPhase = "notStarted"
	// WorkForbidden work never started, and now never will.
	WorkForbidden WorkPhase = "forbidden"
	WorkRunning   WorkPhase = "running"
	WorkEnded     WorkPhase = "ended"
	// WorkLost work started, and its runner went without saying how it ended.
	WorkLost WorkPhase = "lost"
)

// The paths by which marks name a step's actions.
const (
	pathRun     = "run"
	pathRunUndo = "run.undo"
	pathUpgrade = "nodes.upgrade"
)

func pathHook(i int, part string) string { return fmt.Sprintf("nodes.hooks[%d].%s", i, part) }

// Actions returns all of a step's, less those of its checks, by their paths in the step.
func Actions(step spec.Step) map[string]spec.Action {
	actions := map[string]spec.Action{}
	add := func(path string, a *spec.Action) {
		if a != nil {
			actions[path] = *a
		}
	}
	if step.Run != nil {
		actions[pathRun] = step.Run.Action()
		add(pathRunUndo, step.Run.Undo)
	}
	if step.Snapshot != nil {
		actions[pathSnapshot] = step.Snapshot.Action()
	}
	if n := step.Nodes; n != nil {
		actions[pathUpgrade] = n.Upgrade
		if n.Surge != nil {
			actions["nodes.surge.add"] = n.Surge.Add
		}
		if m := n.Upgrade.Managed; m != nil {
			add(pathUpgrade+".managed.start", m.Start)
		}
		for i, hook := range n.Hooks {
			actions[pathHook(i, "run")] = hook.Run
			add(pathHook(i, "undo"), hook.Undo)
		}
	}
	return actions
}

// remote is nil for an action that runs on the worker.
func (n NodeInput) remote(a spec.Action, path string) *RemoteWork {
	if a.RunsOnTheWorker() {
		return nil
	}
	return &RemoteWork{Kind: string(a.Kind()), Node: n.Node.Name, Step: n.Step, Action: path}
}
