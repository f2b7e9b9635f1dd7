package starter

import (
	"context"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/refit-project/refit/spec"
)

// message is a signal, or an update that the run accepted.
type message struct {
	verb     spec.Verb
	steer    spec.Steer
	identity string
	accepted bool
	// seen is the workflow's own time when it got the message, or zero if it hasn't yet.
	seen time.Time
}

// messages reads from the history what the run was sent, oldest first.
func (r Run) messages(ctx context.Context) (all []message, _ error) {
	var now time.Time
	add := func(m message, input *commonpb.Payloads) {
		var err error
		if m.steer, err = decode[spec.Steer](input); err == nil { // or it is no verb, or was dropped
			all = append(all, m)
		}
	}
	for event, err := range r.history(ctx) {
		if err != nil {
			return nil, err
		}
		switch event.GetEventType() {
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED:
			now = event.GetEventTime().AsTime()
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			for i := len(all) - 1; i >= 0 && all[i].seen.IsZero(); i-- {
				all[i].seen = now
			}
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
			signal := event.GetWorkflowExecutionSignaledEventAttributes()
			add(message{verb: spec.Verb(signal.GetSignalName()), identity: signal.GetIdentity()}, signal.GetInput())
		case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED:
			update := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest()
			add(message{verb: spec.Verb(update.GetInput().GetName()), identity: update.GetMeta().GetIdentity(), accepted: true, seen: now},
				update.GetInput().GetArgs())
		}
	}
	return all, nil
}

// nameSenders names the client that sent each decision that has no By: workflow
// code can't see it. Those that known has already cost no second look.
func (r Run) nameSenders(ctx context.Context, decisions, known []spec.Decision) {
	unseen := false
	for i, d := range decisions {
		if d.By != "" {
			continue
		}
		if k := slices.IndexFunc(known, func(k spec.Decision) bool { return k.Verb == d.Verb && k.At.Equal(d.At) }); k >= 0 {
			decisions[i].By = known[k].By
		} else {
			unseen = true
		}
	}
	if !unseen {
		return
	}
	if messages, err := r.messages(ctx); err == nil { // or they stay nameless
		matchSenders(decisions, messages)
	}
}

// matchSenders pairs each decision with the first message that can have caused it.
// A dropped signal is in the history too, so the times must agree.
func matchSenders(decisions []spec.Decision, messages []message) {
	for i := range decisions {
		d := &decisions[i]
		found := slices.IndexFunc(messages, func(m message) bool {
			return m.verb == d.Verb && m.steer.By == d.By && (d.Question == "" || m.steer.ID == d.Question) && m.seen.Equal(d.At)
		})
		if found >= 0 && d.By == "" {
			d.By = messages[found].identity
			messages = slices.Delete(messages, found, found+1)
		}
	}
}
