package workflows

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	// After this long a notification is no longer news.
	notifyWithin   = 15 * time.Minute
	notifyAttempt  = 35 * time.Second
	notifyLastWord = 2 * time.Second
	stuckEvery     = 5 * time.Minute
	// A failure waits this long for its cleanup, so that one message can tell of both.
	slowCleanup = 30 * time.Second
)

// told is what a run remembers of its notifications.
type told struct {
	// stuckAt is when the last of a stuck node went out, and stuckOf has the waits that have had theirs.
	stuckAt time.Time
	stuckOf []string
	// cause is that of a failure whose cleanup was slow.
	cause string
}

// notification is a workflow of its own so that its retries hold nothing up.
func notification(ctx workflow.Context, n spec.Notification) error {
	options := workflow.ActivityOptions{StartToCloseTimeout: notifyAttempt, RetryPolicy: &temporal.RetryPolicy{MaximumInterval: time.Minute}}
	_, err := execute(ctx, options, contract.SendNotification, n)
	return err
}

// notifiesOnce is false in a run that has sent a notification under an older refit.
func notifiesOnce(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, "notify-once", workflow.DefaultVersion, 1) == 1
}

func (r *run) notify(ctx workflow.Context, event spec.Event) {
	if !r.in.Notify {
		return
	}
	s := r.status
	n := r.notification(event, strings.TrimSpace(strings.TrimPrefix(s.Message, r.told.cause)))
	n.Question, n.Skipped, n.Undone = s.Question, s.Skipped, s.Undone
	switch name := fmt.Sprint(event, "-", r.questions); {
	case !notifiesOnce(ctx):
		send(ctx, name, n)
	case event == spec.EventEnd:
		r.send(ctx, endName(s.Phase), n)
	default:
		r.send(ctx, name, n)
	}
}

func (r *run) notification(event spec.Event, message string) spec.Notification {
	s := r.status
	return spec.Notification{Event: event, Cluster: s.Cluster, WorkflowID: s.WorkflowID, RunID: s.RunID, Phase: s.Phase, To: s.To, Message: message}
}

// endName is shared by a run, its resets and its repairs, so only the first of them tells of the end.
// That a person is needed is news all the same, and so is that nothing is held any more.
func endName(phase spec.Phase) string {
	if phase == spec.PhaseNeedsPerson {
		return "end-needsPerson"
	}
	return "end"
}

// notifyIfSlow tells of a failure unless cleanedUp is called soon.
func (r *run) notifyIfSlow(ctx workflow.Context) (cleanedUp func()) {
	if !r.in.Notify || !notifiesOnce(ctx) {
		r.notify(ctx, spec.EventFailure)
		return func() {}
	}
	waiting, cleanedUp := workflow.WithCancel(uncancellable(ctx))
	workflow.Go(waiting, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, slowCleanup) == nil && ctx.Err() == nil {
			r.notify(ctx, spec.EventFailure)
			r.told.cause = r.status.Message
		}
	})
	return cleanedUp
}

// notifyStuck tells of one node at a time, since the nodes of a wide roll mostly share their cause.
// A wait repeats its report, so one that comes too soon is told of later. Each is told of once.
func (r *run) notifyStuck(ctx workflow.Context, step string, w spec.Work) {
	now := workflow.Now(ctx)
	if !r.in.Notify || now.Sub(r.told.stuckAt) < stuckEvery {
		return
	}
	version, wait := workflow.GetVersion(ctx, "notify-stuck", workflow.DefaultVersion, 3), w.WorkflowID+" "+w.Doing
	if version == 3 { // a step that is started again has new workflows, but only an answer makes it a new try
		wait = fmt.Sprint(spec.EventStuck, "-", r.questions, "/", path.Join(step, w.Object, strings.ReplaceAll(w.Doing, " ", "-")))
	}
	if version == workflow.DefaultVersion || (version >= 2 && slices.Contains(r.told.stuckOf, wait)) {
		return
	}
	r.told.stuckAt, r.told.stuckOf = now, append(r.told.stuckOf, wait)
	n := r.notification(spec.EventStuck, fmt.Sprintf("%s is still %s, and gives up at %s:\n%s", w.Object, w.Doing, clock(w.Deadline), w.Waiting))
	if version == 3 {
		r.send(ctx, wait, n)
	} else {
		send(ctx, fmt.Sprint(spec.EventStuck, "-", now.Unix()), n)
	}
}

// notifyRepair gives the end of a run that could not tell it.
func notifyRepair(ctx workflow.Context, run contract.Run, repaired spec.Repaired, end ending) {
	n := spec.Notification{
		Event: spec.EventEnd, Cluster: run.Cluster, WorkflowID: run.Owner.WorkflowID, RunID: run.Owner.RunID,
		Phase: spec.PhaseTerminated, Message: end.message, Undone: repaired.Settled,
	}
	if !end.ok() {
		n.Phase = spec.PhaseNeedsPerson
	}
	if notifiesOnce(ctx) {
		send(ctx, endName(n.Phase), n)
	} else {
		send(ctx, "repair-"+string(n.Phase), n)
	}
}

// send names the event after the run that has the marks, since a reset changes the run's own ID.
func (r *run) send(ctx workflow.Context, name string, n spec.Notification) {
	sendAs(ctx, cmp.Or(r.in.Owner.RunID, n.RunID)+"/"+name, n)
}

// send posts n, unless its run has had an event of that name.
func send(ctx workflow.Context, name string, n spec.Notification) { sendAs(ctx, n.RunID+"/"+name, n) }

// sendAs leaves it to Temporal to refuse an ID that has been used.
func sendAs(ctx workflow.Context, id string, n spec.Notification) {
	ctx = uncancellable(ctx)
	n.ID, n.At = id, workflow.Now(ctx).UTC()
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: "refit-notify/" + id, StaticSummary: "notification: " + string(n.Event),
		WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		ParentClosePolicy:        enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowExecutionTimeout: notifyWithin,
	}), contract.WorkflowNotify, n)
	if n.Event == spec.EventEnd {
		// A child starts only while its parent is open, and local mode's worker leaves with the run.
		_ = child.GetChildWorkflowExecution().Get(ctx, nil)
		_, _ = workflow.AwaitWithTimeout(ctx, notifyLastWord, child.IsReady)
	}
}
