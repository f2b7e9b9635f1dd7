package webhook

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
)

// These names are stored in Temporal.
const (
	workflowDelivery = "Delivery"
	taskQueue        = "refit-webhook"
	errorBusy        = "Busy"
	errorExpired     = "Expired"
	// A receiver that knows no fleets leaves this type to the others. It would start a Delivery's fleet as an upgrade.
	workflowFleetDelivery = "FleetDelivery"
)

const (
	// Short enough for another receiver to take over from a dead one while the sender waits.
	deliveryTaskTimeout = 3 * time.Second
	upgradeTaskTimeout  = 5 * time.Second
)

func workflowOf(in contract.DeliveryInput) string {
	if in.Fleet != "" {
		return workflowFleetDelivery
	}
	return workflowDelivery
}

// deliver is the memory of one delivery. It completes if the delivery got a run,
// and then its ID can't be used again. It fails only if it started nothing.
//
// The upgrade or fleet is its child because Temporal starts a child exactly once, whoever
// dies meanwhile. A start by a client and a record of it are two writes.
func deliver(ctx workflow.Context, in contract.DeliveryInput) (contract.Receipt, error) {
	// A cancel must not make it forget a start.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: temporalTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	expiry := workflow.GetInfo(ctx).WorkflowStartTime.Add(time.Duration(in.Within))
	for {
		if in.Alias == "" {
			if got, err := callLocal(ctx, contract.FindOccupant, in); err != nil || got.RunID != "" {
				return got, err
			}
		}
		// Its sender was told long ago that it failed, and expects no upgrade now.
		if workflow.Now(ctx).After(expiry) {
			return contract.Receipt{}, temporal.NewNonRetryableApplicationError(fmt.Sprintf("no receiver took the delivery up within %s", in.Within), errorExpired, nil)
		}
		if in.Alias != "" {
			return throughAlias(ctx, in)
		}
		if got, err := startRun(ctx, in); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return got, err
		}
	}
}

func startRun(ctx workflow.Context, in contract.DeliveryInput) (contract.Receipt, error) {
	workflowType, options := spec.WorkflowUpgrade, workflow.ChildWorkflowOptions{
		WorkflowID: spec.WorkflowID(in.Cluster), TaskQueue: spec.TaskQueue(in.Cluster), WorkflowTaskTimeout: upgradeTaskTimeout, StaticSummary: in.Summary,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE, ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
	}
	switch {
	case in.Fleet != "":
		workflowType, options.WorkflowID, options.TaskQueue = spec.WorkflowFleet, spec.FleetWorkflowID(in.Fleet), spec.FleetTaskQueue
		options.Memo = map[string]any{spec.MemoFleetSource: spec.FleetDemands{SourceDemands: *in.Demands}}
	case in.Demands != nil:
		options.Memo = contract.UpgradeMemo(*in.Demands)
	}
	var run workflow.Execution
	err := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), workflowType, in.Upgrade).GetChildWorkflowExecution().Get(ctx, &run)
	return contract.Receipt{Result: resultStarted, WorkflowID: run.ID, RunID: run.RunID, Params: in.Params}, err
}

func throughAlias(ctx workflow.Context, in contract.DeliveryInput) (got contract.Receipt, err error) {
	alias := in.Alias
	in.Alias = ""
	err = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: alias, TaskQueue: taskQueue, WorkflowTaskTimeout: deliveryTaskTimeout,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY, ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
	}), workflowOf(in), in).Get(ctx, &got)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return callLocal(ctx, contract.AwaitReceipt, alias)
	}
	return got, err
}

func callLocal[I, O any](ctx workflow.Context, activity contract.Activity[I, O], in I) (out O, err error) {
	err = workflow.ExecuteLocalActivity(ctx, activity.Name, in).Get(ctx, &out)
	return out, err
}

const (
	probeEvery = time.Second
	// GitHub can redeliver for this long.
	wantedRetention = 3 * 24 * time.Hour
)

// work runs Delivery workflows until ctx ends, so that an answer needs no cluster's
// worker. It starts afresh after each outage: a poller that has backed off would
// keep a sender waiting past its limit.
func (l *ledger) work(ctx context.Context, log *zap.Logger) {
	var w worker.Worker
	stop := func() {
		if w != nil {
			w.Stop()
			w = nil
		}
	}
	defer stop()
	reported := false
	_ = await.Quietly(ctx, probeEvery, func() (bool, error) { // it ends only with ctx
		probing, cancel := context.WithTimeout(ctx, temporalTimeout)
		defer cancel()
		retention, err := l.retention(probing)
		if err == nil && w == nil {
			if w, err = l.startWorker(); err == nil {
				log.Info("connected to Temporal", zap.String("namespace", l.namespace), zap.Duration("retention", retention))
				if retention < wantedRetention {
					log.Warn("a redelivery after the namespace's retention starts a new run; raise it with: temporal operator namespace update --retention 30d")
				}
			}
		}
		if err != nil && ctx.Err() == nil {
			if !reported {
				log.Warn("Temporal doesn't answer; deliveries get 503 until it does", zap.Error(err))
			}
			stop()
		}
		reported = err != nil
		return false, nil
	})
}

// RegisterWorkflow adds Delivery and FleetDelivery to a worker or a replayer.
func RegisterWorkflow(r interface {
	RegisterWorkflowWithOptions(w any, options workflow.RegisterOptions)
},
) {
	r.RegisterWorkflowWithOptions(deliver, workflow.RegisterOptions{Name: workflowDelivery})
	r.RegisterWorkflowWithOptions(deliver, workflow.RegisterOptions{Name: workflowFleetDelivery})
}

func (l *ledger) startWorker() (worker.Worker, error) {
	w := worker.New(l.client, taskQueue, worker.Options{LocalActivityWorkerOnly: true, StickyScheduleToStartTimeout: time.Second})
	RegisterWorkflow(w)
	serve(w, contract.FindOccupant, l.occupant)
	serve(w, contract.AwaitReceipt, l.receipt)
	if err := w.Start(); err != nil {
		return nil, err
	}
	return w, nil
}

func serve[I, O any](w worker.Worker, a contract.Activity[I, O], fn func(context.Context, I) (O, error)) {
	w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: a.Name})
}
