package chaos

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// RunAll runs the cases in order on several labs at once, and reports one result at a time.
func (rig *Rig) RunAll(ctx context.Context, cases []Case, labs int, report func(Result) error) error {
	queue := make(chan Case, len(cases))
	for _, c := range cases {
		queue <- c
	}
	close(queue)
	// Starting a control plane takes a whole core, which would slow the cases into their timeouts.
	starting := make(chan struct{}, 2)
	var reporting sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for range min(labs, len(cases)) {
		group.Go(func() error {
			starting <- struct{}{}
			if len(queue) == 0 {
				<-starting
				return nil
			}
			cluster, err := rig.sandbox.StartCluster(ctx, lab.New)
			if <-starting; err != nil {
				return err
			}
			defer cluster.Close()
			for c := range queue {
				result := rig.Run(ctx, cluster, c)
				if ctx.Err() != nil {
					return ctx.Err()
				}
				reporting.Lock()
				err := report(result)
				if reporting.Unlock(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
