package chaos

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"time"
)

// prepareTerraform gives the module a locking backend, which the proxy's faults don't
// reach, and a data source in which a plan waits at its gate with the lock held.
func (r *run) prepareTerraform(ctx context.Context) (string, error) {
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.logWork("wait plan")
		for _, err := os.Stat(r.path("gate-plan")); err == nil && request.Context().Err() == nil; _, err = os.Stat(r.path("gate-plan")) {
			time.Sleep(100 * time.Millisecond)
		}
		_, _ = fmt.Fprint(w, `{"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "gate", "outputs": {}}`)
	}))
	context.AfterFunc(ctx, func() {
		gate.CloseClientConnections()
		gate.Close()
	})
	go r.playPerson(ctx)
	r.goal.Work = []string{"apply"}
	module := r.cluster.Backend("chaos") + fmt.Sprintf("data \"terraform_remote_state\" \"gate\" {\n  backend = \"http\"\n  config = { address = %q }\n}\n", gate.URL)
	return fmt.Sprintf("steps: [{terraform: {dir: infra, binary: %s}}]", r.rig.Terraform.Name), os.WriteFile(r.path("infra/lab.tf"), []byte(module), 0o600)
}

var retryCommand = regexp.MustCompile(`refit retry \S+ --id (\S+)\n`)

// playPerson answers the first question with retry. A second one would hang the case.
func (r *run) playPerson(ctx context.Context) {
	_ = poll(ctx, "a question", func(ctx context.Context) error {
		printed, _ := os.ReadFile(r.path("run.log")) // there is none before the run starts
		id := retryCommand.FindSubmatch(printed)
		if id == nil {
			return unless(false)
		}
		r.note("answering question %s", id[1])
		r.logWork("answer")
		return r.temporal.SignalWorkflow(ctx, r.topID(), "", "retry", string(id[1]))
	})
}

func (r *run) logWork(line string) {
	if log, err := os.OpenFile(r.path(workLog), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_, _ = fmt.Fprintln(log, line) // a line that is missing fails the case
		_ = log.Close()
	}
}
