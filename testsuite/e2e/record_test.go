package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

var recordInto = flag.String("record", "", "write the histories of passing tests to this folder of testsuite/replay/testdata")

// record saves the histories of the cluster's last upgrade for the replay test, if -record asks.
func (s *scene) record(scenario string) {
	s.t.Helper()
	s.recordWorkflow(scenario, s.workflowID())
}

func (s *scene) recordRepair(scenario string) {
	s.t.Helper()
	s.recordWorkflow(scenario, spec.RepairWorkflowID(s.name))
}

// recordWorkflow keeps one history for each type and ending. It never replaces a
// file: an old history is what proves that a change is compatible.
func (s *scene) recordWorkflow(scenario, workflowID string) {
	s.t.Helper()
	if *recordInto == "" || s.t.Failed() {
		return
	}
	root, err := tools.Root()
	s.must(err)
	dir := filepath.Join(root, "testsuite", "replay", "testdata", *recordInto)
	s.must(os.MkdirAll(dir, 0o755))
	for _, history := range s.histories(workflowID) {
		kind := history.Events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()
		ending := strings.TrimPrefix(history.Events[len(history.Events)-1].GetEventType().String(), "WorkflowExecution")
		data := s.scrubbed(history, root)
		file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%s.%s.%s.json.gz", scenario, kind, ending)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		s.must(err)
		packed := gzip.NewWriter(file)
		_, err = packed.Write(data)
		s.must(errors.Join(err, packed.Close(), file.Close()))
	}
}

// scrubbed returns a history as JSON, with nothing in it about this machine.
func (s *scene) scrubbed(history *historypb.History, checkout string) []byte {
	s.t.Helper()
	host, err := os.Hostname()
	s.must(err)
	// Payloads have it too, in who decided and who holds a lock. Only the same length keeps the encoding whole.
	raw := strings.ReplaceAll(s.plainText(history), "@"+host, "@"+strings.Repeat("x", len(host)))
	history = &historypb.History{}
	s.must(history.Unmarshal([]byte(raw)))
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	s.must(err)
	// The host's name is in identities, and starts the names of sticky queues.
	data = regexp.MustCompile(`"identity":\s*"[^"]*"`).ReplaceAll(data, []byte(`"identity":"lab"`))
	data = bytes.ReplaceAll(data, []byte(`"`+host+`:`), []byte(`"lab:`))

	clean, err := client.HistoryFromJSON(bytes.NewReader(data), client.HistoryJSONOptions{})
	s.must(err)
	for _, private := range []string{checkout, "@" + host, host + ":"} {
		s.must(unless(!strings.Contains(s.plainText(clean), private), "a history still has %q", private))
	}
	return data
}
