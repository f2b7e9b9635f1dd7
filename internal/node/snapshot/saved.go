package snapshot

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// facts are what the script has said of a snapshot. A name may come more than once.
type facts = url.Values

// Saved reads the result that the script gives once the snapshot is in its place.
func Saved(step spec.Step, place contract.SnapshotPlace, said string) (spec.SavedSnapshot, error) {
	f := facts{}
	for field := range strings.SplitSeq(said, "\t") {
		name, value, _ := strings.Cut(field, "=")
		f.Add(name, value)
	}
	bytes, err := strconv.ParseInt(f.Get("bytes"), 10, 64)
	if err != nil || !checksum.MatchString(f.Get("sha256")) || f.Get("name") == "" {
		return spec.SavedSnapshot{}, fmt.Errorf("the action ended well, but gave no result, so %s may not exist. "+
			"A job's pod must not be deleted, and with a preset, exec must run its input with sh and pass the output on", place.Path)
	}
	s := *step.Snapshot
	saved := spec.SavedSnapshot{
		Step: step.Name, Node: place.Node, Path: Path(s, f.Get("name")), Bytes: bytes, SHA256: f.Get("sha256"),
		Format: f.Get("format"), Verified: verified(f), Version: place.Version,
	}
	if s.OnTheWorker() {
		saved.Node, saved.Worker = "", f.Get("host")
	}
	saved.Restore = restore{saved, f, place.Servers}.steps(s.UsedPreset())
	return saved, nil
}

// Path is that of the file of the snapshot with a name.
func Path(s spec.Snapshot, name string) string { return path.Join(s.Dir, name, fileName) }

func verified(f facts) string {
	keys := ""
	if f.Has("keys") {
		keys = ", and it has " + f.Get("keys") + " keys"
	}
	switch {
	case f.Has("hash"):
		return "etcd's integrity hash matches" + keys
	case f.Has("integrity"):
		return "SQLite's integrity check passes" + keys
	}
	return "only that the file is not empty"
}
