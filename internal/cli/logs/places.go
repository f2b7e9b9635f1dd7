package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	historiesAtOnce = 8
	// A worker polls anew every minute, but Temporal lists a dead one for five.
	stalePoller = 70 * time.Second
)

// place is a state folder that may have some of a run's logs.
type place struct {
	folder, host string
	// used is true if the run's history shows work there.
	used bool
}

func (p place) String() string {
	if p.host == "" {
		return "the state folder with the ID " + p.folder
	}
	return fmt.Sprintf("the state folder with the ID %s, last seen on %s", p.folder, p.host)
}

type execution struct{ workflowID, runID string }

// finder learns from a run's histories where its work was done. It reads a closed history only once.
type finder struct {
	client client.Client
	Request

	mu     sync.Mutex
	places map[string]place
	// closed has the workflows that each one started.
	closed map[execution][]execution
}

func (f *finder) note(identity, folder string, used bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	host, own := contract.PlaceOfWorker(identity)
	if folder = cmp.Or(folder, own); folder != own {
		host = ""
	}
	if known := f.places[folder]; folder != "" {
		f.places[folder] = place{folder, cmp.Or(host, known.host), used || known.used}
	}
}

func (f *finder) known() []place {
	return slices.SortedFunc(maps.Values(f.places), func(a, b place) int { return strings.Compare(a.folder, b.folder) })
}

// askWorkers adds the folders of the workers that are up. A repair's undos are in no history of the run.
func (f *finder) askWorkers(ctx context.Context) {
	d, _ := f.client.DescribeTaskQueue(ctx, spec.TaskQueue(f.Run.Cluster), enumspb.TASK_QUEUE_TYPE_WORKFLOW) // the histories will do
	for _, poller := range d.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < stalePoller {
			f.note(poller.GetIdentity(), "", false)
		}
	}
}

func (f *finder) readHistories(ctx context.Context) error {
	for level := []execution{{f.Run.WorkflowID, f.Run.RunID}}; len(level) > 0; {
		started := make([][]execution, len(level))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(historiesAtOnce)
		for i, e := range level {
			group.Go(func() (err error) {
				started[i], err = f.read(ctx, e)
				if _, expired := errors.AsType[*serviceerror.NotFound](err); expired { // a child's retention ends first
					return nil
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("reading the history of %s: %w", f.Run.WorkflowID, err)
		}
		level = slices.Concat(started...)
	}
	return nil
}

func (f *finder) read(ctx context.Context, e execution) (started []execution, _ error) {
	f.mu.Lock()
	started, done := f.closed[e]
	f.mu.Unlock()
	if done {
		return started, nil
	}
	d, err := f.client.DescribeWorkflowExecution(ctx, e.workflowID, e.runID)
	if err != nil {
		return nil, err
	}
	for _, pending := range d.GetPendingActivities() {
		if runsWork(pending.GetActivityType().GetName()) {
			f.note(pending.GetLastWorkerIdentity(), "", true)
		}
	}
	workers := map[int64]string{} // by the event that scheduled the work
	for events := f.client.GetWorkflowHistory(ctx, e.workflowID, e.runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		f.noteWork(event, workers)
		if child := event.GetChildWorkflowExecutionStartedEventAttributes(); child != nil && f.mayHaveWanted(child) {
			started = append(started, execution{child.GetWorkflowExecution().GetWorkflowId(), child.GetWorkflowExecution().GetRunId()})
		}
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			started = append(started, execution{e.workflowID, next.GetNewExecutionRunId()})
		}
	}
	for _, identity := range workers { // of work that was cancelled, or ended with an error of refit's own
		f.note(identity, "", true)
	}
	if d.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.closed[e] = started
	}
	return started, nil
}

func (f *finder) noteWork(event *historypb.HistoryEvent, workers map[int64]string) {
	if a := event.GetActivityTaskScheduledEventAttributes(); a != nil && runsWork(a.GetActivityType().GetName()) {
		workers[event.GetEventId()] = ""
	}
	if a := event.GetActivityTaskStartedEventAttributes(); a != nil {
		if _, isWork := workers[a.GetScheduledEventId()]; isWork {
			workers[a.GetScheduledEventId()] = a.GetIdentity()
		}
	}
	if a := event.GetActivityTaskCompletedEventAttributes(); a != nil {
		if identity, isWork := workers[a.GetScheduledEventId()]; isWork {
			out := outcomeIn(a.GetResult())
			f.note(identity, out.Folder, out.Phase != contract.WorkForbidden && out.Phase != contract.WorkNotStarted)
			delete(workers, a.GetScheduledEventId())
		}
	}
}

func outcomeIn(result *commonpb.Payloads) (out contract.Outcome) {
	_ = converter.GetDefaultDataConverter().FromPayloads(result, &out) // then the worker's identity says where
	return out
}

// mayHaveWanted goes by a child's ID, which is refit/CLUSTER/OWNER/STEP[.N][/NODE].
func (f *finder) mayHaveWanted(child *historypb.ChildWorkflowExecutionStartedEventAttributes) bool {
	path, isStep := strings.CutPrefix(child.GetWorkflowExecution().GetWorkflowId(), spec.WorkflowID(f.Run.Cluster)+"/")
	parts := strings.Split(path, "/")
	if !isStep || len(parts) < 2 {
		return false
	}
	return (f.Step == "" || strings.HasPrefix(parts[1]+".", f.Step+".")) && (f.Node == "" || len(parts) == 2 || f.Node == parts[2])
}

func runsWork(activity string) bool {
	return slices.ContainsFunc(contract.Activities(), func(d contract.Declaration) bool {
		return d.Name == activity && d.Result == reflect.TypeFor[contract.Outcome]()
	})
}
