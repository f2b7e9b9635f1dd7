package wire

import "github.com/refit-project/refit/internal/mark"

// Marks is what a run, or one of its steps, has left to settle.
type Marks struct {
	Step  *mark.Step   `json:"step,omitempty"`
	Nodes []MarkedNode `json:"nodes,omitempty"`
	// Problems are those that any settle of the run has recorded.
	Problems []string `json:"problems,omitempty"`
}

// MarkedNode is a node with a mark.
type MarkedNode struct {
	Name   string `json:"name"`
	Seq    int    `json:"seq"`
	Holder string `json:"holder"`
}

// Unhold asks for a node to be released.
type Unhold struct {
	Run
	Node string `json:"node"`
	// Stopped has the keys of the work that has been waited for.
	Stopped []string `json:"stopped,omitempty"`
}

// RollBack asks for a release to be put back.
type RollBack struct {
	Run
	Release mark.Release `json:"release"`
}

// Problem is something that needs a person.
type Problem struct {
	Run
	Text string `json:"text"`
}

// Abandoned is what a look at all the marks in a cluster found.
type Abandoned struct {
	// Runs have closed, and left marks.
	Runs []Run `json:"runs,omitempty"`
	// Left describes the marks that are not to be touched.
	Left []string `json:"left,omitempty"`
}
