package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/spec"
)

// How long a repository that is away is waited for.
const (
	checkOutWithin = 5 * time.Minute
	// A node is then released ahead of its undos.
	checkOutForNodeWithin = 30 * time.Second
	// Any other undo is then tried again, perhaps by a worker that has the files.
	checkOutForUndoWithin = 5 * time.Second
)

// repositoryAway is the failure of a checkout that may work later.
type repositoryAway struct{ error }

func (e repositoryAway) Unwrap() error { return e.error }

const syncWithin = 30 * time.Second

func (s *set) checkouts() source.Checkouts { return s.Folder.Checkouts(s.Cluster.Name) }

// pin settles which files a run uses, and adds that to its input.
func (s *set) pin(ctx context.Context, run *contract.Resolved, demands spec.SourceDemands) (err error) {
	if from := run.Upgrade.Source; from.Git == "" {
		run.Dir = contract.Dir(s.root.Path(from.Dir))
		if err := awaitCommit(ctx, run.Upgrade, run.Dir, demands); err != nil {
			return err
		}
		run.Source = source.Describe(ctx, run.Dir)
	} else {
		await.Say(ctx, "checking out "+from.Ref+" of "+from.Git)
		pin := s.checkouts().Pin
		if demands.OwnCommit {
			pin = s.checkouts().PinOwn
		}
		if run.Source, run.Dir, err = pin(ctx, run.Owner.Key(), from); err != nil {
			return source.Refusal(from, err)
		}
	}
	dir := s.checkouts().Locate(run.Dir)
	if names := inputs.Differing(demands.Files, run.Upgrade, dir); len(names) > 0 {
		return fault.Refusef("the worker's files are not those beside your upgrade file: %s\nThe worker has %s.\n"+
			"Bring both to the same content, or name the commit in source.git. To use the worker's files as they are, add: --worker-files", text.List(names, 10), run.Source)
	}
	return nil
}

// awaitCommit gives whatever keeps the worker's folder up to date the time to fetch what a webhook has announced.
func awaitCommit(ctx context.Context, u spec.Upgrade, dir contract.Dir, demands spec.SourceDemands) error {
	if demands.Commit == "" || !inputs.DependsOnCommit(u, dir) {
		return nil
	}
	deadline := time.Now().Add(syncWithin)
	defer await.Say(ctx, "")
	return await.Quietly(ctx, time.Second, func() (bool, error) {
		switch {
		case !source.Lacks(ctx, dir, demands.Repository, demands.Commit):
			return true, nil
		case time.Now().After(deadline):
			return false, fault.Refusef("the event is about commit %.12s of %s, which the worker's folder %s doesn't have, so the run would use older files.\n"+
				"Update that folder and start the upgrade again, or use source.git with the event's commit", demands.Commit, demands.Repository, dir)
		}
		await.Say(ctx, fmt.Sprintf("waiting for %s to reach commit %.12s", dir, demands.Commit))
		return false, nil
	})
}

// readMemo finds nothing for a run that the temporal CLI or an older release has started.
func (s *set) readMemo(ctx context.Context, owner contract.Owner) (demands spec.SourceDemands, member contract.Member, err error) {
	d, err := s.temporal.Client.DescribeWorkflow(ctx, owner.WorkflowID, owner.RunID)
	if err != nil {
		return demands, member, fault.Transientf("waiting for Temporal: %w", err)
	}
	err = cmp.Or(fromMemo(d, spec.MemoSource, &demands), fromMemo(d, contract.MemoMember, &member))
	return demands, member, err
}

// fromMemo leaves value as it is if the memo lacks the key.
func fromMemo[V any](d *client.WorkflowExecutionDescription, key string, value *V) error {
	if err := d.GetMemoValue(key, value); err != nil && !errors.Is(err, temporal.ErrNoData) {
		return fault.Refusef("the run's memo %s can't be read: %w", key, err)
	}
	return nil
}

// checkOut must come before any use of a payload's Dir: another worker may have
// pinned the commit. It returns the run's input, located.
func (s *set) checkOut(ctx context.Context, owner contract.Owner) (contract.Resolved, error) {
	return s.checkOutBy(ctx, owner, time.Now().Add(checkOutWithin))
}

func (s *set) checkOutBy(ctx context.Context, owner contract.Owner, deadline time.Time) (contract.Resolved, error) {
	run, err := s.temporal.Resolved(ctx, owner)
	if err != nil || run.Source.Git == "" {
		return run, err
	}
	run.Dir = s.checkouts().Locate(run.Dir)
	// Not await.Until, which would use up and reset the timeout of the activity's own wait.
	defer await.Say(ctx, "")
	await.Say(ctx, "checking out "+run.Source.String())
	return run, await.Quietly(ctx, 3*time.Second, func() (bool, error) {
		err := s.checkouts().Ensure(ctx, owner.Key(), run.Source)
		if err == nil {
			return true, nil
		}
		failure := fault.Failf("this worker could not check out %s: %w", run.Source, err)
		switch {
		case fault.KindOf(err) != fault.Unexpected:
			return false, failure
		case time.Now().After(deadline):
			return false, repositoryAway{failure}
		}
		await.Say(ctx, "waiting for "+run.Source.Git+": "+err.Error())
		return false, nil
	})
}

// secretsOf gathers what a run's commands and Terraform must not be quoted on, and so checks its files out.
func (s *set) secretsOf(ctx context.Context, run contract.Run) (redact.Secrets, error) {
	resolved, err := s.checkOut(ctx, run.Owner)
	if err != nil {
		return nil, err
	}
	return preflight.Subject{Upgrade: resolved.Upgrade, Dir: resolved.Dir, Cluster: s.Cluster}.Secrets(), nil
}
