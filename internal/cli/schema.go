package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/schema"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [upgrade|fleet|webhook]",
		Short: "Print the JSON Schema of the upgrade file, for editors",
		Long: `Print the JSON Schema of upgrade files and fleets' files. With upgrade or fleet, it takes only that kind.
With webhook, it is that of the configuration of refit webhook.
For an editor that runs yaml-language-server, save it beside the file, and start the file with:

  # yaml-language-server: $schema=refit.schema.json`,
		Example: `  refit schema > refit.schema.json
  refit schema webhook > refit-webhook.schema.json`,
		ValidArgs: []string{"upgrade", "fleet", "webhook"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return printJSON(schema.UpgradeOrFleet())
			case len(args) == 1 && args[0] == "upgrade":
				return printJSON(schema.Upgrade())
			case len(args) == 1 && args[0] == "fleet":
				return printJSON(schema.Fleet())
			case len(args) == 1 && args[0] == "webhook":
				return printJSON(schema.Webhook())
			}
			return fmt.Errorf("there is no schema for %q. Usage: %s", args, cmd.UseLine())
		},
	}
}
