package preflight

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/kube/apiusage"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight/hops"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const (
	hopHelm  = "{helm: {releases: [{name: a, namespace: a, chart: ./a}]}}"
	hopApply = "{terraform: {dir: a}}"
)

var serverAt131 = []roll.Server{{Version: "v1.31.4"}}

// hopChecker has the steps as they are laid out for a cluster at 1.31, and their movers.
func hopChecker(t *testing.T, steps string) *checker {
	t.Helper()
	u, err := specfile.Decode([]byte("{apiVersion: refit/v1, kind: Upgrade, cluster: a, version: v1.33.1, steps: [" + steps + "]}"))
	require.NoError(t, err)
	c := &checker{Subject: Subject{Upgrade: u}}
	if u.EachMinorAt() >= 0 {
		layout := hops.LayOut(u, hops.Cluster{Servers: serverAt131})
		c.Upgrade, c.Hops = layout.Upgrade, layout.Hops
	}
	c.movers = walkVersions(c.Upgrade, serverAt131, nil).movers
	return c
}

func TestAWatcherOnlyWarnsIfHelmAndAnotherLookComeBeforeItsHop(t *testing.T) {
	each := func(steps string) string { return "{eachMinor: {steps: [" + steps + "]}}" }
	for _, c := range []struct {
		steps  string
		writes []apiusage.Write
		want   spec.Severity
	}{
		{hopHelm + "," + each(hopApply), nil, spec.SeverityWarning},
		{each(hopHelm + "," + hopApply), nil, spec.SeverityWarning},
		{each(hopApply + "," + hopHelm), nil, spec.SeverityBlocker},
		{hopHelm + "," + each("{approval: {}}"), nil, spec.SeverityBlocker},
		{hopHelm + "," + hopApply, nil, spec.SeverityBlocker},
		{hopHelm + "," + each(hopApply), []apiusage.Write{{At: time.Now()}}, spec.SeverityBlocker},
	} {
		use := apiusage.Use{API: apiusage.API{Removal: removedapi.Removal{In: "1.32"}, Stable: "v1"}, Writes: c.writes, Now: time.Now()}
		use.Calls.Watches = 1
		checker := hopChecker(t, c.steps)
		checker.judgeAPIUse(use)
		require.Len(t, checker.plan.Findings, 1)
		assert.Equal(t, c.want, checker.plan.Findings[0].Severity, c.steps)
	}
}

func TestEveryLookOfAHopBlamesTheStepThatThePlanDid(t *testing.T) {
	c := hopChecker(t, "{eachMinor: {steps: [{name: prepare, run: {exec: [a]}}, {name: move, run: {exec: [b]}}]}}")
	var relic corev1.Node
	relic.Name, relic.Status.NodeInfo.KubeletVersion = "relic", "v1.28.1"
	planned := walkVersions(c.Upgrade, serverAt131, []corev1.Node{relic}).findings[:1]
	for i := range 2 {
		u := c.Upgrade
		u.Steps = hopFrom(u.Steps, i)
		assert.Equal(t, planned, walkVersions(u, serverAt131, []corev1.Node{relic}).findings)
	}
}

func TestAnApplyBeforeTheHopsRemovesNoAPI(t *testing.T) {
	c := hopChecker(t, "{terraform: {dir: network}}, "+hopHelm+", {eachMinor: {steps: ["+hopApply+"]}}")
	atStep, end := controlPlaneAt(c.Upgrade, "v1.31.4", c.movers)
	assert.Equal(t, []string{"v1.31.4", "v1.33.1"}, []string{atStep["helm"], end})
}
