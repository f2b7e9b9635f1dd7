package preflight

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/base/alike"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// fleetLanes is how many clusters are checked at once. Each has its cluster's pods in memory.
const fleetLanes = 8

// FleetSubject is the fleet to check.
type FleetSubject struct {
	Fleet spec.Fleet
	// Folder is that of the fleet's file.
	Folder     contract.Dir
	Kubeconfig string
	Diff       bool
}

// clusterPlan has no identity if the cluster didn't give one.
type clusterPlan struct {
	spec.Plan
	identity types.UID
}

// PlanFleet is Plan for each cluster of a fleet, by the kubeconfig context of its name.
func PlanFleet(ctx context.Context, s FleetSubject) (spec.FleetPlan, error) {
	clusters := s.Fleet.Clusters()
	due := make(chan int, len(clusters))
	for i := range clusters {
		due <- i
	}
	close(due)
	plans := make([]clusterPlan, len(clusters))
	lanes, ctx := errgroup.WithContext(ctx)
	for range min(fleetLanes, len(clusters)) {
		lanes.Go(func() error {
			folder, err := os.MkdirTemp("", "refit-plan-")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(folder) }()
			store := &charts.Store{Folder: folder, Patience: planPatience} // so that a repository is not asked for each cluster
			for i := range due {
				if plans[i], err = s.planCluster(ctx, clusters[i], store); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := lanes.Wait(); err != nil {
		return spec.FleetPlan{}, err
	}
	return fleetPlan(s.Fleet, plans), nil
}

func (s FleetSubject) planCluster(ctx context.Context, cluster spec.FleetCluster, store *charts.Store) (plan clusterPlan, _ error) {
	u, err := specfile.ForCluster(s.Fleet.Upgrade, cluster)
	if err != nil {
		return plan, fmt.Errorf("cluster %s: %w", cluster.Name, err)
	}
	c, err := kube.Open(cluster.Name, s.Kubeconfig, cluster.Name)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest offers --context, which a fleet doesn't take
		remedy := "Give the kubeconfig a working context with the cluster's name, and plan again. Nothing else was checked there."
		return clusterPlan{Plan: unchecked(u, spec.FindingClusterUnreachable.About("kubeconfig", cause, remedy))}, context.Cause(ctx)
	}
	defer c.Close()
	plan.Plan, err = planConnected(ctx, Subject{Upgrade: u, Dir: contract.Dir(s.Folder.Path(u.Source.Dir)), Cluster: c, Charts: store, Details: true, Diff: s.Diff})
	if err != nil || plan.From == "" { // a cluster that gave no version has a blocker already
		return plan, err
	}
	if plan.identity, err = c.Identity(ctx); err != nil {
		unknown := []spec.Finding{spec.FindingClusterNamedTwice.About("cluster "+cluster.Name,
			fmt.Sprintf("Whether another of the fleet's names reaches it too is unknown: %v", err), "Give refit's credentials the right to get the namespace kube-system.")}
		unknown[0].Severity, unknown[0].NotChecked = spec.SeverityWarning, true
		redactFindings(unknown, c)
		plan.Findings = append(plan.Findings, unknown...)
	}
	return plan, context.Cause(ctx)
}

// fleetPlan takes the plans in the order of the fleet's clusters.
func fleetPlan(f spec.Fleet, checked []clusterPlan) spec.FleetPlan {
	plans := withNamedTwice(checked)
	plan := spec.FleetPlan{Fleet: f.Name, Findings: sharedFindings(plans)}
	for _, wave := range f.Waves {
		size := len(wave.Clusters)
		plan.Waves = append(plan.Waves, spec.PlannedWave{Name: wave.Name, Approval: wave.Approval, MaxConcurrent: wave.MaxConcurrent, Soak: wave.Soak, Clusters: plans[:size]})
		plans = plans[size:]
	}
	return plan
}

// withNamedTwice blocks the names that reach the same cluster: an early wave would upgrade what is meant for a later one.
func withNamedTwice(checked []clusterPlan) (plans []spec.Plan) {
	names := map[types.UID][]string{}
	for _, one := range checked {
		names[one.identity] = append(names[one.identity], one.Cluster)
	}
	for _, one := range checked {
		if same := names[one.identity]; one.identity != "" && len(same) > 1 {
			one.Findings = slices.Concat([]spec.Finding{wording.NamedTwice(same, string(one.identity))}, one.Findings)
		}
		plans = append(plans, one.Plan)
	}
	return plans
}

func sharedFindings(plans []spec.Plan) []spec.FleetFinding {
	var findings []spec.Finding
	var said []alike.Said
	for _, plan := range plans {
		for _, f := range plan.Findings {
			findings = append(findings, f)
			said = append(said, alike.Said{Cluster: plan.Cluster, Topic: fmt.Sprintln(f.ID, f.Severity, f.NotChecked), Texts: []string{f.Object, f.Message, f.Remedy}})
		}
	}
	shared := []spec.FleetFinding{}
	for _, group := range alike.Group(said) {
		f := findings[group.First]
		f.Object, f.Message, f.Remedy = group.Texts[0], group.Texts[1], group.Texts[2]
		shared = append(shared, spec.FleetFinding{Finding: f, Clusters: group.Clusters})
	}
	slices.SortStableFunc(shared, func(a, b spec.FleetFinding) int {
		return cmp.Or(bySeverity(a.Finding, b.Finding), cmp.Compare(a.ID, b.ID), len(b.Clusters)-len(a.Clusters))
	})
	return shared
}
