package spec

import (
	"cmp"
	"path"
)

// DefaultSnapshotDir is where a node keeps its snapshots, unless the step says otherwise.
const DefaultSnapshotDir = "/var/backups/refit"

// Snapshot saves the cluster's datastore and verifies the copy. Its first fields are those of an Action.
type Snapshot struct {
	Exec []string `json:"exec,omitempty"`
	SSH  *SSH     `json:"ssh,omitempty"`
	Job  *Job     `json:"job,omitempty"`
	// SystemUpgrade and Managed are here only to be refused by name.
	SystemUpgrade *SystemUpgrade    `json:"systemUpgrade,omitempty"`
	Managed       *Managed          `json:"managed,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	Timeout       Duration          `json:"timeout,omitzero"`

	// Preset is for Job and Exec, which then only lead to the node. SSH has its own.
	Preset Preset `json:"preset,omitempty"`
	// Node is the one to use. With none, refit picks one.
	Node string `json:"node,omitempty"`
	// Dir is an absolute path, on the node unless OnTheWorker.
	Dir string `json:"dir,omitempty"`
}

// Action is the step's action, as it was written.
func (s Snapshot) Action() Action {
	return Action{Exec: s.Exec, SSH: s.SSH, Job: s.Job, SystemUpgrade: s.SystemUpgrade, Managed: s.Managed, Env: s.Env, Timeout: s.Timeout}
}

// UsedPreset is empty for a command or a script of the user's own.
func (s Snapshot) UsedPreset() Preset { return cmp.Or(s.Action().Preset(), s.Preset) }

// OnTheWorker is true if the snapshot is saved there, and not on a node.
func (s Snapshot) OnTheWorker() bool { return s.Action().RunsOnTheWorker() && s.Preset == "" }

// Changes implements StepKind. The file that the step writes is no part of the cluster.
func (Snapshot) Changes() Changes { return ChangesNothing }

// Describe is the step's line in a plan.
func (s Snapshot) Describe() string {
	place := "a control-plane node"
	switch {
	case s.OnTheWorker():
		place = "the worker"
	case s.Node != "":
		place = "node " + s.Node
	}
	return "save a snapshot in " + path.Clean(s.Dir) + " on " + place
}

// SetDefaults fills in each field that has a default and is not set.
func (s *Snapshot) SetDefaults() {
	s.Timeout, s.Dir = cmp.Or(s.Timeout, defaultActionTimeout), cmp.Or(s.Dir, DefaultSnapshotDir)
}

// SavedSnapshot is what a snapshot step has saved.
type SavedSnapshot struct {
	Step string `json:"step"`
	// Node has the file. For one on a worker, Worker has that machine's name instead.
	Node   string `json:"node,omitempty"`
	Worker string `json:"worker,omitempty"`
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Format is etcd, sqlite or unknown.
	Format string `json:"format"`
	// Verified says how the file was checked.
	Verified string `json:"verified"`
	// Version is the control plane's at the time.
	Version string `json:"version"`
	// Restore is what a person does to put the snapshot back, in order.
	Restore []RestoreStep `json:"restore"`
}

// Place names the machine that has the file.
func (s SavedSnapshot) Place() string {
	if s.Node == "" {
		return "the worker " + s.Worker
	}
	return "node " + s.Node
}

// RestoreStep is one thing to do. Each of its commands is for a shell, and is to run only if those before it worked.
type RestoreStep struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
}

// Snapshots returns those that the run has saved, oldest first. It is never nil.
func (s Status) Snapshots() []SavedSnapshot {
	all := []SavedSnapshot{}
	for _, step := range s.Steps {
		if step.Snapshot != nil {
			all = append(all, *step.Snapshot)
		}
	}
	return all
}
