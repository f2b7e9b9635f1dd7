package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func TestASkipInOneHopDoesNotExcuseTheNext(t *testing.T) {
	w, u := newWorld(t, 1, rollStep+", {run: {exec: [x]}}", "onFailure: ask")
	resolved := contract.Resolved{Run: contract.Run{Cluster: "prod", Owner: contract.Owner{WorkflowID: "default-test-workflow-id"}}, Upgrade: u}
	resolved.Hops = []contract.Hop{{Hop: spec.Hop{Version: "v1.33", Steps: []string{"nodes"}}}, {Hop: spec.Hop{Version: "v1.34", Steps: []string{"run"}}}}
	always(w, contract.Resolve, resolved, nil)
	always(w, contract.RecordHop, contract.None{}, nil)
	always(w, contract.UpgradeNode, contract.Outcome{}, failure("broken"))
	answer(w, contract.AwaitHop, func(in contract.AwaitHopInput) (contract.None, error) {
		if in.Version == "v1.34" {
			return contract.None{}, failure("the control plane did not reach v1.34")
		}
		return contract.None{}, nil
	})
	w.at(t, time.Hour, func(s spec.Status) { w.tell(spec.VerbSkip, s.Question.ID) })

	status := w.upgrade(t)
	require.Equal(t, spec.PhaseFailed, status.Phase)
	require.Contains(t, status.Message, "did not reach v1.34")
}
