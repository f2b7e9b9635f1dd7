package spec

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func moved(step, from, to string, names ...string) NodeChange {
	return NodeChange{NodeOutcome{Step: step, VersionChange: VersionChange{from, to}}, names}
}

func TestVersionsKeepTheFirstBeforeAndTheLastAfter(t *testing.T) {
	release := func(step string, from, to int) []ReleaseChange {
		return []ReleaseChange{{Step: step, Name: "web", From: ReleaseRevision{Revision: from}, To: ReleaseRevision{Revision: to}}}
	}
	failed := moved("one", "v1.31.0", "v1.31.0", "c")
	failed.Unfinished = true
	first := Versions{VersionChange{"v1.32.0", "v1.33.0"}, []NodeChange{moved("one", "v1.32.0", "v1.33.0", "a", "b"), failed, moved("one", "v1.30.0", "v1.30.0", "d")}, release("one", 1, 2)}
	second := Versions{VersionChange{To: "v1.34.0"}, []NodeChange{moved("two", "v1.33.0", "v1.34.0", "a"), moved("two", "v1.31.0", "v1.34.0", "c"), moved("two", "v1.30.0", "v1.34.0", "d")}, release("two", 2, 3)}

	both := first.Then(second)

	assert.Equal(t, Versions{VersionChange{"v1.32.0", "v1.34.0"}, []NodeChange{
		moved("one", "v1.32.0", "v1.34.0", "a"), moved("one", "v1.32.0", "v1.33.0", "b"), moved("one", "v1.31.0", "v1.34.0", "c"), moved("two", "v1.30.0", "v1.34.0", "d"),
	}, release("one", 1, 3)}, both)
	assert.Equal(t, both, both.Then(second), "a step publishes its part again after each start")
	assert.Equal(t, release("one", 1, 2), first.Releases, "the earlier record was changed")
}

func TestVersionsOfManyNodesAndHopsStaySmall(t *testing.T) {
	var names []string
	for i := range 5000 {
		names = append(names, fmt.Sprintf("ip-10-120-%d-%d.eu-central-1.compute.internal", i/250, i%250))
	}
	var v Versions
	for minor := 31; minor < 35; minor++ {
		v = v.Then(Versions{Nodes: []NodeChange{moved(fmt.Sprint("hop-", minor), fmt.Sprint("v1.", minor), fmt.Sprint("v1.", minor+1), names...)}})
	}
	data, err := json.Marshal(v)
	assert.NoError(t, err)
	assert.Len(t, v.Nodes, 1)
	assert.Less(t, len(data), 256<<10)
}
