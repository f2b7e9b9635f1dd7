package fleet_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

var recordInto = flag.String("record", "", "write the histories of a fleet that continues as new to this folder of testsuite/replay/testdata")

// record saves histories for the replay test, if -record asks. It never replaces a file.
func (s *scene) record(scenario string, histories []*historypb.History) {
	s.Helper()
	if *recordInto == "" || s.Failed() {
		return
	}
	root, err := tools.Root()
	s.must(err)
	host, err := os.Hostname()
	s.must(err)
	dir := filepath.Join(root, "testsuite", "replay", "testdata", *recordInto)
	s.must(os.MkdirAll(dir, 0o755))
	for _, history := range histories {
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
		s.must(err)
		// The host's name starts those of sticky queues. The stand-ins' payloads have nothing about this machine.
		data = bytes.ReplaceAll(data, []byte(`"`+host+`:`), []byte(`"lab:`))
		ending := strings.TrimPrefix(history.Events[len(history.Events)-1].GetEventType().String(), "WorkflowExecution")
		file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%s.Fleet.%s.json.gz", scenario, ending)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		s.must(err)
		packed := gzip.NewWriter(file)
		_, err = packed.Write(data)
		s.must(errors.Join(err, packed.Close(), file.Close()))
	}
}
