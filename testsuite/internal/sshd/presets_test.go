package sshd

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/action/foresee"
	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/action/ssh"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// confined makes sure that a preset would find only the folder and its stand-ins.
func confined(t *testing.T) *Machine {
	m := start(t)
	wantEnd(t, m.run(m.task("confined", spec.SSH{Script: `[ "$REFIT_ROOT" = "$WANT" ]
for program in apt-get apt-cache apt-mark dpkg-query dnf rpm sudo journalctl systemctl systemd-run reboot curl wget kubeadm kubelet kubectl k3s rke2; do
	if command -v $program; then exit 1; fi
done`}, "WANT="+m.Root)), "")
	return m
}

// standIn writes a program that logs how it is called.
func (m *Machine) standIn(name, shell string) {
	m.Write(name, "#!/bin/sh\necho \"${0##*/} $*\" >>\"$REFIT_ROOT/calls\"\n"+shell+"\n")
}

func (m *Machine) preset(preset spec.Preset, version string, env ...string) remote.State {
	m.t.Helper()
	m.Write("calls", "")
	return m.run(m.task(rand.Text(), spec.SSH{Preset: preset}, append([]string{"REFIT_VERSION=" + version, "REFIT_FIRST_CONTROL_PLANE=false"}, env...)...))
}

// wantCalls wants lines that start so, in this order.
func (m *Machine) wantCalls(calls ...string) {
	m.t.Helper()
	rest := "\n" + m.Read("calls")
	for _, call := range calls {
		var found bool
		if _, rest, found = strings.Cut(rest, "\n"+call); !found {
			m.t.Fatalf("%q is missing or out of order in:\n%s", call, m.Read("calls"))
		}
	}
}

// check returns the findings about the machine, and wants it left as it was.
func (m *Machine) check(preset spec.Preset, version string, env ...string) string {
	m.t.Helper()
	before := m.files()
	var found strings.Builder
	ssh.Foresee(m.t.Context(), foresee.Subject{
		Action: *m.task("", spec.SSH{Preset: preset, Sudo: true}).Action, Env: append(env, "REFIT_VERSION="+version),
		Due: []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}},
		Report: func(id spec.FindingID, _, remedy, format string, args ...any) {
			fmt.Fprintf(&found, "%s: %s %s\n", id, fmt.Sprintf(format, args...), remedy)
		},
	})
	assert.Equal(m.t, before, m.files(), "the check changed the machine")
	return found.String()
}

func (m *Machine) files() map[string]string {
	files := map[string]string{}
	lab.Must(m.t, fs.WalkDir(os.DirFS(m.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != "calls" && entry.Type()&fs.ModeSymlink == 0 {
			files[name] = m.Read(name)
		}
		return err
	}))
	return files
}

func (m *Machine) remove(name string) { lab.Must(m.t, os.RemoveAll(m.Path(name))) }

const (
	old, next = "v1.33.6", "v1.34.3"
	releases  = "https://releases.example.com/download"
)

func kubeadmNode(t *testing.T) *Machine {
	m := confined(t)
	m.RunKubeadm(old)
	return m
}

func TestKubeadmPresetChecksPackages(t *testing.T) {
	for name, source := range map[string]PackageSource{"apt": Apt, "dnf": Dnf} {
		t.Run(name, func(t *testing.T) {
			m := kubeadmNode(t)
			m.Install(source.programs...)
			assert.Contains(t, m.check(spec.PresetKubeadm, next), "installed with neither apt-get nor dnf")
			m.UsePackages(source, old, next)
			assert.Empty(t, m.check(spec.PresetKubeadm, next))
			assert.Contains(t, m.check(spec.PresetKubeadm, "v1.34.30"), "preset-would-fail: The preset kubeadm can't upgrade it. Its package sources have no kubeadm 1.34.30.")
			m.Write("mirror/key-expired", "")
			assert.Contains(t, m.check(spec.PresetKubeadm, next), "The key of its package source for 1.34 has expired")

			// An upgrade that is started all the same changes nothing.
			wantEnd(t, m.preset(spec.PresetKubeadm, next), "has expired")
			m.wantFile(source.File, fmt.Sprintf(source.Text, "1.33"))
		})
	}
}

