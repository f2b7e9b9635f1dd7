package contract

import "github.com/refit-project/refit/spec"

// Marks is what a run, or one of its steps, has left to settle.
type Marks struct {
	Step  *StepMark    `json:"step,omitempty"`
	Nodes []MarkedNode `json:"nodes,omitempty"`
	// Undos are those of the run steps and hooks that have started, oldest first.
	Undos []Undo `json:"undos,omitempty"`
	// Problems are those that any settle of the run has recorded.
	Problems []string `json:"problems,omitempty"`
	// Notes say what a warden has done.
	Notes []string `json:"notes,omitempty"`
	// Unreadable words the run's marks that can't be read, and so can't be settled.
	Unreadable []string `json:"unreadable,omitempty"`
	// ControlPlane is its version, if it told that promptly.
	ControlPlane string `json:"controlPlane,omitempty"`
}

// MarkedNode is a node with a mark.
type MarkedNode struct {
	Name   string `json:"name"`
	Seq    int    `json:"seq"`
	Holder string `json:"holder"`
}

// ReleaseNodeInput asks for a node to be released.
type ReleaseNodeInput struct {
	Run
	Node string `json:"node"`
	// Stopped has the keys of the work that has been waited for, and of the undos that have been tried.
	Stopped []string `json:"stopped,omitempty"`
	// Failed is true if any of that work did not end well.
	Failed bool `json:"failed,omitempty"`
	// Unstarted has the keys of that work which never started, and now never will.
	Unstarted []string `json:"unstarted,omitempty"`
}

// RollBackInput asks for a release to be put back.
type RollBackInput struct {
	Run
	Release ReleaseBefore `json:"release"`
}

// RolledBack is what a rollback undid, and what it left alone.
type RolledBack struct {
	Undone []string `json:"undone,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// Stays is set if the step's scope leaves the release changed.
	Stays *spec.ReleaseChange `json:"stays,omitempty"`
}

// UndoInput names the undo command of a run step or a hook.
type UndoInput struct {
	Run
	Undo Undo `json:"undo"`
	// Holding is true if a node's release waits for it, so that it may be put off.
	Holding bool `json:"holding,omitempty"`
}

// ProblemInput is something that needs a person.
type ProblemInput struct {
	Run
	Text string `json:"text"`
}

// Abandoned is what a look at all the marks in a cluster found.
type Abandoned struct {
	// Runs have closed, and left marks.
	Runs []Run `json:"runs,omitempty"`
	// Left describes the marks that are not to be touched.
	Left []string `json:"left,omitempty"`
	// Notify is true if the worker has somewhere to send notifications.
	Notify bool `json:"notify,omitempty"`
}

// Released is how a release went.
type Released struct {
	// Running is work that must be stopped first, and Undos must be run first. With either, the node is still held.
	Running []Work `json:"running,omitempty"`
	Undos   []Undo `json:"undos,omitempty"`
	// Note says what became of a held node.
	Note string `json:"note,omitempty"`
	// Cordoned is true if the node stays cordoned, and Quarantined if that needs a person.
	Cordoned    bool `json:"cordoned,omitempty"`
	Quarantined bool `json:"quarantined,omitempty"`
	// Lifted is true if a warden had ended the hold.
	Lifted bool `json:"lifted,omitempty"`
	// Kubelet is the version that the node reports.
	Kubelet string `json:"kubelet,omitempty"`
}
