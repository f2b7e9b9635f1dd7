package helm

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/internal/kube"
)

// Client acts for one attempt of one step.
type Client struct {
	Cluster *kube.Cluster
	Owner   contract.Owner
	Seq     int
	// Permit is asked before each write, and returns why it is no longer allowed.
	Permit func(context.Context) error
	Log    *zap.Logger
	// Approved has the losses that answers have allowed, beside a release's allowDestroy.
	Approved []string
	// Keep has the revisions of the release that the run's steps go back to. None of them is pruned.
	Keep []int
}

// open also reads the release's history, and hides the values in it. Requests that fail for
// a moment are tried again for patience, or briefly if that is 0. The caller closes the session.
func (c Client) open(ctx context.Context, namespace, name string, patience time.Duration) (*session.Session, records.History, error) {
	s, err := c.connect(ctx, namespace, name, patience)
	if err != nil {
		return nil, nil, err
	}
	h, err := s.History()
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	s.HideValues(h)
	return s, h, nil
}

func (c Client) connect(ctx context.Context, namespace, name string, patience time.Duration) (*session.Session, error) {
	s, err := session.Open(ctx, c.Cluster, namespace, name, session.Writer{Owner: c.Owner, Seq: c.Seq, Permit: c.Permit, Log: c.Log})
	if err == nil {
		s.Fence.RetryFor(patience)
	}
	return s, err
}
