package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec/specfile"
)

func TestInputIsWhatTheWorkflowTakes(t *testing.T) {
	set := []string{"a=two\nlines"}
	upgrade, err := workflowStartOf(piped(t, strings.Replace(smallUpgrade, "prod", "my $prod", 1)), set)
	require.NoError(t, err)
	assert.Equal(t, "temporal workflow start --workflow-id 'refit/my $prod' --type Upgrade --task-queue 'refit/my $prod' --input-file input.json", upgrade.command())
	u, err := specfile.DecodeInput(upgrade.input)
	require.NoError(t, err)
	assert.Equal(t, "two\nlines", u.Params["a"])

	fleet, err := workflowStartOf(piped(t, smallFleet), set)
	require.NoError(t, err)
	assert.Equal(t, "temporal workflow start --workflow-id refit-fleet/autumn --type Fleet --task-queue refit-fleet --input-file input.json", fleet.command())
	f, err := specfile.DecodeFleet(fleet.input, nil)
	require.NoError(t, err)
	u, err = specfile.ForCluster(f.Upgrade, f.Clusters()[0])
	require.NoError(t, err)
	assert.Equal(t, "two\nlines", u.Params["a"])
	assert.NotContains(t, string(upgrade.input)+string(fleet.input), "\n")

	_, err = workflowStartOf(piped(t, strings.Replace(smallFleet, "[prod]", "[]", 1)), nil)
	assert.ErrorContains(t, err, "line 1: waves[0].clusters: is empty")
}
