package webhook

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// A run with no worker answers no query, and a poll shouldn't hang on that.
const pollTimeout = 3 * time.Second

var runID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// progress is all that a status URL tells. It takes no secret, only the run's
// random ID, and it ends up in CI logs: so no name, version or message.
type progress struct {
	Phase spec.Phase `json:"phase"`
	Done  bool       `json:"done"`
	// ExitCode is that of refit run, once the run is done.
	ExitCode *int `json:"exitCode,omitempty"`
}

// statusURL names the run and not the delivery, whose record a long run may outlast.
func (s *server) statusURL(req *http.Request, r contract.Receipt) string {
	base := s.config.url
	if base == "" {
		base = "http://" + req.Host
		if req.Header.Get("X-Forwarded-Proto") == "https" {
			base = "https://" + req.Host
		}
	}
	return base + "/runs/" + r.RunID + "?workflow=" + url.QueryEscape(r.WorkflowID)
}

func (s *server) serveStatus(w http.ResponseWriter, req *http.Request) {
	p, err := s.progress(req.Context(), req.URL.Query().Get("workflow"), req.PathValue("run"))
	if err != nil {
		why := asRefusal(err)
		s.log.Debug("status refused", zap.String("result", string(why.result)), zap.Error(why.cause))
		answer{Result: why.result, Message: why.message}.write(w)
		return
	}
	writeJSON(w, http.StatusOK, p)
}

func (s *server) progress(ctx context.Context, workflowID, id string) (progress, error) {
	notFound := refuse(resultNotFound, "there is no such run; use the whole statusUrl, before Temporal's retention has passed")
	if !runID.MatchString(id) || workflowID == "" || len(workflowID) > maxWorkflowID {
		return progress{}, notFound
	}
	if !s.pollSlots.TryAcquire(1) {
		return progress{}, errOverloaded
	}
	defer s.pollSlots.Release(1)
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	status, err := s.ledger.status(ctx, workflowID, id)
	if errors.Is(err, starter.ErrNoRun) {
		return progress{}, notFound
	}
	if err != nil {
		return progress{}, err
	}
	p := progress{Phase: status.Phase, Done: status.Phase.Final()}
	if status.Phase == spec.PhaseTerminated { // whether its repair is over, and how that went, is for a person to see
		status.Phase = spec.PhaseNeedsPerson
	}
	if p.Done {
		p.ExitCode = new(s.exitCode(status))
	}
	return p, nil
}

// status is that of an upgrade or a fleet. If the IDs are of neither, the error is ErrNoRun.
func (l *ledger) status(ctx context.Context, workflowID, id string) (spec.Status, error) {
	run, err := starter.Lookup(ctx, l.client, workflowID, id)
	if name, isFleet := strings.CutPrefix(workflowID, spec.FleetWorkflowID("")); isFleet && errors.Is(err, starter.ErrNoRun) {
		return l.fleetStatus(ctx, name, id)
	}
	if err != nil {
		return spec.Status{}, err
	}
	return run.Status(ctx)
}
