package activities

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/checks"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/wire"
)

func (s *set) awaitChecks(ctx context.Context, in wire.Checks) (err error) {
	site := checks.Site{Cluster: s.Cluster, Dir: in.Dir, Longest: time.Duration(in.Validate.Timeout)}
	if site.Secrets, err = s.secretsOf(ctx, in.Run); err != nil {
		return err
	}
	if site.Env, err = s.checkEnv(ctx, in); err != nil {
		return err
	}
	due, err := site.Prepare(in.Validate.Checks)
	if err != nil {
		return fault.Failf("%w", err)
	}
	await.Say(ctx, "running "+text.Count(len(in.Validate.Checks), "check")+" "+in.When)
	return await.Until(ctx, validation("the checks "+in.When+" did not pass", in.Validate, nil), func() (string, error) {
		obstacle := due.Look(ctx)
		if obstacle != "" && ctx.Err() == nil && !s.Cluster.Ready(ctx) { // that time doesn't count
			return "", s.Cluster.Outage(fmt.Errorf("it is not ready, and the checks %s need it", in.When))
		}
		return obstacle, ctx.Err()
	})
}

func (s *set) checkEnv(ctx context.Context, in wire.Checks) ([]string, error) {
	env := []string{"REFIT_CLUSTER=" + s.Cluster.Name, "REFIT_VERSION=" + in.Version}
	if in.Node == "" {
		return env, nil
	}
	node, err := s.Cluster.Client.CoreV1().Nodes().Get(ctx, in.Node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return append(env, "REFIT_NODE="+in.Node), nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading node %s: %w", in.Node, err)
	}
	return append(env, action.NodeEnv(node, false)...), nil
}
