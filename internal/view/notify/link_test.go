package notify

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/spec"
)

func TestTheLink(t *testing.T) {
	const page = "/namespaces/ops.a1b2c/workflows/refit-fleet%2Fautumn/r1/history"
	for _, c := range []struct{ setting, address, want string }{
		{"", "127.0.0.1:7233", ""},
		{"", "tmprl.cloud.example.com:7233", ""},
		{"", "ops.a1b2c.tmprl.cloud:7233", cloudUI + page},
		{"", "us-east-1.aws.api.temporal.io:7233", cloudUI + page},
		{" https://example.com/temporal/\n", "ops.a1b2c.tmprl.cloud:7233", "https://example.com/temporal" + page},
		{"http://127.0.0.1:8233/namespaces/default/workflows", "", "http://127.0.0.1:8233" + page},
	} {
		t.Setenv(uiVariable, c.setting)
		target, err := FromEnvironment()
		if got := target.Link(c.address, "ops.a1b2c", spec.Notification{WorkflowID: "refit-fleet/autumn", RunID: "r1"}); err != nil || got != c.want {
			t.Errorf("%+v: %q, %v", c, got, err)
		}
	}
}

func TestAnAddressWithACredentialIsRefused(t *testing.T) {
	key := strings.Repeat("HUSH2", 5) + "A"
	for _, address := range []string{"HUSH:8233", "https://me:HUSH@ui.test", "https://ui.test/?token=HUSH", "http://127.0.0.1:8233/" + key, "http://127.0.0.1:8233/" + key + "/namespaces/a"} {
		t.Setenv(uiVariable, address)
		if _, err := FromEnvironment(); err == nil || !strings.HasPrefix(err.Error(), uiVariable) || strings.Contains(err.Error(), "HUSH") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestSlackLeadsToTheRun(t *testing.T) {
	for link, want := range map[string]string{
		"https://ui.test/a": "<https://ui.test/a|Open the run> · event `r1/end`",
		"":                  "`refit report prod --run r1` · event `r1/end`",
	} {
		got := slack(spec.Notification{ID: "r1/end", Event: spec.EventEnd, Phase: spec.PhaseSucceeded, Cluster: "prod", RunID: "r1", URL: link}).Text
		if got != "The upgrade of `prod` is done.\n"+want {
			t.Errorf("got %q", got)
		}
	}
}

func TestOnlyWhatTheWebhookLacksIsTriedAgainAfterATimeout(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		timeOut()
		<-r.Context().Done()
	}))
	defer server.Close()
	if err := (Target{url: server.URL}).Send(ctx, spec.Notification{}); !errors.Is(err, ErrUnanswered) {
		t.Errorf("after the post: %v", err)
	}
	if err := (Target{url: server.URL}).Send(ctx, spec.Notification{}); fault.KindOf(err) != fault.Transient {
		t.Errorf("before the post: %v", err)
	}
}
