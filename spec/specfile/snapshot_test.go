package specfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec"
)

func decodeSnapshot(section string) (spec.Upgrade, error) {
	return DecodeInput([]byte("apiVersion: refit/v1\nkind: Upgrade\ncluster: a\nsteps: [{snapshot: " + section + "}]\n"))
}

func TestASnapshotTakesEachKindThatCanSave(t *testing.T) {
	for section, line := range map[string]string{
		"{ssh: {preset: k3s}}":                                "save a snapshot in /var/backups/refit on a control-plane node",
		"{ssh: {script: x}, dir: /a b/, node: cp-2}":          "save a snapshot in /a b on node cp-2",
		"{preset: rke2, job: {image: busybox}}":               "save a snapshot in /var/backups/refit on a control-plane node",
		"{job: {image: tools, command: [save]}}":              "save a snapshot in /var/backups/refit on a control-plane node",
		"{preset: kubeadm, exec: [sudo, sh], node: cp-1.lan}": "save a snapshot in /var/backups/refit on node cp-1.lan",
		"{exec: [./save.sh], dir: /srv}":                      "save a snapshot in /srv on the worker",
	} {
		u, err := decodeSnapshot(section)
		require.NoError(t, err, section)
		assert.Equal(t, line, u.Steps[0].Describe())
		assert.Equal(t, spec.ChangesNothing, u.Steps[0].Changes())
	}
}

func TestASnapshotThatCannotWorkIsRefused(t *testing.T) {
	for section, want := range map[string]string{
		"{dir: /a}":                                    "snapshot: has no action",
		"{managed: {}}":                                "snapshot.managed: can't be used here; write exec, ssh or job",
		"{systemUpgrade: {image: a}}":                  "snapshot.systemUpgrade: can't be used here",
		"{ssh: {preset: reboot}}":                      "snapshot.ssh.preset: reboot saves nothing",
		"{preset: reboot, exec: [sh]}":                 "snapshot.preset: reboot saves nothing",
		"{preset: k3s, ssh: {script: x}}":              "snapshot.preset: is for job and exec",
		"{preset: k3s, job: {image: a, args: [b]}}":    "snapshot.preset: is the job's command",
		"{job: {image: a}}":                            "snapshot.job.command: missing",
		"{exec: [./save.sh]}":                          "snapshot.dir: missing",
		"{ssh: {preset: k3s}, dir: ~/backups}":         "is not an absolute path",
		`{ssh: {preset: k3s}, dir: "/a\nb"}`:           "has a line break",
		"{ssh: {preset: k3s}, node: 'a b'}":            "is not the name of a node",
		"{ssh: {script: x}, env: {REFIT_SNAPSHOT: a}}": "refit sets KUBECONFIG and the REFIT_ variables itself",
	} {
		_, err := decodeSnapshot(section)
		assert.ErrorContains(t, err, want, section)
	}
}
