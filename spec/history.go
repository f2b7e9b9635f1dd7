package spec

import "time"

// PastRun is one row of refit history. The run may still be open.
type PastRun struct {
	Cluster    string `json:"cluster"`
	WorkflowID string `json:"workflowId"`
	RunID      string `json:"runId"`
	Phase      Phase  `json:"phase"`
	// From is the control plane's version when the run started; To is the target.
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Skipped has what failed and was skipped by an answer.
	Skipped []string `json:"skipped,omitempty"`
	// Message is the cause of any end but success.
	Message string `json:"message,omitempty"`
}

// PastRun returns the run's row.
func (s Status) PastRun() PastRun {
	return PastRun{
		Cluster: s.Cluster, WorkflowID: s.WorkflowID, RunID: s.RunID, Phase: s.Phase, From: s.From, To: s.To,
		StartedAt: s.StartedAt, EndedAt: s.EndedAt, Skipped: s.Skipped, Message: s.Message,
	}
}
