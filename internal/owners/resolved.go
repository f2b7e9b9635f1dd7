package owners

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/wire"
)

// Resolved reads a run's whole upgrade from its history, where it is the result of
// the first activity. Handing it to every activity would swell the other histories.
func (t Temporal) Resolved(ctx context.Context, owner mark.Owner) (resolved wire.Resolved, err error) {
	events := t.Client.GetWorkflowHistory(ctx, owner.WorkflowID, owner.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return resolved, fault.Transientf("waiting for Temporal: %w", err)
		}
		if first := event.GetActivityTaskCompletedEventAttributes(); first != nil {
			err := converter.GetDefaultDataConverter().FromPayloads(first.GetResult(), &resolved)
			return resolved, err
		}
	}
	return resolved, fmt.Errorf("the history of %s doesn't have its upgrade", owner)
}
