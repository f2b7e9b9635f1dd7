package runlookup

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
)

// Accepted returns what a fleet's run has left for its wave's soak to compare with. It is zero if Temporal no longer has the run.
func (t Temporal) Accepted(ctx context.Context, workflowID, runID string) (accepted contract.Accepted, _ error) {
	d, err := t.Client.DescribeWorkflow(ctx, workflowID, runID)
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return accepted, nil
	} else if err != nil {
		return accepted, fault.Transientf("waiting for Temporal: %w", err)
	}
	err = d.GetMemoValue(contract.MemoAccepted, &accepted)
	return accepted, err
}
