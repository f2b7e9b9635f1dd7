package webhook

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/singleflight"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

const (
	startWithin = time.Minute
	// Temporal's SQL stores allow no more.
	maxWorkflowID = 255
)

// ledger keeps deliveries in Temporal, each as a Delivery workflow.
type ledger struct {
	client    client.Client
	namespace string
	// inFlight only spares Temporal a burst. The workflow's ID is what makes one run of them.
	inFlight singleflight.Group
}

// enter returns the delivery's run, and starts it if it has none yet.
func (l *ledger) enter(route string, d delivery, in contract.DeliveryInput) (contract.Receipt, error) {
	id := recordID("refit-delivery", in.Cluster, route, d.id)
	in.Within = spec.Duration(startWithin)
	if d.digest != "" {
		in.Alias = recordID("refit-payload", in.Cluster, route, d.digest)
	}
	first := false
	shared, err, _ := l.inFlight.Do(id, func() (any, error) {
		first = true
		// Not the request's context: the other copies still wait when its sender has gone.
		ctx, cancel := context.WithTimeout(context.Background(), temporalTimeout)
		defer cancel()
		return l.record(ctx, id, in)
	})
	got := shared.(contract.Receipt)
	if !first {
		got.Result = resultRepeated
	}
	return got, err
}

func recordID(kind, cluster, route, key string) string {
	id := kind + "/" + cluster + "/" + route + "/" + key
	if len(id) > maxWorkflowID {
		return kind + "/" + digest([]byte(id))
	}
	return id
}

func (l *ledger) record(ctx context.Context, id string, in contract.DeliveryInput) (contract.Receipt, error) {
	if _, err := l.retention(ctx); err != nil {
		return contract.Receipt{}, err
	}
	for {
		var got contract.Receipt
		run, err := l.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: taskQueue, WorkflowTaskTimeout: deliveryTaskTimeout,
			WorkflowIDReusePolicy:                    enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
			WorkflowExecutionErrorWhenAlreadyStarted: true,
		}, workflowOf(in), in)
		if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			got, err = l.receipt(ctx, id)
		} else if err == nil {
			err = run.Get(ctx, &got)
		}
		switch failure := rootFailure(err); {
		case failure != nil && failure.Type() == errorExpired: // an earlier copy's, so this one gets its own turn
		case failure != nil && failure.Type() == errorBusy:
			return contract.Receipt{}, refuse(resultBusy, "%s", failure.Message())
		default:
			return got, err
		}
	}
}

// rootFailure is the innermost application error, however many workflows and activities wrap it.
func rootFailure(err error) (root *temporal.ApplicationError) {
	for {
		failure, ok := errors.AsType[*temporal.ApplicationError](err)
		if !ok {
			return root
		}
		root, err = failure, failure.Unwrap()
	}
}

// receipt waits for the outcome of a delivery that Temporal has already.
func (l *ledger) receipt(ctx context.Context, id string) (got contract.Receipt, err error) {
	err = l.client.GetWorkflow(ctx, id, "").Get(ctx, &got)
	got.Result = resultRepeated
	return got, err
}

// occupant returns the cluster's open run if it is the same upgrade, and nothing if there is none.
func (l *ledger) occupant(ctx context.Context, in contract.DeliveryInput) (contract.Receipt, error) {
	if in.Fleet != "" {
		return l.fleetOccupant(ctx, in)
	}
	run, err := starter.Find(ctx, l.client, in.Cluster)
	// Any other ID comes from a list, which may still show a run that has closed.
	if err == nil && run.Open && run.WorkflowID != spec.WorkflowID(in.Cluster) {
		run, err = starter.Lookup(ctx, l.client, run.WorkflowID, run.RunID)
	}
	if errors.Is(err, starter.ErrNoRun) {
		return contract.Receipt{}, nil
	}
	if err != nil || !run.Open {
		return contract.Receipt{}, err
	}
	u, err := specfile.DecodeStored(in.Upgrade)
	if err != nil {
		return contract.Receipt{}, err
	}
	same, err := run.Is(ctx, u)
	if err != nil {
		return contract.Receipt{}, err
	}
	status, err := run.Status(ctx)
	if why := whyNotJoin(same, status.Phase, u.Source); err == nil && why != "" {
		err = busy(why+" on", in.Cluster)
	}
	return contract.Receipt{Result: resultAttached, WorkflowID: run.WorkflowID, RunID: run.RunID, Params: in.Params}, err
}

// busy puts the name of a cluster, or fleet/NAME, after why.
func busy(why, name string) error {
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf("%s %s. Send this delivery again when that has ended. Watch it with: refit status %s",
		why, name, text.Shell(name)), errorBusy, nil)
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// whyNotJoin keeps a delivery from being spent on a run that won't do what it asks.
func whyNotJoin(same bool, phase spec.Phase, from spec.Source) string {
	switch {
	case !same:
		return starter.ErrBusy.Error()
	case phase == spec.PhaseCleaningUp || phase.Final():
		return "the same upgrade is just ending"
	case from.Git != "" && !commitHash.MatchString(from.Ref):
		return "the same upgrade, perhaps from an older commit, is running"
	}
	return ""
}

// retention is how long the namespace remembers a delivery. Unlike the client's
// own calls this one isn't retried, so it also tells at once that Temporal is down.
func (l *ledger) retention(ctx context.Context) (time.Duration, error) {
	d, err := l.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: l.namespace})
	return d.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(), err
}
