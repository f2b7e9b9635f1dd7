package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// history yields the run's events so far, and those of the runs in which it has continued. An error is the last thing that it yields.
func (r Run) history(ctx context.Context) iter.Seq2[*historypb.HistoryEvent, error] {
	return func(yield func(*historypb.HistoryEvent, error) bool) {
		for events := r.client.GetWorkflowHistory(ctx, r.WorkflowID, r.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				yield(nil, fmt.Errorf("reading the history of %s: %w", r.WorkflowID, err))
				return
			}
			if !yield(event, nil) {
				return
			}
			if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId(); next != "" && r.isFleet {
				events = r.client.GetWorkflowHistory(ctx, r.WorkflowID, next, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			}
		}
	}
}

func decodePayload[T any](payload *commonpb.Payload) (value T, err error) {
	err = converter.GetDefaultDataConverter().FromPayload(payload, &value)
	return value, err
}

func decode[T any](payloads *commonpb.Payloads) (value T, err error) {
	err = converter.GetDefaultDataConverter().FromPayloads(payloads, &value)
	return value, err
}

// Is reports whether the run was started with the same upgrade, so that Start would attach to it.
func (r Run) Is(ctx context.Context, u spec.Upgrade) (bool, error) {
	started, err := r.started(ctx)
	if err != nil {
		return false, fmt.Errorf("reading the upgrade that is running on %s: %w", r.Cluster, err)
	}
	running, valid := inputOf(started)
	if !valid {
		return false, nil
	}
	if _, stated := started.GetMemo().GetFields()[contract.MemoFormat]; !stated {
		running, u = spec.WithFormat1Defaults(running), spec.WithFormat1Defaults(u)
	}
	want, err := specfile.Encode(u)
	theirs, _ := specfile.Encode(running) // what has been decoded can be encoded
	return err == nil && bytes.Equal(theirs, want), err
}

func (r Run) started(ctx context.Context) (*historypb.WorkflowExecutionStartedEventAttributes, error) {
	for first, err := range r.history(ctx) {
		return first.GetWorkflowExecutionStartedEventAttributes(), err
	}
	return nil, fmt.Errorf("the history of %s is empty", r.WorkflowID)
}

func inputOf(started *historypb.WorkflowExecutionStartedEventAttributes) (u spec.Upgrade, valid bool) {
	raw, _ := decode[json.RawMessage](started.GetInput()) // then Decode refuses it
	u, err := specfile.DecodeStored(raw)
	return u, err == nil
}

// ClusterUID returns the UID of the kube-system namespace that the run is pinned
// to, or "" if it hasn't reached its cluster yet. It needs no worker.
func (r Run) ClusterUID(ctx context.Context) (string, error) {
	_, uid, err := r.Resolved(ctx)
	return uid, err
}
