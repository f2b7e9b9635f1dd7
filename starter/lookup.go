package starter

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/spec"
)

// Lookup returns the run with these IDs. If Temporal has none, or it is not an
// upgrade, the error is ErrNoRun.
func Lookup(ctx context.Context, c client.Client, workflowID, runID string) (Run, error) {
	d, err := c.DescribeWorkflow(ctx, workflowID, runID)
	if notFound(err) || err == nil && d.WorkflowType.Name != spec.WorkflowUpgrade {
		return Run{}, fmt.Errorf("%w in workflow %s, run %s", ErrNoRun, workflowID, runID)
	}
	if err != nil {
		return Run{}, fmt.Errorf("asking Temporal about %s: %w", workflowID, err)
	}
	info := d.RawResponse.GetWorkflowExecutionInfo()
	return runOf(c, strings.TrimPrefix(info.GetTaskQueue(), spec.TaskQueue("")), info), nil
}

// Is reports whether the run was started with the same upgrade, so that Start would attach to it.
func (r Run) Is(ctx context.Context, u spec.Upgrade) (bool, error) {
	want, err := spec.Encode(u)
	if err != nil {
		return false, err
	}
	running, valid, err := r.input(ctx)
	if err != nil {
		return false, fmt.Errorf("reading the upgrade that is running on %s: %w", r.Cluster, err)
	}
	theirs, _ := spec.Encode(running) // what has been decoded can be encoded
	return valid && bytes.Equal(theirs, want), nil
}
