package webhook

import (
	"maps"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec/specfile"
)

// serveHook answers a delivery, and logs and counts it.
func (s *server) serveHook(w http.ResponseWriter, req *http.Request) {
	// Otherwise a refusal would wait for the rest of the body.
	w.Header().Set("Connection", "close")
	r, known := s.config.routes[req.PathValue("route")]
	if !known {
		answer{Result: resultNotFound, Message: "there is no such route; check the URL against the receiver's configuration"}.write(w)
		return
	}
	id, a, err := s.receive(req, r)
	var cause error
	if err != nil {
		why := asRefusal(err)
		a, cause = answer{Result: why.result, Message: why.message}, why.cause
	}
	if a.Result == resultUnauthorized && r.Provider == "bearer" {
		w.Header().Set("WWW-Authenticate", `Bearer realm="refit"`)
	}

	level := zap.InfoLevel
	if statusCodes[a.Result] >= http.StatusBadRequest {
		level = zap.WarnLevel
	}
	s.log.Log(level, "delivery", zap.String("route", r.Name), zap.String("id", id), zap.String("result", string(a.Result)),
		zap.String("reason", a.Message), zap.String("runId", a.RunID), zap.String("from", req.RemoteAddr), zap.Error(cause))
	s.deliveries.WithLabelValues(r.Name, string(a.Result)).Inc()
	a.write(w)
}

// receive returns the delivery's ID too, once the sender has proved itself.
func (s *server) receive(req *http.Request, r route) (id string, _ answer, _ error) {
	if err := r.provider.checkHeader(req.Header, r.secret); err != nil {
		return "", answer{}, err
	}
	if !s.deliverySlots.TryAcquire(1) {
		return "", answer{}, errOverloaded
	}
	defer s.deliverySlots.Release(1)
	body := heldBody{budget: s.heldBytes}
	defer body.release()
	if err := body.fill(req, r.provider.maxBody); err != nil {
		return "", answer{}, err
	}
	d, in, err := r.admit(req.Header, body.data)
	if err != nil {
		return d.id, answer{}, err
	}

	got, err := s.ledger.enter(r.Name, d, in)
	if err != nil {
		return d.id, answer{}, err
	}
	// A provider's ID stands for one payload. Only a script can reuse one by mistake.
	differs := func(name string) bool { return got.Params[name] != in.Params[name] } // the file's other defaults may have changed
	if d.event == nil && slices.ContainsFunc(slices.Collect(maps.Keys(r.Params)), differs) {
		return d.id, answer{}, refuse(resultInvalid, "this Idempotency-Key has been used with other params; give each new request its own")
	}
	a := answer{Result: got.Result, Fleet: in.Fleet, WorkflowID: got.WorkflowID, RunID: got.RunID, StatusURL: s.statusURL(req, got)}
	if in.Fleet == "" {
		a.Cluster = in.Cluster
	}
	return d.id, a, nil
}

// admit returns the upgrade or the fleet that a request may start. It reads the file anew, so that an edit needs no restart.
func (r route) admit(h http.Header, body []byte) (d delivery, in contract.DeliveryInput, err error) {
	if r.provider.checkBody != nil {
		if err := r.provider.checkBody(h, r.secret, body); err != nil {
			return d, in, err
		}
	}
	if d, err = r.provider.read(h, body); err != nil {
		return d, in, err
	}
	if d.event != nil {
		if err := d.event.match(r.Events); err != nil {
			return d, in, err
		}
	}
	params, err := d.params(r.Params)
	if err != nil {
		return d, in, err
	}
	file, err := readUpgradeFile(r.Route)
	if err != nil {
		return d, in, refusal{resultBroken, "the route's upgrade file is unusable; the receiver's log says why", err}
	}
	inputOf := d.upgradeInput
	if specfile.IsFleet(file) {
		inputOf = d.fleetInput
	}
	if in, err = inputOf(file, params); err != nil {
		return d, in, refuse(resultInvalid, "the params don't fit the upgrade file: %v", err)
	}
	return d, in, nil
}

// upgradeInput says what the delivery starts. When and under which IDs is left to the ledger.
func (d delivery) upgradeInput(file []byte, params map[string]string) (contract.DeliveryInput, error) {
	u, err := specfile.DecodeWith(file, params)
	if err != nil {
		return contract.DeliveryInput{}, err
	}
	in := contract.DeliveryInput{Cluster: u.Cluster, Params: u.Params, Summary: markdown.UpgradeSummary(u.Cluster, u.Version), Demands: d.demands(u)}
	in.Upgrade, err = specfile.Encode(u)
	return in, err
}
