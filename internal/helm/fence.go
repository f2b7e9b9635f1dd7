package helm

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/fault"
)

// fence decides which of a session's requests go out, and remembers those that
// didn't get through: Helm flattens such errors to text, or only logs them.
type fence struct {
	ctx     context.Context //nolint:containedctx // Helm's calls take none
	cluster *cluster.Cluster
	permit  func(context.Context) error

	mu      sync.Mutex
	trouble error
}

func (f *fence) note(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.trouble == nil {
		f.trouble = err
	}
}

// explain returns the first request that didn't get through, or else err.
func (f *fence) explain(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return f.ctx.Err()
	}
	if f.trouble != nil {
		return f.trouble
	}
	return err
}

func (f *fence) admit(req *http.Request) error {
	if req.Method == http.MethodGet || f.ctx.Err() != nil {
		return f.ctx.Err()
	}
	// A record written after a missed request could call half an upgrade deployed.
	if err := f.explain(nil); err != nil {
		return err
	}
	if f.permit == nil {
		return fault.Failf("helm tried to write during a read-only check")
	}
	err := f.cluster.Explain(f.ctx, f.permit(f.ctx))
	if err != nil {
		f.note(err)
	}
	return err
}

type fencedTransport struct {
	*fence
	next http.RoundTripper
}

func (t fencedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.admit(req); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(req.Context())
	context.AfterFunc(t.ctx, cancel)
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	switch {
	case err != nil && req.Context().Err() == nil:
		t.note(t.cluster.Outage(err))
	case err == nil && mayBeOutage(resp.StatusCode) && !t.cluster.Ready(t.ctx):
		t.note(t.cluster.Outage(fmt.Errorf("it answered %s and is not ready", resp.Status)))
	}
	return resp, err
}

func mayBeOutage(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusForbidden || status == http.StatusUnauthorized
}
