package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A Recovery is an interval to measure. It starts with a fault during a node's command, which
// is then free to end, and it ends at a write.
type Recovery struct {
	fault fault
	until write
}

var (
	// Resuming runs from the start of a new worker, after SIGKILL, until it has recorded the command's end.
	Resuming = Recovery{kill, commandEnd}
	// Releasing runs from the termination of every workflow until the node is released.
	Releasing = Recovery{terminateAll, release}
)

// Baseline is the same interval with no fault.
func (rec Recovery) Baseline() Recovery { return Recovery{noFault, rec.until} }

// Time measures one recovery. It fails unless the run also passes the checker.
func (rig *Rig) Time(ctx context.Context, cluster *lab.Cluster, rec Recovery) (took time.Duration, err error) {
	command := stages[slices.IndexFunc(stages, func(s stage) bool { return s.name == "command" })]
	command.scenario = oneNode
	r := rig.newRun(cluster, Case{fault: rec.fault, moment: moment{stage: command, timing: during}})
	result := r.judge(ctx, func(ctx context.Context, at *stop) (err error) {
		end := r.stopAt(moment{timing: after, write: rec.until})
		began := time.Now()
		switch rec.fault {
		case kill:
			err = r.worker.kill(ctx)
			began = time.Now()
			err = errors.Join(err, r.startWorker())
		case terminateAll:
			err = r.terminateAll(ctx, at)
		}
		if err = errors.Join(err, r.openGate(ctx, at)); err != nil {
			return err
		}
		select {
		case <-end.trap.Caught:
			took = time.Since(began)
			end.pass()
			return nil
		case <-ctx.Done():
			return fmt.Errorf("waiting for the moment %s: %w", end.moment, ctx.Err())
		}
	})
	if !result.Passed() {
		return 0, fmt.Errorf("%s\nlogs: %s", result.Problems(), result.Logs)
	}
	return took, nil
}
