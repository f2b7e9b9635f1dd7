package contract

import (
	"encoding/json"

	"github.com/refit-project/refit/spec"
)

// DeliveryResult is what became of a request. Answers, the log and the metric all name it.
type DeliveryResult string

// DeliveryInput is the input of a Delivery workflow.
type DeliveryInput struct {
	// Alias is the ID of a second Delivery workflow through which the start must go.
	Alias string `json:"alias,omitempty"`
	// Within is how long after its own start the workflow may still start the upgrade.
	Within  spec.Duration     `json:"within"`
	Cluster string            `json:"cluster"`
	Params  map[string]string `json:"params,omitempty"`
	Upgrade json.RawMessage   `json:"upgrade"`
	// Summary is the upgrade's, for the Web UI.
	Summary string `json:"summary,omitempty"`
	// Demands is nil in a delivery of format 1, whose run has no memo.
	Demands *spec.SourceDemands `json:"demands,omitempty"`
	// Fleet is a name if Upgrade is that fleet's file. Cluster is then fleet/NAME, and Params has only the sender's.
	Fleet string `json:"fleet,omitempty"`
}

// Receipt names the run that a delivery got.
type Receipt struct {
	Result     DeliveryResult    `json:"result"`
	WorkflowID string            `json:"workflowId"`
	RunID      string            `json:"runId"`
	Params     map[string]string `json:"params,omitempty"`
}
