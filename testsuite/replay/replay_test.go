// Package replay checks that today's workflows can carry on runs that earlier
// code started.
//
// The histories in testdata come from real runs. To add a set, under a new name:
//
//	go test -count=1 ./testsuite/e2e ./testsuite/fleet -record NAME
//
// Delete a set only if no run of the code that made it can still be open.
package replay

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/service/webhook"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/workflows"
)

func TestHistoriesReplay(t *testing.T) {
	for path, history := range histories(t) {
		t.Run(path, func(t *testing.T) {
			replayer := worker.NewWorkflowReplayer()
			workflows.Register(replayer)
			webhook.RegisterWorkflow(replayer)
			// Workflows read their own IDs, which a replayer would otherwise make up.
			start := started(history)
			original := workflow.Execution{ID: start.GetWorkflowId(), RunID: start.GetOriginalExecutionRunId()}
			err := replayer.ReplayWorkflowHistoryWithOptions(logging.Temporal(zap.NewNop()), history, worker.ReplayWorkflowHistoryOptions{OriginalExecution: original})
			if err != nil {
				t.Errorf("a run in progress would not survive this code. Guard the change with workflow.GetVersion.\n%v", err)
			}
		})
	}
}

func TestEveryWorkflowHasHistories(t *testing.T) {
	recorded := map[string]bool{}
	for _, history := range histories(t) {
		recorded[fmt.Sprint(started(history).GetWorkflowType().GetName(), " ", history.Events[len(history.Events)-1].GetEventType())] = true
	}
	var registered names
	workflows.Register(&registered)
	webhook.RegisterWorkflow(&registered)
	for _, name := range registered {
		endings := []enumspb.EventType{enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED}
		switch name {
		case contract.WorkflowNotify: // one activity, with nothing after it
			endings = endings[:1]
		case contract.WorkflowNodesStep, spec.WorkflowFleet:
			endings = append(endings, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW)
		case spec.WorkflowRepair, "Delivery", "FleetDelivery": // which a cancel doesn't stop, or nothing cancels
		default:
			endings = append(endings, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED)
		}
		for _, ending := range endings {
			if !recorded[fmt.Sprint(name, " ", ending)] {
				t.Errorf("no history of %s ends with %s", name, ending)
			}
		}
	}
}

type names []string

func (n *names) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) {
	*n = append(*n, options.Name)
}

func started(history *historypb.History) *historypb.WorkflowExecutionStartedEventAttributes {
	return history.Events[0].GetWorkflowExecutionStartedEventAttributes()
}

func histories(t *testing.T) map[string]*historypb.History {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*", "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no histories: %v", err)
	}
	all := map[string]*historypb.History{}
	for _, path := range paths {
		if all[path], err = read(path); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	return all
}

func read(path string) (*historypb.History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return client.HistoryFromJSON(unpacked, client.HistoryJSONOptions{})
}
