package preflight

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/spec"
)

func TestAFleetsPlanSharesFindingsAndBlocksTwoNamesOfOneCluster(t *testing.T) {
	single := spec.FindingClusterSingleNode.About("node a", "It is alone.", "Add one.")
	waived := single
	waived.Severity = spec.SeverityWaived
	away := func(name string) spec.Finding {
		return spec.FindingClusterUnreachable.About("cluster "+name, "It is away.", "Mend that.")
	}
	checked := func(name string, identity types.UID, findings ...spec.Finding) clusterPlan {
		return clusterPlan{spec.Plan{Cluster: name, Findings: findings}, identity}
	}
	f := spec.Fleet{Name: "autumn", Waves: []spec.Wave{
		{Name: "first", Clusters: make([]spec.FleetCluster, 2), MaxConcurrent: 1, Soak: 1},
		{Name: "rest", Clusters: make([]spec.FleetCluster, 3), MaxConcurrent: 2, Approval: true},
	}}
	plan := fleetPlan(f, []clusterPlan{
		checked("test", "1", waived), checked("staging", "2", single), checked("eu", "", away("eu")), checked("us", "", away("us")), checked("prod", "2", single),
	})

	var got []string
	for _, f := range plan.Findings {
		got = append(got, fmt.Sprintf("%s %s %s %v", f.Severity, f.ID, f.Object, f.Clusters))
	}
	assert.Equal(t, []string{
		"blocker cluster-named-twice contexts prod, staging [staging prod]",
		"blocker cluster-unreachable cluster <cluster> [eu us]",
		"warning cluster-single-node node a [staging prod]",
		"waived cluster-single-node node a [test]",
	}, got)
	assert.Equal(t, spec.PlannedWave{Name: "rest", Approval: true, MaxConcurrent: 2, Clusters: []spec.Plan{
		{Cluster: "eu", Findings: []spec.Finding{away("eu")}}, {Cluster: "us", Findings: []spec.Finding{away("us")}},
		{Cluster: "prod", Findings: []spec.Finding{plan.Findings[0].Finding, single}},
	}}, plan.Waves[1])
}
