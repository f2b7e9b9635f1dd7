package session

import (
	"context"
	"encoding/json"
	"errors"

	"go.uber.org/zap"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// SawFleet is Saw for a fleet. It tells the finisher of each cluster's run, which that must know if Temporal fails.
func (f *Finisher) SawFleet(status spec.FleetStatus) {
	for _, wave := range status.Waves {
		for _, cluster := range wave.Clusters {
			if f.cmd != nil && cluster.AtWork() && !f.told[cluster.RunID] {
				f.told[cluster.RunID] = true
				_ = json.NewEncoder(f.pipe).Encode(clusterRun{cluster.Name, cluster.RunID}) // takeCommand has logged a finisher that is gone
			}
		}
	}
}

type clusterRun struct{ Cluster, RunID string }

func (s *Session) finishFleet(ctx context.Context, o orphan, name string) error {
	fleet, err := starter.FindFleet(ctx, s.Client, name, o.runID)
	if err != nil {
		return err
	}
	fleet.Run.Local = true
	if alone, err := o.ifAlone(ctx, func() error { return fleet.WindDown(ctx) }); err != nil || !alone {
		return err
	}
	s.log.Warn("refit run has gone; finishing the work in hand", zap.String("run", o.runID))
	if err := s.serveFleet(ctx, fleet, false); err != nil {
		return err
	}
	return s.untilRestOrCommand(ctx, fleet.Run, func(ctx context.Context, saw func(spec.Phase)) error {
		_, err := fleet.Follow(ctx, func(status spec.FleetStatus) { saw(status.Phase) })
		return err
	})
}

// settleSteps is settleStep for each run that the command has told of.
func (o orphan) settleSteps(ctx context.Context) (err error) {
	if !o.isFleet {
		return o.settleStep(ctx)
	}
	for _, run := range o.members {
		err = errors.Join(err, orphan{settings: o.settings, cluster: run.Cluster, runID: run.RunID}.settleStep(ctx))
	}
	return err
}
