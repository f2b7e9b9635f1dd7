package activities

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/checks"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/kube/storage"
	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/spec"
)

// validateNode returns the UID under which the node passed.
func (s *set) validateNode(ctx context.Context, in contract.ValidateInput) (types.UID, error) {
	node := in.NodeInput.Node
	uid, err := health.NodeValidation{
		NodeBefore: in.Before, Name: node.Name, Version: in.Target.Version, Reboot: in.Spec.Expect.Has(spec.ExpectReboot), ControlPlane: node.ControlPlane,
		Behind:     node.Behind,
		Registered: func(current *corev1.Node) error { return s.restoreRecords(ctx, in, current) },
	}.Await(ctx, s.Cluster, in.Validate)
	if err == nil && in.Spec.Quarantine {
		err = s.hold(in.NodeInput).RecordPassed(ctx)
	}
	return uid, err
}

// restoreRecords gives a node what its command took from it, so that no pod comes to one that a person had cordoned.
func (s *set) restoreRecords(ctx context.Context, in contract.ValidateInput, node *corev1.Node) error {
	if in.Prior != nil {
		if err := s.stillInTurn(ctx, in.NodeInput); err != nil {
			return err
		}
		if err := hold.RestorePrior(ctx, s.Cluster, *in.Prior); err != nil {
			return err
		}
	}
	if in.Unfinished == nil || roll.UnfinishedOf(node) != nil {
		return nil
	}
	return s.leaveNode(ctx, in.NodeInput)
}

func (s *set) takeBaseline(ctx context.Context, in contract.WorkloadsInput) (contract.Baseline, error) {
	// A baseline from the middle of someone else's reboot would excuse what that has down.
	if err := s.awaitKured(ctx, in.Validate); err != nil {
		return contract.Baseline{}, err
	}
	workloads, err := s.Cluster.Fresh().Workloads(ctx, nil)
	if err != nil {
		return contract.Baseline{}, err
	}
	pods, err := s.Cluster.Fresh().AllPods(ctx)
	if err != nil {
		return contract.Baseline{}, err
	}
	survey, err := storage.Find(ctx, s.Cluster)
	if err != nil {
		return contract.Baseline{}, err
	}
	waived, err := preflight.WaivedStores(survey, s.waivers(ctx, in.Run))
	baseline := health.NewBaseline(workloads, in.Baseline)
	baseline.Ready, baseline.Storage = health.ReadyCounts(pods), survey.Baseline(waived...)
	baseline.Crashing = health.Crashing(pods, time.Now())
	return baseline, err
}

func (s *set) awaitBaseline(ctx context.Context, in contract.WorkloadsInput) error {
	timeout := time.Duration(in.Validate.Timeout)
	if err := health.AwaitBaseline(ctx, s.Cluster, in.Baseline, timeout); err != nil {
		return err
	}
	return storage.Await(ctx, s.Cluster, in.Baseline.Storage, in.Node, timeout)
}

// awaitWorkloads looks at the rest of the cluster last, so that what the node broke has had time to show.
func (s *set) awaitWorkloads(ctx context.Context, in contract.WorkloadsInput) error {
	if len(in.Evicted) > 0 {
		evicted := health.Evicted{Baseline: in.Baseline, Workloads: in.Evicted}
		if err := evicted.Await(ctx, s.Cluster, in.Node, in.Validate); err != nil {
			return err
		}
	}
	return s.awaitBaseline(ctx, in)
}

func (s *set) awaitChecks(ctx context.Context, in contract.ChecksInput) error {
	site, err := s.checkSite(ctx, in)
	if err != nil {
		return err
	}
	return site.Await(ctx, in.Validate, in.When)
}

func (s *set) checkSite(ctx context.Context, in contract.ChecksInput) (site checks.Site, err error) {
	site = checks.Site{Cluster: s.Cluster, Dir: in.Dir, Longest: time.Duration(in.Validate.Timeout)}
	if site.Secrets, err = s.secretsOf(ctx, in.Run); err != nil {
		return site, err
	}
	about := action.Call{Dir: in.Dir, Version: in.Version}
	if about.NodeEnv, err = s.nodeEnv(ctx, in.Node, in.GroupBy); err != nil {
		return site, err
	}
	site.Env = about.Env(s.Cluster.Name)
	site.OnNode = func(ctx context.Context, a spec.Action) error {
		c := about
		c.Action = a
		return c.Probe(ctx, s.Cluster, in.Node, site.Secrets)
	}
	return site, nil
}

// nodeEnv describes a node that may have left. With no name it is empty.
func (s *set) nodeEnv(ctx context.Context, name, groupBy string) ([]string, error) {
	if name == "" {
		return nil, nil
	}
	node, err := s.Cluster.Fresh().Node(ctx, name)
	if err != nil || node == nil {
		return []string{"REFIT_NODE=" + name}, err
	}
	env := command.NodeEnv(node, roll.Role(node), false)
	if groupBy != "" {
		env = append(env, "REFIT_GROUP="+node.Labels[groupBy])
	}
	return env, nil
}
