package terraform

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/base/redact"
)

func TestAVarFilesKeysTellSecretsFromSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.tfvars")
	require.NoError(t, os.WriteFile(path, []byte(`cluster = { name = "prod-west", users = [{ password = "marigold" }] }`), 0o600))
	known := redact.Secrets{}
	AddVarFile(known, path)
	require.Equal(t, "prod-west refused [var.cluster]", known.Hide("prod-west refused marigold"))
}
