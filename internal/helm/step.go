package helm

import (
	"context"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/kube/lock"
)

// TakeOver returns a client whose attempt is the only one that may write for the step, until another takes over.
func (c Client) TakeOver(ctx context.Context, me contract.HelmWriter) (Client, error) {
	c.Permit = func(ctx context.Context) error { return c.advance(ctx, me.Check) }
	return c, c.advance(ctx, func(step *contract.StepMark) error {
		if len(step.Releases) == 0 {
			return fault.Failf("this step has been committed, so it may change nothing more")
		}
		step.Writer = me
		return nil
	})
}

// Commit is the one write after which the step is no longer rolled back.
// It refuses if someone else has changed a release since the step was done with it.
func (c Client) Commit(ctx context.Context) (left contract.Committed, err error) {
	var releases []contract.ReleaseBefore
	err = c.advance(ctx, func(step *contract.StepMark) error {
		releases = step.Releases
		return nil
	})
	if err != nil {
		return left, err
	}
	for _, r := range releases {
		h, err := c.confirmed(ctx, r)
		if err != nil {
			return left, err
		}
		left.Releases = append(left.Releases, contract.Deployed{Namespace: r.Namespace, Name: r.Name, Revision: h.Newest().Version, Timeout: r.Timeout})
		if change := changeOf(h, r); change != nil {
			left.Changes = append(left.Changes, *change)
		}
	}
	return left, c.advance(ctx, func(step *contract.StepMark) error {
		step.Releases, step.Writer = nil, contract.HelmWriter{}
		return nil
	})
}

// Confirm fails unless the release is still deployed as the step left it, and returns that revision. It changes nothing.
func (c Client) Confirm(ctx context.Context, before contract.ReleaseBefore) (int, error) {
	h, err := c.confirmed(ctx, before)
	if err != nil {
		return 0, err
	}
	return h.Newest().Version, nil
}

func (c Client) confirmed(ctx context.Context, before contract.ReleaseBefore) (records.History, error) {
	s, h, err := c.open(ctx, before.Namespace, before.Name, 0)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return h, checkDeployed(s, h, before)
}

func (c Client) advance(ctx context.Context, change func(*contract.StepMark) error) error {
	return lock.Lock{Cluster: c.Cluster, Owner: c.Owner}.Advance(ctx, c.Seq, change)
}

// Deleted says what the step's revisions of a release have taken away. It changes nothing.
func (c Client) Deleted(ctx context.Context, before contract.ReleaseBefore) ([]string, error) {
	s, h, err := c.open(ctx, before.Namespace, before.Name, 0)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return dataloss.Deleted(s, h.After(before.Newest))
}
