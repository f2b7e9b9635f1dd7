package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func TestCommandsForOneClusterSaySoOfAFleet(t *testing.T) {
	for _, cmd := range []*cobra.Command{historyCommand(), logsCommand(), revertCommand()} {
		require.NoError(t, cmd.ValidateArgs([]string{"prod-eu"}))
		require.EqualError(t, cmd.ValidateArgs([]string{"fleet/autumn"}),
			"fleet/autumn is a fleet, and refit "+cmd.Name()+" takes one cluster. To list the fleet's clusters, run: refit status fleet/autumn")
	}
}
