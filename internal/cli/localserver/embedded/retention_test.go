package embedded

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	schema "go.temporal.io/server/schema/sqlite"

	"github.com/refit-project/refit/internal/cli/localserver"
)

func TestAnEarlierReleasesDatabaseKeepsRunsForLonger(t *testing.T) {
	t.Chdir(t.TempDir())
	settings := database(localserver.DatabaseFile, map[string]string{})
	require.NoError(t, schema.SetupSchema(settings))
	first, err := schema.NewNamespaceConfig(clusterName, namespace, false, nil)
	require.NoError(t, err)
	require.NoError(t, schema.CreateNamespaces(settings, first))

	for _, want := range []time.Duration{24 * time.Hour, 90 * 24 * time.Hour} {
		before, err := raiseRetention(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, before)
	}
}
