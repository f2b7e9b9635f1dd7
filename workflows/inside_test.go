package workflows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/refit-project/refit/internal/roll"
	"github.com/refit-project/refit/internal/wire"
)

func TestANodeKeptBackDoesNotHideThatOthersKeepJoining(t *testing.T) {
	w, _ := newWorld(t, 0, rollStep)
	answer(w, wire.ListDueNodes, func(in wire.Nodes) (wire.Due, error) {
		if len(in.Rolled) > maxPasses {
			return wire.Due{Selected: 2}, nil
		}
		return wire.Due{Nodes: []roll.Node{{Name: fmt.Sprint("joined-", len(in.Rolled))}}, Due: 2, Selected: 2, KeptBack: 1}, nil
	})
	if s := w.upgrade(t); !strings.Contains(s.Message, "nodes keep joining") {
		t.Errorf("the run ended as %s: %s", s.Phase, s.Message)
	}
}
