package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// noFleet adds to a check of arguments, for a command that would look for a cluster of the fleet's name.
func noFleet(count cobra.PositionalArgs) cobra.PositionalArgs {
	return cobra.MatchAll(count, func(cmd *cobra.Command, args []string) error {
		for _, argument := range args {
			if name, isFleet := fleetNamed(argument); isFleet {
				return fmt.Errorf("%s is a fleet, and refit %s takes one cluster. To list the fleet's clusters, run: refit status %s",
					argument, cmd.Name(), text.Shell(spec.FleetPrefix+name))
			}
		}
		return nil
	})
}
