package spec

import "time"

// Notification is what a worker posts to REFIT_NOTIFY_URL in the json format.
type Notification struct {
	// ID is the same whenever the same event is posted.
	ID         string    `json:"id,omitempty"`
	Event      Event     `json:"event"`
	At         time.Time `json:"at"`
	Cluster    string    `json:"cluster"`
	WorkflowID string    `json:"workflowId"`
	RunID      string    `json:"runId"`
	Phase      Phase     `json:"phase"`
	To         string    `json:"to,omitempty"`
	// URL is the run's page in Temporal's Web UI, if the worker knows where that is.
	URL string `json:"url,omitempty"`
	// Message, Question, Skipped and Undone are those of the run's Status. An end leaves out what its failure has told.
	Message  string    `json:"message,omitempty"`
	Question *Question `json:"question,omitempty"`
	Skipped  []string  `json:"skipped,omitempty"`
	Undone   []string  `json:"undone,omitempty"`
}

// Event is the occasion of a notification.
type Event string

// The events.
const (
	EventQuestion Event = "question"
	// EventStuck comes while a node's turn can still be saved. Its message says what the node waits for.
	EventStuck Event = "stuck"
	// EventFailure comes only if the cleanup takes long, and EventEnd when it is over.
	EventFailure Event = "failure"
	EventEnd     Event = "end"
)
