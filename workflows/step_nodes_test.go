package workflows

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

func TestALongRollContinuesAsNewAndLosesNothing(t *testing.T) {
	const nodes = batchSize + 7
	var carried contract.Result
	for run, want := range []int{batchSize, 7} {
		w, u := newWorld(t, nodes, rollStep)
		w.OnSignalExternalWorkflow(mock.Anything, mock.Anything, mock.Anything, contract.Progress{}.SignalName(), mock.Anything).Return(nil)
		in := contract.StepInput{Spec: u.Steps[0], Version: u.Version}
		in.Owner.WorkflowID = "parent"
		w.ExecuteWorkflow(contract.WorkflowNodesStep, in, carried)
		if w.calls[contract.UpgradeNode.Name] != want || w.calls[contract.ReleaseNode.Name] != want {
			t.Fatalf("run %d made the calls %v, want %d nodes upgraded and released", run, w.calls, want)
		}
		if next, ok := errors.AsType[*workflow.ContinueAsNewError](w.GetWorkflowError()); ok && run == 0 {
			if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &in, &carried); err != nil || w.calls[contract.Forbid.Name] > 0 {
				t.Fatalf("the step was closed before it continued, or can't be read: %v", err)
			}
			continue
		}
		var result contract.Result
		if err := w.GetWorkflowResult(&result); err != nil || result.Summary != fmt.Sprint(nodes, " upgraded") {
			t.Errorf("run %d ended with %+v, %v", run, result, err)
		}
	}
}

func TestARollAnswersForTheTurnsThatItTakesOver(t *testing.T) {
	for name, c := range map[string]struct {
		end  contract.TurnEnd
		want string
	}{
		"one that passes": {want: "3 upgraded"},
		"one that fails":  {contract.TurnEnd{ErrorType: spec.ErrorFailed, Message: "node n0 broke"}, "node n0 broke"},
		"one that is cut": {contract.TurnEnd{Stopped: true}, "workflow earlier/n0 was cancelled or terminated"},
	} {
		w, u := newWorld(t, 3, "{nodes: {maxUnavailable: 2, canary: false, upgrade: {exec: [x]}}}")
		w.OnSignalExternalWorkflow(mock.Anything, mock.Anything, mock.Anything, contract.Progress{}.SignalName(), mock.Anything).Return(nil)
		always(w, contract.AwaitTurn, c.end, nil)
		in, carried := contract.StepInput{Spec: u.Steps[0], Version: u.Version}, contract.Result{}
		in.Owner.WorkflowID = "parent"
		carried.Roll.Open = []contract.OpenTurn{{Node: contract.Node{Name: "n0", UID: "0"}, WorkflowID: "earlier/n0"}}
		w.ExecuteWorkflow(contract.WorkflowNodesStep, in, carried)
		var result contract.Result
		err := w.GetWorkflowResult(&result)
		require.Contains(t, fmt.Sprint(result.Summary, err), c.want, name)
		require.LessOrEqual(t, w.calls[contract.UpgradeNode.Name], 2, name)
	}
}

func TestACancelReachesATurnThatWasTakenOverAndWaitsForIt(t *testing.T) {
	w, u := newWorld(t, 1, "{nodes: {maxUnavailable: 2, canary: false, upgrade: {exec: [x]}}}")
	always(w, contract.AwaitTurn, contract.TurnEnd{}, nil)
	began, cancels := w.Now(), 0
	var settledAfter time.Duration
	answer(w, contract.Forbid, func(contract.Run) (contract.Marks, error) {
		settledAfter = w.Now().Sub(began)
		return contract.Marks{}, nil
	})
	w.OnSignalExternalWorkflow(mock.Anything, mock.Anything, mock.Anything, contract.Progress{}.SignalName(), mock.Anything).Return(nil)
	w.OnActivity(contract.AwaitTurn.Name, mock.Anything, mock.Anything).After(10*time.Second).Return(contract.TurnEnd{Stopped: true}, nil)
	w.OnRequestCancelExternalWorkflow(mock.Anything, "earlier/n0", "").Run(func(mock.Arguments) { cancels++ }).Return(nil)
	w.RegisterDelayedCallback(w.CancelWorkflow, 5*time.Second)
	in, carried := contract.StepInput{Spec: u.Steps[0], Version: u.Version}, contract.Result{}
	in.Owner.WorkflowID = "parent"
	carried.Roll.Open = []contract.OpenTurn{{Node: contract.Node{Name: "n0", UID: "0"}, WorkflowID: "earlier/n0"}}
	w.ExecuteWorkflow(contract.WorkflowNodesStep, in, carried)
	require.True(t, temporal.IsCanceledError(w.GetWorkflowError()), w.GetWorkflowError())
	require.Equal(t, 1, cancels)
	require.GreaterOrEqual(t, settledAfter, 10*time.Second)
}

func TestANodeKeptBackDoesNotHideThatOthersKeepJoining(t *testing.T) {
	w, _ := newWorld(t, 0, rollStep)
	answer(w, contract.ListDueNodes, func(in contract.NodesInput) (contract.DueNodes, error) {
		if len(in.Rolled) > maxPasses {
			return contract.DueNodes{Selected: 2}, nil
		}
		return contract.DueNodes{Nodes: []contract.Node{{Name: fmt.Sprint("joined-", len(in.Rolled))}}, Due: 2, Selected: 2, KeptBack: 1}, nil
	})
	if s := w.upgrade(t); !strings.Contains(s.Message, "nodes keep joining") {
		t.Errorf("the run ended as %s: %s", s.Phase, s.Message)
	}
}

func TestOnlyANodeThatItsOwnTurnLeftDownGoesFirst(t *testing.T) {
	r := nodesStep{roll: &contract.RollProgress{Again: []string{"again"}}}
	require.Equal(t, []string{"again", "left"}, roll.Names(r.leftDown([]contract.Node{
		{Name: "down", Down: true},
		{Name: "again", Down: true},
		{Name: "left", Down: true, Left: contract.LeftFailed},
		{Name: "up", Left: contract.LeftFailed},
		{Name: "other-role", Down: true, Left: contract.LeftFailed, ControlPlane: true},
	})))
}

func TestARollSaysWhereTheOtherNodesAre(t *testing.T) {
	for want, due := range map[string]contract.DueNodes{
		"1 upgraded":                               {Selected: 1},
		"1 upgraded, 2 already at v1.33.4":         {Selected: 3},
		"1 upgraded, 2 already at or past v1.33.4": {Selected: 3, Past: 1},
		"1 upgraded, 2 already past v1.33.4":       {Selected: 3, Past: 2},
	} {
		require.Equal(t, want, rollSummary(1, due, "v1.33.4"))
	}
}
