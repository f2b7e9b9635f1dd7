package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/wire"
)

// helmStep upgrades its releases in order. Until the commit the step's mark has
// their good revisions, so any settle rolls them all back.
func helmStep(ctx workflow.Context, in wire.Step) (wire.Result, error) {
	s := &step{Step: in}
	return s.run(ctx, func(opened wire.Opened) error {
		upgraded := 0
		for i, before := range opened.Releases {
			s.workOn(ctx, before.String())
			release := wire.Release{Run: in.Run, Spec: in.Spec.Helm.Releases[i], Dir: in.Dir, Before: before}
			changed, err := call[bool](ctx, wire.UpgradeRelease, before.String(), release)
			if err != nil {
				return err
			}
			if changed {
				upgraded++
			}
		}
		s.workOn(ctx, "")
		if err := do(ctx, wire.CommitReleases, "", in.Run); err != nil {
			return err
		}
		s.result.Changed = upgraded > 0
		s.result.Summary = fmt.Sprintf("%d upgraded, %d unchanged", upgraded, len(opened.Releases)-upgraded)
		return nil
	})
}
