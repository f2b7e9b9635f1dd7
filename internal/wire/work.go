package wire

import (
	"fmt"

	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/runner"
)

// A key names the run, the step and the work. It never names the attempt.
func (r Run) key(work string) string { return fmt.Sprintf("%s/%d/%s", r.Owner.Key(), r.Seq, work) }

// Work is the node's upgrade command.
func (n Node) Work() mark.Work {
	return mark.Work{Key: n.key(string(n.Node.UID)), What: "the command for node " + n.Node.Name}
}

// Command is a run step's command.
func (s Step) Command() mark.Work {
	return mark.Work{Key: s.key("run"), What: "the command of step " + s.Spec.Name}
}

// Undo is a run step's undo. It has one key, however often the step is retried.
func (s Step) Undo() mark.Undo {
	key := Run{Owner: s.Owner}.key("undo-" + s.Spec.Name)
	return mark.Undo{Step: s.Spec.Name, Work: mark.Work{Key: key, What: "the undo of step " + s.Spec.Name}}
}

// Work names work in a step's mark or, with Node and Fence, in a node's.
type Work struct {
	Run
	Work  mark.Work `json:"work"`
	Node  string    `json:"node,omitempty"`
	Fence string    `json:"fence,omitempty"`
	// Applying is true for an apply with Helm releases in the step's mark.
	Applying bool `json:"applying,omitempty"`
}

// Outcome is the answer of an activity that runs or stops work.
type Outcome struct {
	// Folder is the state folder that the work belongs to.
	Folder string `json:"folder"`
	// Phase is empty if that is not the answering worker's folder.
	Phase runner.Phase `json:"phase,omitempty"`
	Error string       `json:"error,omitempty"`

	TerraformOutcome
}
