package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestEachEventArrivesOnceWithALinkAndNoSecret(t *testing.T) {
	s := newScene(t, workers(1)...)
	var mu sync.Mutex
	var got []spec.Notification
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var n spec.Notification
		if err := json.Unmarshal(body, &n); err != nil || canary.Match(body) {
			t.Errorf("got %s: %v", body, err)
		}
		mu.Lock()
		defer mu.Unlock()
		got = append(got, n)
	}))
	defer server.Close()
	// told waits until nothing more can be sent, and takes what has arrived.
	told := func(want ...string) spec.Notification {
		t.Helper()
		s.refit(0, "repair", s.name)
		s.histories(s.workflowID()) // this waits for the run and its notifications to close
		mu.Lock()
		defer mu.Unlock()
		var events []string
		for _, n := range got {
			events = append(events, n.ID[strings.Index(n.ID, "/")+1:])
		}
		s.must(unless(slices.Equal(events, want), "got %+v, want %q", got, want))
		last := got[len(got)-1]
		got = nil
		return last
	}
	address := lab.FreeAddress(t)
	s.env = append(s.env, "REFIT_NOTIFY_URL="+server.URL, "REFIT_NOTIFY_FORMAT=json", "REFIT_UI_URL=http://"+address,
		"DB_PASSWORD=canary_db_sings", "TF_VAR_region=eu-west-1", "SECRET_NAMESPACE=default", "POSTGRES_PASSWORD=postgres")
	s.serve()

	s.nodeCommand(`echo "postgres-0 in default, eu-west-1 refused $DB_PASSWORD and password $POSTGRES_PASSWORD"; exit 1`)
	const cause = "postgres-0 in default, eu-west-1 refused [$DB_PASSWORD] and password [$POSTGRES_PASSWORD]"
	run := s.start("run", s.upgrade("name: gate\napproval: {message: Is the backup done}", rollNodes))
	s.refit(0, "approve", s.name, "--id", run.awaitQuestion(1).ID, "--by", "ana")
	run.wantSettled(1)
	end := told("question-1", "end")
	wantText(t, fmt.Sprint(end.Phase, end.Message), "failed", cause)
	for _, form := range []string{"text", "markdown", "json"} {
		report := s.refit(0, "report", s.name, "--output", form).output()
		wantText(t, report, cause)
		wantEqual(t, "a secret in the report as "+form, canary.FindString(report), "")
	}

	// The link has no key, and works in a browser that has been given one.
	ui, b := s.start("ui", "--listen", address), s.browse()
	ui.awaitOutput("Web UI: ")
	s.must(chromedp.Do(b.ctx, chromedp.Navigate(end.URL)))
	b.awaitText("Open the whole link")
	s.must(chromedp.Do(b.ctx, chromedp.Navigate(regexp.MustCompile(`http://\S+`).FindString(ui.output()))))
	evaluate[bool](b, fmt.Sprintf("location.assign(%q) ?? true", end.URL))
	b.awaitText(s.workflowID(), end.RunID, "Failed")

	// After a reset, both the new run and the repair of the old one have an end to tell.
	s.refit(3, "run", s.upgrade("approval: {message: Ready}", rollNodes), "--until", "waiting")
	s.await("the question", func() error {
		mu.Lock()
		defer mu.Unlock()
		return unless(len(got) > 0, "it has not arrived")
	})
	s.refit(0, "pause", s.name) // so that the reset keeps the question
	s.refit(0, "resume", s.name)
	s.tool("temporal", "workflow", "reset", "--workflow-id", s.workflowID(), "--type", "LastWorkflowTask", "--reason", "test")
	s.refit(0, "repair", s.name)
	s.tool("temporal", "workflow", "cancel", "--workflow-id", s.workflowID())
	s.startProgram("temporal", "workflow", "result", "--workflow-id", s.workflowID()).wantExit(1)
	told("question-1", "end")
}
