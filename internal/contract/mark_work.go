package contract

import (
	"cmp"
	"slices"
	"time"
)

// Work is a command or a Terraform call that may have started.
type Work struct {
	Key string `json:"key"`
	// Folder is the ID of the only state folder in which it may start.
	Folder string `json:"folder"`
	// What names it in messages: "the command on worker-1".
	What string `json:"what"`
	// Harmless work changes nothing, so not knowing how it ended is no problem.
	Harmless bool `json:"harmless,omitempty"`
	Ended    bool `json:"ended,omitempty"`
	// Saves is set for a snapshot, and says where that goes.
	Saves string `json:"saves,omitempty"`
	// Node is set for a hook in a step's mark. If it has ended, its entry goes at that node's release.
	Node string `json:"node,omitempty"`

	// Remote is set, and Folder is not, for work that doesn't run on a worker.
	Remote *RemoteWork `json:"remote,omitempty"`
	// Deadline is set just before work starts, unless it has no timeout. After it, remote work is given up
	// for lost, and a warden takes any work for over.
	Deadline time.Time `json:"deadline,omitzero"`
	// Over is true once the outcome of remote work is known, so that what is left of it may be removed.
	Over bool `json:"over,omitempty"`
}

// RemoteWork says where to find work that runs on a node or in the cluster.
type RemoteWork struct {
	Kind      string `json:"kind"`
	Node      string `json:"node"`
	Namespace string `json:"namespace,omitempty"`
	// Step and Action, a path in it, find the rest in the run's history.
	Step   string `json:"step"`
	Action string `json:"action"`
}

// AssignWork records w unless its key is taken, and returns the entry that stands.
// The first state folder to be assigned a key keeps it, so that two workers
// never both start the same work. Added is also true for a new deadline.
func AssignWork(list *[]Work, w Work) (standing Work, added bool) {
	known := FindWork(*list, w.Key)
	if known == nil {
		*list = append(*list, w)
		return w, true
	}
	added = known.Merge(w)
	return *known, added
}

// Merge takes over what a launch has learned of the same work, and reports whether it is about to start.
func (w *Work) Merge(from Work) (starting bool) {
	if w.Folder != "" && from.Folder != w.Folder {
		return false
	}
	starting = (w.Folder == "" && from.Folder != "") || from.Deadline.After(w.Deadline)
	w.Folder = cmp.Or(w.Folder, from.Folder)
	if w.Deadline.IsZero() {
		w.Remote = from.Remote
	}
	if from.Deadline.After(w.Deadline) {
		w.Deadline = from.Deadline
	}
	return starting
}

// FindWork returns the entry with a key, or nil.
func FindWork(list []Work, key string) *Work {
	if i := slices.IndexFunc(list, func(w Work) bool { return w.Key == key }); i >= 0 {
		return &list[i]
	}
	return nil
}

// SetEnded records that the work is over, and reports whether that is news.
func SetEnded(list []Work, key string) bool {
	w := FindWork(list, key)
	if w == nil || w.Ended {
		return false
	}
	w.Ended = true
	return true
}

// UnfinishedWork returns the work that may still be running, less the keys in stopped.
func UnfinishedWork(list []Work, stopped ...string) []Work {
	return slices.DeleteFunc(slices.Clone(list), func(w Work) bool { return w.Ended || slices.Contains(stopped, w.Key) })
}
