package starter

import (
	"context"
	"fmt"
	"iter"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"
)

// history yields the run's events so far. An error is the last thing that it yields.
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
		}
	}
}

func decode[T any](payloads *commonpb.Payloads) (value T, err error) {
	err = converter.GetDefaultDataConverter().FromPayloads(payloads, &value)
	return value, err
}
