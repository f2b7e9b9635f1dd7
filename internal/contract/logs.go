package contract

import (
	"fmt"
	"strings"
	"time"
)

// WorkflowLogs does nothing. It runs on a state folder's queue, so that the folder's workers answer its queries.
// Unlike a result, the answer to a query is stored nowhere.
const (
	WorkflowLogs  = "Logs"
	QueryListLogs = "listLogs"
	QueryReadLog  = "readLog"
)

// LogsWorkflowID is that of a state folder's Logs workflow.
func LogsWorkflowID(cluster, folderID string) string { return "refit-logs/" + cluster + "/" + folderID }

const folderInIdentity = "@folder-"

// WorkerIdentity is Temporal's own form, and then the state folder. So a history says where the output of its work is.
func WorkerIdentity(pid int, host, folderID string) string {
	return fmt.Sprint(pid, "@", host, folderInIdentity, folderID)
}

// PlaceOfWorker reads a WorkerIdentity. Both results are empty for any other identity.
func PlaceOfWorker(identity string) (host, folderID string) {
	process, folderID, found := strings.Cut(identity, folderInIdentity)
	if !found {
		return "", ""
	}
	_, host, _ = strings.Cut(process, "@")
	return host, folderID
}

// LogLabel says whose output a log has.
type LogLabel struct {
	Cluster string `json:"cluster"`
	RunID   string `json:"runId"`
	Key     string `json:"key"`
	Step    string `json:"step"`
	Node    string `json:"node,omitempty"`
	What    string `json:"what"`
}

// LogLabel is for work of the run.
func (r Run) LogLabel(w Work, step, node string) LogLabel {
	return LogLabel{Cluster: r.Cluster, RunID: r.Owner.RunID, Key: w.Key, Step: step, Node: node, What: w.What}
}

// LogRecord is what a state folder keeps beside a log's text.
type LogRecord struct {
	LogLabel
	StartedAt time.Time `json:"startedAt"`
	// EndedAt is set once the text is complete.
	EndedAt time.Time `json:"endedAt,omitzero"`
	Failed  bool      `json:"failed,omitempty"`
	// Missing says why the text lacks its end.
	Missing string `json:"missing,omitempty"`
	// Taken is how much of remote work's output the text has, and Seam a digest of the last of that.
	Taken int    `json:"taken,omitempty"`
	Seam  string `json:"seam,omitempty"`
}

// ListLogs asks for a page of a run's logs, in no useful order.
type ListLogs struct {
	RunID string `json:"runId"`
	Step  string `json:"step,omitempty"`
	Node  string `json:"node,omitempty"`
	// After is the last page's Next.
	After string `json:"after,omitempty"`
}

// LogList is the answer to ListLogs.
type LogList struct {
	Logs []ListedLog `json:"logs,omitempty"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// ListedLog is a log as it stands.
type ListedLog struct {
	LogRecord
	Size int64 `json:"size"`
	// Pruned is true if the text has been deleted for room.
	Pruned bool `json:"pruned,omitempty"`
}

// ReadLog asks for a page of a log's text.
type ReadLog struct {
	RunID  string `json:"runId"`
	Key    string `json:"key"`
	Offset int64  `json:"offset,omitempty"`
}

// LogPage is the answer to ReadLog. At the end of the text it is empty.
type LogPage struct {
	Text string `json:"text,omitempty"`
	Next int64  `json:"next"`
}
