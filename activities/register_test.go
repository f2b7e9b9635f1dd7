package activities

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/refit-project/refit/internal/contract"
)

type nameRegistry struct {
	worker.ActivityRegistry
	names []string
}

func (r *nameRegistry) RegisterActivityWithOptions(_ any, options activity.RegisterOptions) {
	r.names = append(r.names, options.Name)
}

func TestEveryDeclaredActivityIsServedOnce(t *testing.T) {
	served := &nameRegistry{names: []string{contract.FindOccupant.Name, contract.AwaitReceipt.Name}} // by the webhook receiver
	new(set).register(served)
	RegisterFleet(served, nil)
	var declared []string
	for _, d := range contract.Activities() {
		require.NotContains(t, declared, d.Name)
		declared = append(declared, d.Name)
	}
	require.ElementsMatch(t, declared, served.names)
}