func TestKubeadmPresetFindsADependencyThatAptHolds(t *testing.T) {
	m := kubeadmNode(t)
	m.UsePackages(Apt, old, next)
	m.Write("run/unmet", "kubernetes-cni (>= 1.2.0) but 1.1.1-2.1 is to be installed")
	assert.Contains(t, m.check(spec.PresetKubeadm, next), "apt-get would not install 1.34.3: kubelet : Depends: kubernetes-cni")
	m.Write("run/unmet", "iptables but it is not installable")
	assert.Empty(t, m.check(spec.PresetKubeadm, next), "the distribution's sources may have it")
}

func TestKubeadmPresetFindsAVersionLock(t *testing.T) {
	m := kubeadmNode(t)
	m.UsePackages(Dnf, old, next)
	m.Write("run/versionlock", "")
	assert.Contains(t, m.check(spec.PresetKubeadm, next), "Take the package out of dnf's versionlock.")
}

func TestKubeadmPresetInstallsDespite(t *testing.T) {
	for trouble, source := range map[string]PackageSource{"run/apt-daily": Apt, "mirror/other-source-gone": Dnf} {
		t.Run(trouble, func(t *testing.T) {
			m := kubeadmNode(t)
			m.UsePackages(source, old, next)
			m.Write(trouble, "")
			wantEnd(t, m.preset(spec.PresetKubeadm, next), "")
			assert.Equal(t, next, m.Running())
		})
	}
}

func TestKubeadmPresetChecksTheMachine(t *testing.T) {
	m := kubeadmNode(t)
	m.PutKubeadm("opt/v1.34.3", next)
	m.PutKubeadm("opt/v1.35.1", "v1.35.1")
	check := func(version string) string {
		return m.check(spec.PresetKubeadm, version, "KUBE_BINARIES="+m.Path("opt/"+version))
	}
	assert.Contains(t, check("v1.34.4"), "which has no program kubeadm")
	assert.Contains(t, m.check(spec.PresetKubeadm, "v1.35.10", "KUBE_BINARIES="+m.Path("opt/v1.35.1")), "kubeadm is at v1.35.1, not at v1.35.10")

	m.Write("run/free", "399000")
	assert.Contains(t, check(next), "The disk at / has 389 MiB free, and the upgrade needs about 400.")
	m.Write("run/free", "500000")
	m.Write("etc/kubernetes/manifests/kube-apiserver.yaml", "")
	assert.Contains(t, check(next), "needs about 1000.")
	m.remove("etc/kubernetes/manifests")

	m.Write("etc/default/kubelet", "KUBELET_EXTRA_ARGS=--pod-infra-container-image=pause\n")
	m.Write("sys/fs/cgroup/memory/tasks", "")
	m.Write("var/lib/kubelet/config.yaml", "failCgroupV1: false\n") // which kubeadm would overwrite
	assert.Empty(t, check(next))
	found := check("v1.35.1")
	assert.Contains(t, found, "It has cgroup v1, on which the kubelet of 1.35 refuses to start.")
	assert.Contains(t, found, "etc/default/kubelet has the flag --pod-infra-container-image")
	m.Write("etc/default/kubelet", "# --pod-infra-container-image\n")
	m.Write("run/kubelet-config", `{"data":{"kubelet":"# ours\nfailCgroupV1: false\nkind: KubeletConfiguration\n"}}`)
	assert.Empty(t, check("v1.35.1"))
	wantEnd(t, m.preset(spec.PresetKubeadm, "v1.35.1", "KUBE_BINARIES="+m.Path("opt/v1.35.1"), "KUBEADM_PATCHES="+m.Path("etc/default")), "")
	m.wantCalls("kubeadm upgrade node --patches " + m.Path("etc/default") + " --ignore-preflight-errors SystemVerification\n")
	assert.Equal(t, "v1.35.1", m.Running())

	m.Write("etc/sudo-asks", "")
	assert.Contains(t, check("v1.35.1"), "sudo: a password is required")
}

