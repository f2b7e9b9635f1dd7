package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/spec"
)

// stage is one line of a runbook.
type stage = func(workflow.Context) error

// inOrder runs the stages until one fails.
func inOrder(ctx workflow.Context, stages ...stage) error {
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// unless runs the stages in order, and cuts them short with no error once interrupted is true. A fault that they have found by then stands.
func unless(ctx workflow.Context, interrupted func() bool, stages ...stage) error {
	if interrupted() {
		return nil
	}
	running, stop := workflow.WithCancel(ctx)
	defer stop()
	workflow.Go(running, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, interrupted)
		stop()
	})
	if err := inOrder(running, stages...); ctx.Err() != nil || judge(running, err).severity != cancelled {
		return err
	}
	return nil
}

// uncancellable returns a context that a cancel of the workflow doesn't reach.
func uncancellable(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ctx
}

// sleep waits for as long as a field of the file says, and books that time as doing.
func sleep(ctx workflow.Context, d spec.Duration, doing, field string) error {
	defer timed(ctx, doing)()
	return workflow.NewTimerWithOptions(ctx, time.Duration(d), workflow.TimerOptions{Summary: field}).Get(ctx, nil)
}
