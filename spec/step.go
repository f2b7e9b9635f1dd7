package spec

import (
	"cmp"
	"fmt"
)

// Step is one stage of an upgrade. Each of its pointers is a StepKind, and exactly one is set.
type Step struct {
	Name string `json:"name,omitempty"`
	// Version makes the step one hop of an upgrade over several minors. It is
	// not defaulted: a step without one aims at the upgrade's version.
	Version   string     `json:"version,omitempty"`
	OnFailure OnFailure  `json:"onFailure,omitempty"`
	Validate  Validate   `json:"validate,omitzero"`
	Terraform *Terraform `json:"terraform,omitempty"`
	Nodes     *Nodes     `json:"nodes,omitempty"`
	Helm      *Helm      `json:"helm,omitempty"`
	Approval  *Approval  `json:"approval,omitempty"`
	Run       *Run       `json:"run,omitempty"`
	Snapshot  *Snapshot  `json:"snapshot,omitempty"`
	Soak      *Soak      `json:"soak,omitempty"`
	EachMinor *EachMinor `json:"eachMinor,omitempty"`
}

// Approval waits until a person approves.
type Approval struct {
	Message string `json:"message,omitempty"`
	// Timeout fails the run if nobody has answered. With none, it waits for ever.
	Timeout Duration `json:"timeout,omitzero"`
}

const maxApprovalBytes = 4 << 10

// Mistakes bounds the message, which goes into each status and notification.
func (a Approval) Mistakes() []Mistake {
	if len(a.Message) > maxApprovalBytes {
		return []Mistake{{"message", fmt.Sprintf("longer than %d KiB; shorten it, and link to the rest", maxApprovalBytes>>10)}}
	}
	return nil
}

// Changes implements StepKind.
func (Approval) Changes() Changes { return ChangesByPerson }

// Describe is the step's line in a plan.
func (Approval) Describe() string { return "wait for a person to approve" }

// Run is one command on the worker.
type Run struct {
	Exec    []string          `json:"exec,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Timeout Duration          `json:"timeout,omitzero"`
	// Undo runs if the command has started and the upgrade then doesn't succeed.
	Undo *Action `json:"undo,omitempty"`
}

// Action is the step's command without its undo.
func (r Run) Action() Action { return Action{Exec: r.Exec, Env: r.Env, Timeout: r.Timeout} }

// Changes implements StepKind.
func (Run) Changes() Changes { return ChangesAnything }

// Describe is the step's line in a plan.
func (r Run) Describe() string {
	line := "run " + r.Exec[0]
	if r.Undo != nil {
		line += ", and " + r.Undo.Name() + " unless the upgrade succeeds"
	}
	return line
}

// SetDefaults fills in each field that has a default and is not set.
func (r *Run) SetDefaults() {
	r.Timeout = cmp.Or(r.Timeout, defaultActionTimeout)
	r.Undo.setDefaults()
}

// Target returns the version that a step aims at: its own, or else the upgrade's.
func (u Upgrade) Target(s Step) string { return cmp.Or(s.Version, u.Version) }

// HasUndo is true for a step whose work is undone unless the upgrade succeeds.
func (s Step) HasUndo() bool { return s.Run != nil && s.Run.Undo != nil }
