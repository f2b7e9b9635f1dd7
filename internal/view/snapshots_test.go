package view

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

func TestASnapshotIsShownWithItsWayBack(t *testing.T) {
	s := spec.Status{Cluster: "prod", RunID: "r1", Phase: spec.PhaseSucceeded, Steps: []spec.StepStatus{{Name: "save", State: spec.StepDone, Snapshot: &spec.SavedSnapshot{
		Step: "save", Node: "cp-1", Path: "/b/n/snapshot.db", Bytes: 2621472, SHA256: "abc", Verified: "its hash matches", Version: "v1.33.4",
		Restore: []spec.RestoreStep{{Text: "Copy it."}, {Text: "Unpack it.", Commands: []string{"echo 'abc  x'", "unpack"}}},
	}}}}
	const where = `  - save: /b/n/snapshot.db on node cp-1
    2.5 MiB (2621472 bytes), SHA-256 abc
`
	const wayBack = where + `    Taken at v1.33.4. Verified: its hash matches.
    To restore it:
    1. Copy it.
    2. Unpack it.
         echo 'abc  x' &&
         unpack
`
	assert.Equal(t, where+"    To see how to restore it: refit report prod --run r1\n", plain(noteLines(s)...))
	assert.Contains(t, Report(s.Report(time.Time{})), "\nSnapshots\n"+wayBack+"\n")
	assert.Contains(t, ReportMarkdown(s.Report(time.Time{})), "**2.** Unpack it.\n\n```\necho 'abc  x' &&\nunpack\n```\n")
	s.Phase = spec.PhaseFailed
	assert.Equal(t, wayBack, plain(noteLines(s)...))
}