func TestKubeadmPresetSendsClientsToOtherAPIServersBeforeEtcdRestarts(t *testing.T) {
	const server, etcd = "etc/kubernetes/manifests/kube-apiserver.yaml", "etc/kubernetes/manifests/etcd.yaml"
	for name, test := range map[string]struct {
		files      []string
		apiServers int
		stops      bool
	}{
		"three with etcd":      {[]string{server, etcd}, 3, true},
		"the only one":         {[]string{server, etcd}, 1, false},
		"with etcd on its own": {[]string{server}, 3, false},
		"a node of etcd alone": {[]string{etcd}, 3, false},
		"its own is down":      {[]string{server, etcd, "run/api-server-down"}, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := kubeadmNode(t)
			m.PutKubeadm("opt/new", next)
			for _, file := range test.files {
				m.Write(file, "")
			}
			m.Write("run/api-servers", strings.Repeat("pod/kube-apiserver\n", test.apiServers))

			wantEnd(t, m.preset(spec.PresetKubeadm, next, "KUBE_BINARIES="+m.Path("opt/new")), "")

			beforeKubeadm, _, ran := strings.Cut(m.Read("calls"), "kubeadm upgrade node")
			assert.True(t, ran)
			_, afterTheStop, stopped := strings.Cut(beforeKubeadm, "pkill")
			assert.Equal(t, test.stops, stopped)
			assert.Equal(t, test.stops, strings.Contains(afterTheStop, "/readyz"))
		})
	}
}

func TestKubeadmPresetPutsTheOldKubeletBack(t *testing.T) {
	for name, source := range map[string]*PackageSource{"apt": &Apt, "dnf": &Dnf, "binaries": nil} {
		t.Run(name, func(t *testing.T) {
			m := kubeadmNode(t)
			env := []string{"REFIT_FIRST_CONTROL_PLANE=true"}
			m.Write("etc/kubernetes/manifests/kube-apiserver.yaml", "")
			if source == nil {
				m.PutKubeadm("opt/new", next)
				env = append(env, "KUBE_BINARIES="+m.Path("opt/new"))
			} else {
				m.UsePackages(*source, old, next)
			}
			wantAt := func(version string) {
				t.Helper()
				assert.Equal(t, version, m.Running())
				assert.Contains(t, m.Read("usr/bin/kubelet"), "version="+version)
				m.wantFile("var/lib/kubelet/config.yaml", "written by "+version+"\n")
				if source != nil {
					m.wantFile(source.File, fmt.Sprintf(source.Text, minorOf(version)))
					assert.FileExists(t, m.Path("var/lib/packages/kubelet.held"))
				}
			}

			m.Write("run/kubeadm-fails", "an image is missing\n")
			wantEnd(t, m.preset(spec.PresetKubeadm, next, env...), "The kubelet v1.34.3 was not installed. The node still has v1.33.6")
			wantAt(old)
			m.remove("run/kubeadm-fails")

			m.Write("run/broken-"+next, "unknown flag: --ours\n")
			state := m.preset(spec.PresetKubeadm, next, env...)
			wantEnd(t, state, "The kubelet v1.34.3 did not start, so v1.33.6 was put back, and is running.")
			assert.Contains(t, state.Error, "unknown flag: --ours")
			wantAt(old)
			m.remove("run/broken-" + next)

			wantEnd(t, m.preset(spec.PresetKubeadm, next, env...), "")
			wantAt(next)
			m.wantCalls("kubeadm upgrade apply v1.34.3 --yes\n", "systemctl daemon-reload", "systemctl restart")
			assert.Equal(t, 23, strings.Count(m.Read("calls"), "/readyz"), "the API server must answer 20 times after its one failure, at the third")
		})
	}
}

func TestKubeadmPresetAfterAnUpgradeThatWasCutShort(t *testing.T) {
	m := kubeadmNode(t)
	m.PutKubeadm("opt/new", next)
	env := []string{"REFIT_VERSION=" + next, "REFIT_FIRST_CONTROL_PLANE=false", "KUBE_BINARIES=" + m.Path("opt/new")}
	m.Write("run/unhealthy-"+next, "")
	m.Write("run/tell", "#!/bin/sh\n: >run/waits\nsleep 600\n")
	m.begin(m.task("first", spec.SSH{Preset: spec.PresetKubeadm}, env...))
	m.await("the new kubelet's start", func() bool { _, err := os.Stat(m.Path("run/waits")); return err == nil })
	m.Reboot()
	m.remove("run/tell")
	m.Write("run/version", old) // so that it answers, as the old one did

	wantEnd(t, m.preset(spec.PresetKubeadm, next, env...), "did not start, so v1.33.6 was put back, and is running")
	m.wantFile("var/lib/kubelet/config.yaml", "written by "+old+"\n")

	m.Write("run/broken-"+old, "")
	wantEnd(t, m.preset(spec.PresetKubeadm, next, env...), "v1.33.6 was put back, and doesn't start either")
}

