package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	smallUpgrade = "{apiVersion: refit/v1, kind: Upgrade, cluster: prod, params: {a: b}, steps: [{approval: {}}]}"
	smallFleet   = "{apiVersion: refit/v1, kind: Fleet, name: autumn, upgrade: {params: {a: b}, steps: [{approval: {}}]}, waves: [{name: all, clusters: [prod]}]}"
)

// piped returns a path such as a shell's <(...) gives.
func piped(t *testing.T, text string) string {
	t.Helper()
	r, w, err := os.Pipe()
	require.NoError(t, err)
	_, err = w.WriteString(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := fmt.Sprint("/dev/fd/", r.Fd())
	t.Cleanup(func() {
		filesRead.Delete(path)
		_ = r.Close()
	})
	return path
}

func TestAPipeCanBeReadOnceItsKindIsKnown(t *testing.T) {
	fleet, upgrade := piped(t, smallFleet), piped(t, smallUpgrade)
	require.True(t, isFleetFile(fleet))
	f, err := readFleet(fleet, nil)
	require.NoError(t, err)
	assert.Equal(t, "autumn", f.Name)

	require.False(t, isFleetFile(upgrade))
	u, _, err := readUpgrade(upgrade, nil)
	require.NoError(t, err)
	assert.Equal(t, "prod", u.Cluster)

	assert.False(t, isFleetFile(filepath.Join(t.TempDir(), "missing.yaml")))
}
