package fleet_test

import (
	"context"
	"sync"
	"testing"
	"time"

	commandpb "go.temporal.io/api/command/v1"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	querypb "go.temporal.io/api/query/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/spec"
)

// standIns serve the clusters' task queues. They use Temporal's API directly: a thousand workers of the SDK
// would each have a sticky queue and several polls more, and cost more than the fleet that is measured.
type standIns struct {
	t       testing.TB
	service workflowservice.WorkflowServiceClient
	polls   sync.WaitGroup

	mu     sync.Mutex
	byName map[string]*standIn
}

func newStandIns(t testing.TB, c client.Client) *standIns {
	s := &standIns{t: t, service: c.WorkflowService(), byName: map[string]*standIn{}}
	t.Cleanup(s.polls.Wait)
	return s
}

// serve polls until the test ends.
func (s *standIns) serve(clusters ...spec.FleetCluster) {
	for _, cluster := range clusters {
		for _, take := range []func(context.Context, string){s.takeActivity, s.takeWorkflowTask} {
			s.polls.Go(func() {
				for s.t.Context().Err() == nil {
					ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
					take(ctx, cluster.Name)
					cancel()
				}
			})
		}
	}
}

// with reads or changes one stand-in.
func (s *standIns) with(name string, use func(*standIn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[name] == nil {
		s.byName[name] = &standIn{t: s.t, name: name}
	}
	use(s.byName[name])
}

func (s *standIns) seen(name string) (now standIn) {
	s.with(name, func(c *standIn) { now = *c })
	return now
}

func queueOf(cluster string) *taskqueuepb.TaskQueue {
	return &taskqueuepb.TaskQueue{Name: spec.TaskQueue(cluster), Kind: enumspb.TASK_QUEUE_KIND_NORMAL}
}

// takeActivity minds no error, and nor does takeWorkflowTask. Temporal offers a task again unless it has become pointless.
func (s *standIns) takeActivity(ctx context.Context, cluster string) {
	task, _ := s.service.PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{Namespace: client.DefaultNamespace, TaskQueue: queueOf(cluster)})
	if len(task.GetTaskToken()) == 0 {
		return
	}
	answer := &workflowservice.RespondActivityTaskCompletedRequest{Namespace: client.DefaultNamespace, TaskToken: task.GetTaskToken()}
	s.with(cluster, func(c *standIn) { answer.Result = c.activity(task.GetActivityType().GetName(), task.GetInput()) })
	_, _ = s.service.RespondActivityTaskCompleted(ctx, answer)
}

func (s *standIns) takeWorkflowTask(ctx context.Context, cluster string) {
	task, _ := s.service.PollWorkflowTaskQueue(ctx, &workflowservice.PollWorkflowTaskQueueRequest{Namespace: client.DefaultNamespace, TaskQueue: queueOf(cluster)})
	if len(task.GetTaskToken()) == 0 {
		return
	}
	running := encode(s.t, spec.Status{Cluster: cluster, Phase: spec.PhaseRunning})
	if task.GetQuery() != nil {
		_, _ = s.service.RespondQueryTaskCompleted(ctx, &workflowservice.RespondQueryTaskCompletedRequest{
			Namespace: client.DefaultNamespace, TaskToken: task.GetTaskToken(), CompletedType: enumspb.QUERY_RESULT_TYPE_ANSWERED, QueryResult: running,
		})
		return
	}
	answer := &workflowservice.RespondWorkflowTaskCompletedRequest{
		Namespace: client.DefaultNamespace, TaskToken: task.GetTaskToken(), QueryResults: map[string]*querypb.WorkflowQueryResult{},
	}
	for id := range task.GetQueries() {
		answer.QueryResults[id] = &querypb.WorkflowQueryResult{ResultType: enumspb.QUERY_RESULT_TYPE_ANSWERED, Answer: running}
	}
	s.with(cluster, func(c *standIn) {
		answer.Commands = c.workflow(task.GetWorkflowExecution().GetRunId(), task.GetHistory().GetEvents())
	})
	_, _ = s.service.RespondWorkflowTaskCompleted(ctx, answer)
}

func complete(result *commonpb.Payloads) []*commandpb.Command {
	return []*commandpb.Command{{
		CommandType: enumspb.COMMAND_TYPE_COMPLETE_WORKFLOW_EXECUTION,
		Attributes: &commandpb.Command_CompleteWorkflowExecutionCommandAttributes{
			CompleteWorkflowExecutionCommandAttributes: &commandpb.CompleteWorkflowExecutionCommandAttributes{Result: result},
		},
	}}
}

func cancelled(details *commonpb.Payloads) []*commandpb.Command {
	return []*commandpb.Command{{
		CommandType: enumspb.COMMAND_TYPE_CANCEL_WORKFLOW_EXECUTION,
		Attributes: &commandpb.Command_CancelWorkflowExecutionCommandAttributes{
			CancelWorkflowExecutionCommandAttributes: &commandpb.CancelWorkflowExecutionCommandAttributes{Details: details},
		},
	}}
}

func fail(status spec.Status) []*commandpb.Command {
	failure := temporal.GetDefaultFailureConverter().ErrorToFailure(temporal.NewNonRetryableApplicationError(status.Message, spec.ErrorFailed, nil, status))
	return []*commandpb.Command{{
		CommandType: enumspb.COMMAND_TYPE_FAIL_WORKFLOW_EXECUTION,
		Attributes: &commandpb.Command_FailWorkflowExecutionCommandAttributes{
			FailWorkflowExecutionCommandAttributes: &commandpb.FailWorkflowExecutionCommandAttributes{Failure: failure},
		},
	}}
}

func encode[T any](t testing.TB, value T) *commonpb.Payloads {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(value)
	if err != nil {
		t.Errorf("encoding a %T: %v", value, err)
	}
	return payloads
}

func decode[T any](t testing.TB, payload *commonpb.Payload) (value T) {
	if err := converter.GetDefaultDataConverter().FromPayload(payload, &value); err != nil {
		t.Errorf("decoding a %T: %v", value, err)
	}
	return value
}
