package activities

import (
	"context"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/node/snapshot"
)

// placeSnapshot waits for a node that is fit, since the step before may have only just restarted them.
func (s *set) placeSnapshot(ctx context.Context, in contract.StepInput) (place contract.SnapshotPlace, err error) {
	var choice snapshot.Choice
	wait := await.Wait{Failure: "no snapshot was started", Timeout: time.Duration(in.Spec.Validate.Timeout)}
	err = await.Until(ctx, wait, func() (obstacle string, err error) {
		choice, err = snapshot.Choose(ctx, s.Cluster, *in.Spec.Snapshot)
		return choice.Obstacle, err
	})
	if err != nil {
		return place, err
	}
	place.Name, place.Servers = snapshot.Name(in.Cluster, in.SnapshotKey(), time.Now()), choice.Servers
	place.Path = snapshot.Path(*in.Spec.Snapshot, place.Name)
	if choice.Node != nil {
		place.Node, place.MachineID = choice.Node.Name, choice.Node.Status.NodeInfo.MachineID
	}
	place.Version, err = s.Cluster.Version(ctx)
	return place, err
}

func (s *set) takeSnapshot(ctx context.Context, in contract.SnapshotInput) (contract.Outcome, error) {
	l := launch{WorkInput: contract.WorkInput{Run: in.Run, Work: in.Work()}, assign: s.inStep(ctx, in.Run), step: in.Spec.Name, node: in.Place.Node}
	out, err := s.runAction(ctx, l, func() (c action.Call, err error) {
		c = action.Call{Action: snapshot.Action(*in.Spec.Snapshot, in.Place), Dir: in.Dir, Version: in.Version}
		c.NodeEnv, err = s.nodeEnv(ctx, in.Place.Node, "")
		return c, err
	})
	if rest, found := strings.CutPrefix(out.Error, "sh "); found { // the shell is refit's own
		out.Error = "its command " + rest
	}
	if err != nil || out.Phase != contract.WorkEnded || out.Error != "" {
		return out, err
	}
	if saved, err := snapshot.Saved(in.Spec, in.Place, out.Result); err != nil {
		out.Error = err.Error()
	} else {
		out.Snapshot = &saved
	}
	return out, nil
}
