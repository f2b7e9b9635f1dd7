package activities

import (
	"context"
	"time"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// The wait for a repository has an end, since an undo that needs it keeps the cluster locked.
const checkOutWithin = 5 * time.Minute

func (s *set) checkouts() source.Checkouts { return s.Folder.Checkouts(s.Cluster.Name) }

// pin settles which files a run uses.
func (s *set) pin(ctx context.Context, owner mark.Owner, from spec.Source) (spec.PinnedSource, source.Dir, error) {
	if from.Git == "" {
		dir := source.Dir(s.root.Path(from.Dir))
		return dir.Describe(ctx), dir, nil
	}
	await.Say(ctx, "checking out "+from.Ref+" of "+from.Git)
	pinned, dir, err := s.checkouts().Pin(ctx, owner.Key(), from)
	if err != nil {
		err = source.Refusal(from, err)
	}
	return pinned, dir, err
}

// checkOut must come before any use of a payload's Dir: another worker may have
// pinned the commit. It returns the run's input, located.
func (s *set) checkOut(ctx context.Context, owner mark.Owner) (wire.Resolved, error) {
	run, err := s.temporal.Resolved(ctx, owner)
	if err != nil || run.Source.Git == "" {
		return run, err
	}
	run.Dir = s.checkouts().Locate(run.Dir)
	// Not await.Until, which would use up and reset the timeout of the activity's own wait.
	defer await.Say(ctx, "")
	await.Say(ctx, "checking out "+run.Source.String())
	deadline := time.Now().Add(checkOutWithin)
	return run, await.Quietly(ctx, 3*time.Second, func() (bool, error) {
		switch err := s.checkouts().Ensure(ctx, owner.Key(), run.Source); {
		case err == nil:
			return true, nil
		case fault.KindOf(err) == fault.Unexpected && time.Now().Before(deadline):
			await.Say(ctx, "waiting for "+run.Source.Git+": "+err.Error())
			return false, nil
		default:
			return false, fault.Failf("this worker could not check out %s: %w", run.Source, err)
		}
	})
}
