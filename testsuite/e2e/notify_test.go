package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/refit-project/refit/spec"
)

func TestNotificationsArriveAndHoldNothingUp(t *testing.T) {
	s := newScene(t, workers(1)...)
	var mu sync.Mutex
	var got []spec.Notification
	down := true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var n spec.Notification
		if down || json.NewDecoder(r.Body).Decode(&n) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		got = append(got, n)
	}))
	defer server.Close()
	arrives := func(event spec.Event, phase spec.Phase) (n spec.Notification) {
		t.Helper()
		s.await(fmt.Sprint("the notification ", event, " ", phase), func() error {
			mu.Lock()
			defer mu.Unlock()
			i := slices.IndexFunc(got, func(n spec.Notification) bool { return n.Event == event && n.Phase == phase })
			if i >= 0 {
				n = got[i]
			}
			return unless(i >= 0, "only %v arrived", got)
		})
		return n
	}
	s.env = append(s.env, "REFIT_NOTIFY_URL="+server.URL, "REFIT_NOTIFY_FORMAT=json")
	worker := s.serve()

	s.nodeCommand("echo no disk; exit 1")
	s.run(1, s.upgrade(rollNodes))
	worker.awaitOutput("could not send a notification", "answered 503")
	mu.Lock()
	down = false
	mu.Unlock()
	wantText(t, arrives(spec.EventEnd, spec.PhaseFailed).Message, "no disk")
	wantText(t, fmt.Sprint(arrives(spec.EventEnd, spec.PhaseFailed).Undone), "worker-1 is schedulable again")
	s.record("notified")

	s.refit(3, "run", s.upgrade("approval: {message: Ready}"), "--until", "waiting")
	question := arrives(spec.EventQuestion, spec.PhaseWaiting).Question
	wantText(t, question.Text+question.Choices[0].Command, "Ready", "refit approve "+s.name+" --id "+s.status().Question.ID)
	s.terminate(s.workflowID())
	wantEqual(t, "the repaired run", arrives(spec.EventEnd, spec.PhaseTerminated).WorkflowID, s.workflowID())
}
