package logs

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/internal/action/worklog"
	"github.com/refit-project/refit/internal/contract"
)

const (
	// A worker that the run has used is waited for longer than one that is only listed.
	patience      = 10 * time.Second
	shortPatience = 2 * time.Second
)

var errAway = errors.New("no worker answers")

// source reads one state folder's logs.
type source interface {
	list(context.Context, contract.ListLogs) (contract.LogList, error)
	read(context.Context, contract.ReadLog) (contract.LogPage, error)
}

// onDisk is this machine's state folder, which needs no worker.
type onDisk struct{ worklog.Cluster }

func (d onDisk) list(_ context.Context, request contract.ListLogs) (contract.LogList, error) {
	return d.List(request)
}

func (d onDisk) read(_ context.Context, request contract.ReadLog) (contract.LogPage, error) {
	return d.Read(request)
}

// served is a state folder elsewhere, whose worker is asked through Temporal.
type served struct {
	client  client.Client
	cluster string
	place
	// runID is that of the folder's Logs workflow, once that has ended well.
	runID string
}

func (s *served) list(ctx context.Context, request contract.ListLogs) (contract.LogList, error) {
	return ask[contract.LogList](ctx, s, contract.QueryListLogs, request)
}

func (s *served) read(ctx context.Context, request contract.ReadLog) (contract.LogPage, error) {
	return ask[contract.LogPage](ctx, s, contract.QueryReadLog, request)
}

func ask[Answer contract.LogList | contract.LogPage, Question contract.ListLogs | contract.ReadLog](ctx context.Context, s *served, query string, question Question) (answer Answer, _ error) {
	// Of a deadline, the SDK would give the request only half.
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	wait := shortPatience
	if s.used {
		wait = patience
	}
	defer time.AfterFunc(wait, cancel).Stop()
	id := contract.LogsWorkflowID(s.cluster, s.folder)
	err := s.prepare(asking, id)
	if err == nil {
		encoded, queryErr := s.client.QueryWorkflow(asking, id, s.runID, query, question)
		if err = queryErr; err == nil {
			return answer, encoded.Get(&answer)
		}
	}
	s.runID = ""
	_, noPoller := errors.AsType[*serviceerror.FailedPrecondition](err)
	_, unanswered := errors.AsType[*serviceerror.DeadlineExceeded](err)
	if ctx.Err() == nil && (asking.Err() != nil || noPoller || unanswered || temporal.IsTimeoutError(err)) {
		return answer, errAway
	}
	return answer, fmt.Errorf("asking for the output in %s: %w", s.place, err)
}

// prepare starts the folder's Logs workflow only if Temporal has none that can be queried.
func (s *served) prepare(ctx context.Context, id string) error {
	if s.runID != "" {
		return nil
	}
	d, _ := s.client.DescribeWorkflowExecution(ctx, id, "") // the start meets any error but NotFound too
	if info := d.GetWorkflowExecutionInfo(); info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		s.runID = info.GetExecution().GetRunId()
		return nil
	}
	run, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: contract.FolderQueue(s.cluster, s.folder), StaticSummary: "serves refit logs",
		WorkflowExecutionTimeout: time.Minute, WorkflowTaskTimeout: shortPatience,
	}, contract.WorkflowLogs)
	if err != nil {
		return err
	}
	s.runID = run.GetRunID()
	return run.Get(ctx, nil)
}
