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
	// Source is the folder or commit that the worker uses.
	Source PinnedSource `json:"source,omitzero"`
	// Waiting is what the run as a whole waits for, such as a worker or the API server.
	Waiting string `json:"waiting,omitempty"`
	// Question is the open question, if there is one.
	Question *Question `json:"question,omitempty"`
	// Paused is true from a pause until a resume. The run has come to rest once its phase is waiting.
	Paused bool `json:"paused,omitempty"`
	// Decisions are what people have told the run, oldest first.
	Decisions []Decision `json:"decisions,omitempty"`
	// Skipped has what failed and was skipped by an answer, such as "node worker-3" or "step helm".
	Skipped []string `json:"skipped,omitempty"`
	// Findings are the preflight's blockers and warnings.
	Findings []Finding    `json:"findings,omitempty"`
	Steps    []StepStatus `json:"steps,omitempty"`
	// Versions is nil for a run that an older refit has started. A step adds to it when it ends or comes to rest.
	Versions *Versions `json:"versions,omitempty"`
	// Hops are those of an eachMinor step, whose steps are among Steps.
	Hops []Hop `json:"hops,omitempty"`
	// Message is the cause of any end but success. It may have several lines.
	Message string `json:"message,omitempty"`
	// Undone says what the cleanup put back.
	Undone []string `json:"undone,omitempty"`
	// Notes say what the run saw and left alone.
	Notes []string `json:"notes,omitempty"`
}

// Phase is where a run stands.
type Phase string

// The phases of a run. All but the first four are final.
const (
	PhasePreflight Phase = "preflight"
	PhaseRunning   Phase = "running"
	// PhaseWaiting is a wait for an answer, a resume or a window. It holds no node.
	PhaseWaiting     Phase = "waiting"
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
	return p != PhasePreflight && p != PhaseRunning && p != PhaseWaiting && p != PhaseCleaningUp
}

// StepStatus is where one step stands.
type StepStatus struct {
	Name string `json:"name"`
	// Kind is one of StepKinds.
	Kind       string    `json:"kind"`
	State      StepState `json:"state"`
	WorkflowID string    `json:"workflowId,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	// Summary is one line, such as "7/12 done" or "2 changed, 0 destroyed".
	Summary string `json:"summary,omitempty"`
	// ExpectedEnd is when a roll should end, going by the nodes that are done.
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
	// Active is what the step is working on now.
	Active []Work `json:"active,omitempty"`
	// Changes says what the step has changed for good.
	Changes []string `json:"changes,omitempty"`
	// Time is what the step's time went on, most first. Nodes that were upgraded side by side each count in full.
	Time []Span `json:"time,omitempty"`
	// Slowest has the nodes or releases that took longest.
	Slowest []Span `json:"slowest,omitempty"`
	// Snapshot is what a snapshot step has saved.
	Snapshot *SavedSnapshot `json:"snapshot,omitempty"`
}

// Span is the time spent on one thing.
type Span struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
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

// HasEnded reports whether the phase is final.
func (s Status) HasEnded() bool { return s.Phase.Final() }
