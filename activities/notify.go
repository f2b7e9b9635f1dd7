package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/view/notify"
	"github.com/refit-project/refit/spec"
)

// notifyMargin is the time for Temporal to hear of an attempt, and what a worker that is stopping gives a webhook.
const notifyMargin = 5 * time.Second

func (s *set) sendNotification(ctx context.Context, n spec.Notification) error {
	target, err := notify.FromEnvironment()
	if err == nil {
		n.URL = target.Link(s.temporal.Address, s.temporal.Namespace, n)
		posting, cancel := beforeTimeout(ctx)
		defer cancel()
		err = target.Send(posting, n)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, notify.ErrUnanswered):
		s.Log.Warn("a notification may not have arrived", zap.String("id", n.ID), zap.Error(err))
		return nil
	}
	s.Log.Warn("could not send a notification", zap.String("event", string(n.Event)), zap.Error(err))
	if fault.KindOf(err) == fault.Transient {
		return temporal.NewApplicationError(err.Error(), contract.ErrorTransient)
	}
	return temporal.NewNonRetryableApplicationError(err.Error(), spec.ErrorFailed, nil)
}

// beforeTimeout ends while the attempt still counts. Temporal repeats one that times out, whatever it has sent.
func beforeTimeout(attempt context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(attempt, activity.GetInfo(attempt).Deadline.Add(-notifyMargin))
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
		case <-activity.GetWorkerStopChannel(attempt):
			_ = await.Sleep(ctx, notifyMargin)
		}
	}()
	return ctx, cancel
}
