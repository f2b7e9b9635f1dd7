package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// repair settles what closed runs of this Temporal namespace left in the cluster.
func repair(ctx workflow.Context, in spec.Repair) (spec.Repaired, error) {
	repaired, err := settle.Repair(cleanup(ctx), in.Cluster, func() (wire.Abandoned, error) {
		return call[wire.Abandoned](ctx, wire.FindAbandoned, "", in)
	})
	end := judge(ctx, err)
	for _, problem := range repaired.Problems {
		end = end.and(ending{needsPerson, problem})
	}
	return closeWith(end, repaired)
}
