package sshd

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

const downgrade = "REFIT_DOWNGRADE=true"

func TestKubeadmPresetTakesOnlyAWorkersKubeletBack(t *testing.T) {
	for name, source := range map[string]PackageSource{"apt": Apt, "dnf": Dnf} {
		t.Run(name, func(t *testing.T) {
			m := confined(t)
			m.RunKubeadm(next)
			m.UsePackages(source, next, old)
			assert.Empty(t, m.check(spec.PresetKubeadm, old, downgrade))

			m.Write("run/broken-"+old, "")
			wantEnd(t, m.preset(spec.PresetKubeadm, old, downgrade), old+" did not start, so "+next+" was put back, and is running")
			m.remove("run/broken-" + old)
			wantEnd(t, m.preset(spec.PresetKubeadm, old, downgrade), "")

			assert.Equal(t, old, m.Running())
			assert.NotContains(t, m.Read("calls"), "kubeadm upgrade")
			m.wantFile("var/lib/packages/kubeadm", next[1:]+"\n")
			m.wantFile(source.File, fmt.Sprintf(source.Text, "1.33"))

			m.Write("etc/kubernetes/manifests/kube-apiserver.yaml", "")
			assert.Contains(t, m.check(spec.PresetKubeadm, old, downgrade), "It runs an API server")
		})
	}
}

func TestK3sPresetTakesOnlyAnAgentBack(t *testing.T) {
	m := confined(t)
	const env, from, to = "RELEASES_URL=" + releases, next + "+k3s1", old + "+k3s1"
	m.RunRelease("k3s", "k3s-agent", from)
	m.Publish(releases, to, "k3s-arm64")

	m.Write("var/lib/rancher/k3s/server/db/state.db", "")
	assert.Contains(t, m.check(spec.PresetK3s, to, env, downgrade), "It is a server")
	wantEnd(t, m.preset(spec.PresetK3s, to, env, downgrade), "It is a server")
	assert.Equal(t, from, m.Running())

	m.remove("var/lib/rancher/k3s/server")
	wantEnd(t, m.preset(spec.PresetK3s, to, env, downgrade), "")
	assert.Equal(t, to, m.Running())
}
