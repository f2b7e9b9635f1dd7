package fleet_test

import (
	"context"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/proxy"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// sizes are those of one history, and of the payloads of one input or result.
type sizes struct{ events, bytes, payload int }

// Temporal's defaults. It ends a workflow that passes a limit, and logs one that passes a warning level.
var (
	limits   = sizes{events: 51_200, bytes: 50 << 20, payload: 2 << 20}
	warnings = sizes{events: 10_240, bytes: 10 << 20, payload: 512 << 10}
)

// histories returns the fleet's own, oldest first.
func (s *scene) histories(f starter.Fleet) (all []*historypb.History) {
	s.Helper()
	for runID := f.Run.RunID; runID != ""; runID = continuation(all[len(all)-1]).GetNewExecutionRunId() {
		history := &historypb.History{}
		for events := s.client.GetWorkflowHistory(s.ctx, f.Run.WorkflowID, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			s.must(err)
			history.Events = append(history.Events, event)
		}
		all = append(all, history)
	}
	return all
}

func continuation(history *historypb.History) *historypb.WorkflowExecutionContinuedAsNewEventAttributes {
	return history.Events[len(history.Events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes()
}

// continuedIn says where the fleet stood each time that it continued as new.
func (s *scene) continuedIn(histories []*historypb.History) (places []string) {
	for _, history := range histories[:len(histories)-1] {
		progress := decode[contract.FleetProgress](s, continuation(history).GetInput().GetPayloads()[1])
		switch wave := progress.Status.Waves[progress.Wave]; {
		case progress.Status.Phase == spec.PhasePreflight:
			places = append(places, "the check")
		case progress.Started < len(wave.Clusters):
			places = append(places, wave.Name)
		default:
			places = append(places, "the soak of "+wave.Name)
		}
	}
	return places
}

// wantWithinLimits returns the largest sizes that it finds. Total has no payload.
func (s *scene) wantWithinLimits(histories []*historypb.History) (most, total sizes) {
	s.Helper()
	for _, history := range histories {
		most.events, most.bytes = max(most.events, len(history.Events)), max(most.bytes, history.Size())
		total.events, total.bytes = total.events+len(history.Events), total.bytes+history.Size()
		s.must(proxy.VisitPayloads(context.Background(), history, proxy.VisitPayloadsOptions{
			Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
				most.payload = max(most.payload, (&commonpb.Payloads{Payloads: payloads}).Size())
				return payloads, nil
			},
		}))
	}
	if most.events > limits.events || most.bytes > limits.bytes || most.payload > limits.payload {
		s.Errorf("the fleet has reached %+v, and Temporal's limits are %+v", most, limits)
	}
	return most, total
}
