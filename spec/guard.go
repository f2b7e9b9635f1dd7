package spec

// GuardResult is what refit guard says of a plan. It holds no attribute value.
type GuardResult struct {
	Passes bool `json:"passes"`
	// Error says why the input couldn't be judged, and how to make one that can.
	// The other fields then cover only what could be read.
	Error string `json:"error,omitempty"`
	// Summary counts every change, as in "1 added, 0 changed, 1 destroyed".
	Summary string `json:"summary,omitempty"`
	// Refused and Allowed are the destructive changes that no pattern covers, and
	// those that one does. Each holds the first 1000 by address; the counts are whole.
	Refused      []DestructiveChange `json:"refused"`
	RefusedCount int                 `json:"refusedCount"`
	Allowed      []DestructiveChange `json:"allowed"`
	AllowedCount int                 `json:"allowedCount"`
}

// DestructiveChange is a planned change that needs consent.
type DestructiveChange struct {
	// Address is Terraform's address or Pulumi's URN. As a pattern, it allows the change.
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	// Actions are in Terraform's words, for Pulumi too: a replacement is a delete and a create.
	Actions []string `json:"actions"`
	// ForcedBy are the paths of the attributes that force a replacement.
	ForcedBy []string `json:"forcedBy,omitempty"`
	// Reason is Terraform's action_reason.
	Reason string `json:"reason,omitempty"`
	// Deposed is the key of an old object that a failed replacement left behind.
	Deposed string `json:"deposed,omitempty"`
	// Cluster is set for a Kubernetes cluster itself, which no * allows.
	Cluster bool `json:"cluster,omitempty"`
	// Message says all this in one line. Its wording may change.
	Message string `json:"message"`
}
