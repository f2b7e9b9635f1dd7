package spec

// Repair is the input of the Repair workflow.
type Repair struct {
	Cluster string `json:"cluster"`
}

// Repaired is what a repair did.
type Repaired struct {
	Cluster string `json:"cluster"`
	// Settled has one line for each thing that was put back.
	Settled []string `json:"settled,omitempty"`
	// Left has the marks that were not touched, and why: their run is still
	// open, or belongs to another Temporal.
	Left []string `json:"left,omitempty"`
	// Problems are the undos that failed and the outcomes that are unknown.
	Problems []string `json:"problems,omitempty"`
	// Held has those of the problems that the next repair tries again. The others are told only once.
	Held []string `json:"held,omitempty"`
}
