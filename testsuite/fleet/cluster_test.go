package fleet_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	commandpb "go.temporal.io/api/command/v1"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	from, to = "v1.33.6", "v1.34.3"
	// signalFinish lets a run go on that holds.
	signalFinish = "finish"
	// A watch of up to briefSoak passes at once. A longer one stays open, and has come as far as stretch when it is cancelled.
	briefSoak, stretch = time.Minute, 10 * time.Minute
)

// A standIn is one cluster's worker, as a fleet sees it.
type standIn struct {
	t    testing.TB
	name string

	blockers []spec.Finding
	// holds keeps its run open, and failure is the message that it fails with.
	holds   bool
	failure string

	// runs has the run IDs of its upgrades, and watches how long each watch was to last.
	runs    []string
	watches []time.Duration
	// done is its last run, if that has succeeded, and member says for which fleet.
	done   *spec.ClusterStatus
	member contract.Member
}

func (c *standIn) activity(name string, input *commonpb.Payloads) *commonpb.Payloads {
	if name == contract.AwaitCluster.Name {
		return nil
	}
	in, digest := decode[contract.ClusterInput](c.t, input.GetPayloads()[0]), contract.DigestFiles(contract.Files{"cluster": c.name})
	pins := []contract.Pin{{Of: contract.DigestFiles(contract.Files{"ref": "main"}), Value: "4b825dc642cb6eb9a060e54bf8d69288fbee4904"}}
	if name == contract.PrepareTurn.Name {
		if in.Digest != digest || !slices.Equal(in.Pins, pins) {
			c.t.Errorf("at its turn %s has the digest %q and the pins %v, which are not those of its check", c.name, in.Digest, in.Pins)
		}
		return encode(c.t, contract.ClusterLook{Input: in.Upgrade.RawMessage})
	}
	look := contract.ClusterLook{From: from, To: to, Blockers: c.blockers, Pins: pins, Digest: digest}
	if c.member.Campaign == in.Campaign {
		look.Done = c.done
	}
	return encode(c.t, look)
}

// workflow returns what an Upgrade or a WaveSoak does next.
func (c *standIn) workflow(runID string, events []*historypb.HistoryEvent) []*commandpb.Command {
	start := events[0].GetWorkflowExecutionStartedEventAttributes()
	isCancelled := slices.ContainsFunc(events, func(e *historypb.HistoryEvent) bool {
		return e.GetWorkflowExecutionCancelRequestedEventAttributes() != nil
	})
	if start.GetWorkflowType().GetName() == contract.WorkflowWaveSoak {
		return c.watch(decode[contract.WaveSoakInput](c.t, start.GetInput().GetPayloads()[0]), isCancelled)
	}
	if !slices.Contains(c.runs, runID) {
		c.runs, c.done, c.member = append(c.runs, runID), nil, decode[contract.Member](c.t, start.GetMemo().GetFields()[contract.MemoMember])
	}
	mayFinish := slices.ContainsFunc(events, func(e *historypb.HistoryEvent) bool {
		return e.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == signalFinish
	})
	status := c.succeeded(runID)
	switch {
	case isCancelled:
		status.Phase = spec.PhaseCancelled
		return cancelled(encode(c.t, status))
	case c.holds && !mayFinish:
		return nil
	case c.failure != "":
		status.Phase, status.Message = spec.PhaseFailed, c.failure
		return fail(status)
	}
	c.done = &spec.ClusterStatus{Name: c.name, State: spec.ClusterSucceeded, RunID: runID, Earlier: true}
	return complete(encode(c.t, status))
}

func (c *standIn) watch(in contract.WaveSoakInput, isCancelled bool) []*commandpb.Command {
	if !slices.Contains(c.watches, in.For) {
		c.watches = append(c.watches, in.For)
	}
	switch {
	case isCancelled:
		return cancelled(encode(c.t, contract.WaveSoaked{Watched: stretch}))
	case in.For <= briefSoak:
		return complete(encode(c.t, contract.WaveSoaked{Watched: in.For}))
	}
	return nil
}

// succeeded is the result of a run with four steps and 50 nodes, which takes about 5 KiB.
func (c *standIn) succeeded(runID string) spec.Status {
	now, id := time.Now().UTC(), spec.WorkflowID(c.name)
	var nodes spec.NodeChange
	var spans []spec.Span
	for i := range 50 {
		nodes.Names = append(nodes.Names, fmt.Sprintf("ip-10-20-30-%d.eu-west-1.compute.internal", i))
	}
	for _, name := range nodes.Names[:5] {
		spans = append(spans, spec.Span{Name: name, Seconds: 312.456})
	}
	status := spec.Status{
		Cluster: c.name, WorkflowID: id, RunID: runID, Phase: spec.PhaseSucceeded, From: from, To: to, StartedAt: now, EndedAt: now,
		Versions: &spec.Versions{ControlPlane: spec.VersionChange{From: from, To: to}, Nodes: []spec.NodeChange{nodes}},
	}
	for _, kind := range []string{"snapshot", "terraform", "nodes", "helm"} {
		status.Steps = append(status.Steps, spec.StepStatus{
			Name: kind, Kind: kind, State: spec.StepDone, WorkflowID: id + "/" + kind, StartedAt: now, EndedAt: now,
			Summary: "50/50 done", Changes: []string{"upgraded 50 nodes from " + from + " to " + to}, Slowest: spans,
		})
	}
	return status
}
