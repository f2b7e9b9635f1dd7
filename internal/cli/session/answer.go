package session

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
	"github.com/refit-project/refit/workflows"
)

// Unattended reports whether this is local mode, and no process has a worker for the cluster.
func (s *Session) Unattended(cluster string) bool {
	if !s.IsLocal() {
		return false
	}
	if strings.HasPrefix(cluster, spec.FleetPrefix) {
		return s.answering[cluster]
	}
	folder, err := runner.OpenFolder(s.settings.StateDir)
	return err == nil && !folder.Attended(cluster)
}

// AnswerFor lets an idle local run that has no worker show its question and judge
// an answer. Only workflow code runs here, so the cluster is never touched: what
// follows the answer stays queued for the next refit run.
func (s *Session) AnswerFor(ctx context.Context, run starter.Run) error {
	if !run.Open || s.answering[run.Cluster] || !s.Unattended(run.Cluster) {
		return nil
	}
	if idle, err := run.Idle(ctx); err != nil || !idle {
		return err
	}
	w := sdk.New(s.Client, spec.TaskQueue(run.Cluster), sdk.Options{
		LocalActivityWorkerOnly: true, StickyScheduleToStartTimeout: time.Second, WorkerStopTimeout: time.Second,
	})
	workflows.Register(w)
	for _, name := range contract.Quick() {
		w.RegisterActivityWithOptions(decline, activity.RegisterOptions{Name: name})
	}
	if err := w.Start(); err != nil {
		return err
	}
	s.closers, s.answering[run.Cluster] = append(s.closers, w.Stop), true
	return nil
}

// decline makes the workflow ask again, with an ordinary activity that a real worker takes.
func decline(context.Context, any) error { return errors.New("this worker doesn't reach the cluster") }
