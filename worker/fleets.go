package worker

import (
	"time"

	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/activities"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/workflows"
)

// StartForFleets polls the task queue of fleets, as Start does too. It reaches no cluster.
func StartForFleets(c client.Client) (sdk.Worker, error) {
	w := sdk.New(c, spec.FleetTaskQueue, sdk.Options{
		StickyScheduleToStartTimeout: time.Second, WorkerStopTimeout: time.Second, MaxConcurrentActivityTaskPollers: 1,
	})
	workflows.Register(w)
	activities.RegisterFleet(w, c)
	if err := w.Start(); err != nil {
		return nil, err
	}
	return w, nil
}
