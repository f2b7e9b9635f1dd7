package workflows

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

func TestAFleetEndsAsItsWorstClusterDoes(t *testing.T) {
	in := func(state spec.ClusterState) spec.ClusterStatus { return spec.ClusterStatus{Name: "eu", State: state} }
	changed := spec.ClusterStatus{State: spec.ClusterSucceeded, Changed: true}
	for name, c := range map[string]struct {
		clusters  []spec.ClusterStatus
		own, want severity
	}{
		"all done":                          {[]spec.ClusterStatus{changed, in(spec.ClusterSucceeded)}, succeeded, succeeded},
		"refused before any change":         {[]spec.ClusterStatus{in(spec.ClusterSucceeded), in(spec.ClusterRefused)}, refused, refused},
		"refused after a change":            {[]spec.ClusterStatus{changed, in(spec.ClusterRefused)}, refused, failed},
		"failed beside refused":             {[]spec.ClusterStatus{in(spec.ClusterRefused), in(spec.ClusterFailed)}, refused, failed},
		"a person before a failure":         {[]spec.ClusterStatus{in(spec.ClusterNeedsPerson), in(spec.ClusterFailed)}, refused, needsPerson},
		"one cancelled by itself":           {[]spec.ClusterStatus{in(spec.ClusterCancelled)}, refused, failed},
		"cancelled with the fleet":          {[]spec.ClusterStatus{changed, in(spec.ClusterCancelled)}, cancelled, cancelled},
		"cancelled after a refusal":         {[]spec.ClusterStatus{in(spec.ClusterRefused), in(spec.ClusterCancelled)}, cancelled, failed},
		"cancelled, and a person is needed": {[]spec.ClusterStatus{in(spec.ClusterNeedsPerson)}, cancelled, needsPerson},
		"unwell":                            {[]spec.ClusterStatus{in(spec.ClusterUnwell), in(spec.ClusterPending)}, failed, failed},
	} {
		status := spec.FleetStatus{Waves: []spec.WaveStatus{{Name: "all", Clusters: c.clusters}}}
		assert.Equal(t, c.want, fleetEnding(status, ending{severity: c.own}).severity, name)
	}
}

func TestAFleetKeepsASharedBlockerOnceAndOnlySoMany(t *testing.T) {
	shared := spec.Finding{ID: spec.FindingProgramMissing, Object: "step nodes"}
	var all []spec.FleetFinding
	for i := range 1000 {
		name := fmt.Sprint("cluster-", i)
		all = withFindings(all, name, []spec.Finding{shared, {ID: spec.FindingSourceMissing, Object: name}})
	}
	assert.Len(t, all, maxFleetFindings)
	assert.Equal(t, shared, all[0].Finding)
	assert.Len(t, all[0].Clusters, maxSharers)
	assert.Equal(t, 1000-maxSharers, all[0].MoreClusters)
	assert.Equal(t, []string{"cluster-0"}, all[1].Clusters)
}
