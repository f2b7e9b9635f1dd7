package contract

import "strings"

const pathSnapshot = "snapshot"

// SnapshotPlace is where a snapshot goes. It is recorded before the work starts, so every attempt finds the same.
type SnapshotPlace struct {
	// Node may be empty for a snapshot on the worker.
	Node      string `json:"node,omitempty"`
	MachineID string `json:"machineId,omitempty"`
	// Name is that of the snapshot's own folder, and Path that of its file.
	Name string `json:"name"`
	Path string `json:"path"`
	// Version is the control plane's, and Servers are its nodes.
	Version string   `json:"version"`
	Servers []string `json:"servers,omitempty"`
}

// SnapshotInput is the input of TakeSnapshot.
type SnapshotInput struct {
	StepInput
	Place SnapshotPlace `json:"place"`
}

// SnapshotKey is the key of a snapshot step's work.
func (s StepInput) SnapshotKey() string { return s.key(pathSnapshot) }

// Work is the snapshot's action.
func (s SnapshotInput) Work() Work {
	w := Work{Key: s.SnapshotKey(), What: "the snapshot of step " + s.Spec.Name, Harmless: true, Saves: s.Place.Path + " on " + s.Where()}
	if a := s.Spec.Snapshot.Action(); !a.RunsOnTheWorker() {
		w.Remote = &RemoteWork{Kind: string(a.Kind()), Node: s.Place.Node, Step: s.Spec.Name, Action: pathSnapshot}
	}
	return w
}

// Where names the machine that gets the file.
func (s SnapshotInput) Where() string {
	if s.Spec.Snapshot.OnTheWorker() {
		return "the worker"
	}
	return "node " + s.Place.Node
}

// ResultIn returns the rest of the last line by which one of refit's own scripts gives its result, if the output has one.
func ResultIn(output string) (result string) {
	for line := range strings.Lines(output) {
		if rest, found := strings.CutPrefix(line, "refit-result\t"); found {
			result = strings.TrimRight(rest, "\r\n")
		}
	}
	return result
}
