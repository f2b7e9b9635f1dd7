package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
)

var (
	resultStarted  = declare("started", http.StatusAccepted)
	resultAttached = declare("attached", http.StatusAccepted)
	resultRepeated = declare("repeated", http.StatusAccepted)
	resultPing     = declare("ping", http.StatusOK)
	// GitLab turns off a webhook that keeps getting errors.
	resultIgnored      = declare("ignored", http.StatusOK)
	resultMalformed    = declare("malformed", http.StatusBadRequest)
	resultUnauthorized = declare("unauthorized", http.StatusUnauthorized)
	resultNotFound     = declare("notFound", http.StatusNotFound)
	resultTooSlow      = declare("tooSlow", http.StatusRequestTimeout)
	resultBusy         = declare("busy", http.StatusConflict)
	resultTooLarge     = declare("tooLarge", http.StatusRequestEntityTooLarge)
	resultInvalid      = declare("invalid", http.StatusUnprocessableEntity)
	resultOverloaded   = declare("overloaded", http.StatusTooManyRequests)
	resultBroken       = declare("broken", http.StatusInternalServerError)
	resultUnavailable  = declare("unavailable", http.StatusServiceUnavailable)
)

// statusCodes has that of every result.
var statusCodes = map[contract.DeliveryResult]int{}

func declare(result contract.DeliveryResult, statusCode int) contract.DeliveryResult {
	statusCodes[result] = statusCode
	return result
}

// answer is the body of the reply to a delivery.
type answer struct {
	Result     contract.DeliveryResult `json:"result"`
	Message    string                  `json:"message,omitempty"`
	Cluster    string                  `json:"cluster,omitempty"`
	Fleet      string                  `json:"fleet,omitempty"`
	WorkflowID string                  `json:"workflowId,omitempty"`
	RunID      string                  `json:"runId,omitempty"`
	StatusURL  string                  `json:"statusUrl,omitempty"`
}

// refusal is a reason to start nothing. The sender gets the message, and only the log gets the cause.
type refusal struct {
	result  contract.DeliveryResult
	message string
	cause   error
}

func (r refusal) Error() string { return r.message }

func refuse(result contract.DeliveryResult, format string, args ...any) error {
	return refusal{result: result, message: fmt.Sprintf(format, args...)}
}

// asRefusal takes any other error for Temporal's.
func asRefusal(err error) refusal {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	return refusal{resultUnavailable, "Temporal doesn't answer. Send the same request again: that never starts a second run", err}
}

func (a answer) write(w http.ResponseWriter) {
	if a.Result == resultOverloaded || a.Result == resultUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if a.StatusURL != "" {
		w.Header().Set("Location", a.StatusURL)
	}
	writeJSON(w, statusCodes[a.Result], a)
}

func writeJSON[T answer | progress](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_ = json.NewEncoder(text.InertJSON(w)).Encode(body) // the sender has gone
}
