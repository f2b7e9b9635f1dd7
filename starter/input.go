package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/refit-project/refit/spec"
)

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

// input returns the run's upgrade, or false if its input isn't one.
func (r Run) input(ctx context.Context) (spec.Upgrade, bool, error) {
	for first, err := range r.history(ctx) {
		if err != nil {
			return spec.Upgrade{}, false, err
		}
		raw, _ := decode[json.RawMessage](first.GetWorkflowExecutionStartedEventAttributes().GetInput()) // then Decode refuses it
		u, invalid := spec.Decode(raw)
		return u, invalid == nil, nil
	}
	return spec.Upgrade{}, false, fmt.Errorf("the history of %s is empty", r.WorkflowID)
}

// ClusterUID returns the UID of the kube-system namespace that the run is pinned
// to, or "" if it hasn't reached its cluster yet. It needs no worker.
func (r Run) ClusterUID(ctx context.Context) (string, error) {
	for event, err := range r.history(ctx) {
		if err != nil {
			return "", err
		}
		if first := event.GetActivityTaskCompletedEventAttributes(); first != nil {
			resolved, err := decode[struct{ Identity string }](first.GetResult())
			return resolved.Identity, err
		}
	}
	return "", nil
}