func TestK3sAndRKE2Presets(t *testing.T) {
	for _, c := range []struct {
		preset                 spec.Preset
		suffix, asset, service string
	}{{spec.PresetK3s, "+k3s1", "k3s-arm64", "k3s-edge"}, {spec.PresetRKE2, "+rke2r1", "rke2.linux-arm64", "rke2-server"}} {
		t.Run(string(c.preset), func(t *testing.T) {
			m := confined(t)
			const env = "RELEASES_URL=" + releases + "/"
			from, to := next+c.suffix, "v1.35.1"+c.suffix
			m.RunRelease(string(c.preset), c.service, from)
			m.Write("etc/systemd/system/k3s-edge.service.env", "")
			assert.Contains(t, m.check(c.preset, to), "RELEASES_URL is not set")
			assert.Contains(t, m.check(c.preset, to, env), "can't download sha256sum-arm64.txt of "+to+" from RELEASES_URL. curl: (22)")
			asset := m.Publish(releases, to, c.asset)
			m.remove(asset)
			m.Write("sys/fs/cgroup/memory/tasks", "")
			found := m.check(c.preset, to, env)
			assert.Contains(t, found, "can't download "+c.asset)
			assert.Contains(t, found, "It has cgroup v1")

			m.Write("etc/rancher/"+string(c.preset)+"/config.yaml", "kubelet-arg: [fail-cgroupv1=false]\n")
			m.Write(asset, "damaged")
			assert.Empty(t, m.check(c.preset, to, env))
			wantEnd(t, m.preset(c.preset, to, env), "doesn't match its checksum")
			assert.NotContains(t, m.Read("calls"), "systemctl restart")

			m.Publish(releases, to, c.asset)
			m.Write("run/broken-"+to, "")
			wantEnd(t, m.preset(c.preset, to, env), to+" did not start, so "+from+" was put back, and is running")
			assert.Equal(t, from, m.Running())

			m.remove("run/broken-" + to)
			wantEnd(t, m.preset(c.preset, to, env), "")
			assert.Equal(t, to, m.Running())
		})
	}
}

func TestRKE2PresetWithRPMs(t *testing.T) {
	m := confined(t)
	const (
		from, to = old + "+rke2r1", next + "+rke2r1"
		file     = "etc/yum.repos.d/rancher-rke2.repo"
		repo     = "baseurl=https://packages.example.com/rke2/stable/common/centos/9/noarch\nbaseurl=https://packages.example.com/rke2/stable/%s/centos/9/x86_64\n"
	)
	m.runService("rke2-agent", "usr/bin/rke2", from)
	m.Install("dnf", "rpm")
	m.StandIn("k3s", "usr/bin/rke2", from)
	m.Write("var/lib/packages/rke2", "1.33.6~rke2r1\n")
	m.Write(file, fmt.Sprintf(repo, "1.33"))
	assert.Contains(t, m.check(spec.PresetRKE2, to), "have no rke2-agent 1.34.3~rke2r1")
	m.StandIn("k3s", "mirror/1.34/1.34.3~rke2r1/rke2", to)
	assert.Empty(t, m.check(spec.PresetRKE2, to))

	m.Write("run/broken-"+to, "")
	wantEnd(t, m.preset(spec.PresetRKE2, to), "was put back, and is running")
	m.wantFile(file, fmt.Sprintf(repo, "1.33"))

	m.remove("run/broken-" + to)
	wantEnd(t, m.preset(spec.PresetRKE2, to), "")
	assert.Equal(t, to, m.Running())
	assert.NotContains(t, m.Read("calls"), "try-restart", "the package restarted RKE2, where no limit applies")
	m.wantFile(file, fmt.Sprintf(repo, "1.34"))
}

func TestRebootPresetUnderSystemd(t *testing.T) {
	m := confined(t)
	m.Write("run/systemd/system/present", "")
	m.Write("usr/bin/id", "#!/bin/sh\necho 0\n")
	m.standIn("usr/bin/systemctl", "")
	m.standIn("usr/bin/systemd-run", `shift 4; exec "$@"`)
	task := m.task("reboot", spec.SSH{Preset: spec.PresetReboot})

	m.begin(task)
	m.await("the call to reboot", func() bool { return strings.Contains(m.Read("calls"), "systemctl reboot") })
	m.killAll()
	m.wantPhase(m.open(task), remote.Running)
	m.Reboot()

	wantEnd(t, m.run(task), "")
	m.wantCalls("systemd-run --quiet --scope --unit "+task.Name(), "systemctl reboot")
}
