package spec

import "time"

// Status is a run as the status query, the workflow's result and --output json show it.
type Status struct {
	Cluster    string `json:"cluster"`
	WorkflowID string `json:"workflowId,omitempty"`
	RunID      string `json:"runId,omitempty"`
	Phase      Phase  `json:"phase"`
	// From is the control plane's version when the run started; To is the target.
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Waiting is what the run as a whole waits for, such as a worker or the API server.
	Waiting string `json:"waiting,omitempty"`
	// Findings are the preflight's blockers and warnings.
	Findings []Finding    `json:"findings,omitempty"`
	Steps    []StepStatus `json:"steps,omitempty"`
	// Message is the cause of any end but success. It may have several lines.
	Message string `json:"message,omitempty"`
	// Notes say what the run undid, and what it saw and left alone.
	Notes []string `json:"notes,omitempty"`
}

// Phase is where a run stands.
type Phase string

// The phases of a run. All but the first three are final.
const (
	PhasePreflight   Phase = "preflight"
	PhaseRunning     Phase = "running"
	PhaseCleaningUp  Phase = "cleaningUp"
	PhaseSucceeded   Phase = "succeeded"
	PhaseFailed      Phase = "failed"
	PhaseCancelled   Phase = "cancelled"
	PhaseTerminated  Phase = "terminated"
	PhaseRefused     Phase = "refused"
	PhaseNeedsPerson Phase = "needsPerson"
)

// Final reports whether the run has ended.
func (p Phase) Final() bool {
	return p != PhasePreflight && p != PhaseRunning && p != PhaseCleaningUp
}

// StepStatus is where one step stands.
type StepStatus struct {
	Name string `json:"name"`
	// Kind is terraform, nodes or helm.
	Kind       string    `json:"kind"`
	State      StepState `json:"state"`
	WorkflowID string    `json:"workflowId,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	// Summary is one line, such as "7/12 done" or "2 changed, 0 destroyed".
	Summary string `json:"summary,omitempty"`
	// Active is what the step is working on now.
	Active []Work `json:"active,omitempty"`
}

// StepState is how far a step has come.
type StepState string

// The states of a step.
const (
	StepPending   StepState = "pending"
	StepRunning   StepState = "running"
	StepDone      StepState = "done"
	StepSkipped   StepState = "skipped"
	StepFailed    StepState = "failed"
	StepCancelled StepState = "cancelled"
)

// Work is one thing in progress.
type Work struct {
	// Object is the node, release or folder. It is empty for the step itself.
	Object string `json:"object,omitempty"`
	// Doing is a word or two, such as "draining".
	Doing string `json:"doing,omitempty"`
	// Waiting is what holds it up. It may have several lines.
	Waiting string `json:"waiting,omitempty"`
	// Deadline is when the wait gives up.
	Deadline   time.Time `json:"deadline,omitzero"`
	WorkflowID string    `json:"workflowId,omitempty"`
}
