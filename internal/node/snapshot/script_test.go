package snapshot

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// onTheWorker is the command that takes a snapshot in dir with a script of the user's own.
func onTheWorker(dir, script string) *exec.Cmd {
	args := Action(spec.Snapshot{Exec: []string{"sh", "-c", script}, Dir: dir}, contract.SnapshotPlace{Name: "new"}).Exec
	return exec.Command(args[0], args[1:]...)
}

// Once its runner is killed, only that lock shows that the command still runs.
func TestTheCommandKeepsItsRunnersLock(t *testing.T) {
	dir := t.TempDir()
	lock, err := os.Create(filepath.Join(dir, "alive"))
	require.NoError(t, err)
	defer lock.Close()

	cmd := onTheWorker(dir, `echo held >&3 && echo data >"$REFIT_SNAPSHOT"`)
	cmd.ExtraFiles = []*os.File{lock}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, contract.ResultIn(string(out)), "name=new")
	written, err := os.ReadFile(lock.Name())
	require.NoError(t, err)
	assert.Equal(t, "held\n", string(written))
}

func TestOnlyOldPartialSnapshotsAreRemoved(t *testing.T) {
	dir, lastWeek := t.TempDir(), time.Now().AddDate(0, 0, -7)
	for name, changed := range map[string]time.Time{partialPrefix + "old\nearlier": lastWeek, "earlier": lastWeek, partialPrefix + "busy": time.Now()} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), changed, changed))
	}
	cmd := onTheWorker(dir, `echo data >"$REFIT_SNAPSHOT"`)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	assert.Equal(t, []string{partialPrefix + "busy", "earlier", "new"}, left)
}

func TestEtcdIsAskedAtAnAddressOfItsCertificate(t *testing.T) {
	root := t.TempDir()
	manifest := filepath.Join(root, "etc/kubernetes/manifests/etcd.yaml")
	require.NoError(t, os.MkdirAll(filepath.Dir(manifest), 0o700))
	for listens, want := range map[string]string{
		"https://10.0.0.0:2379,https://a:2379": "https://10.0.0.0:2379",
		"https://0.0.0.0:2379":                 "https://127.0.0.1:2379",
		"https://[::]:2379":                    "https://[::1]:2379",
	} {
		require.NoError(t, os.WriteFile(manifest, []byte("    - --listen-client-urls="+listens+"\n"), 0o600))
		cmd := exec.Command("sh", "-c", functions(spec.Snapshot{Preset: spec.PresetKubeadm}, "", "")+"client_url")
		cmd.Env = append(os.Environ(), "REFIT_ROOT="+root)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err)
		assert.Equal(t, want+"\n", string(out))
	}
}
