package sshd

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// Link makes a symbolic link on the machine, in place of any that is there.
func (m *Machine) Link(name, target string) {
	m.t.Helper()
	lab.Must(m.t, os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
	lab.Must(m.t, os.RemoveAll(m.Path(name)))
	lab.Must(m.t, os.Symlink(target, m.Path(name)))
}

// EtcdImage is where the machine sees the programs in the container of its etcd.
const EtcdImage = "proc/70/root/usr/local/bin/"

// RunKubeadmEtcd makes the machine a control-plane node whose static pod is the cluster's real etcd.
func (m *Machine) RunKubeadmEtcd(c *lab.Cluster) {
	m.t.Helper()
	etcd := c.Etcd()
	m.runService("kubelet", "usr/bin/kubelet", "")
	for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.Write("etc/kubernetes/manifests/"+pod+".yaml", "")
	}
	m.Write("etc/kubernetes/manifests/etcd.yaml", fmt.Sprintf(`spec:
  containers:
  - command:
    - etcd
    - --data-dir=%s
    - --listen-client-urls=%s,https://192.0.2.1:2379
    - --peer-trusted-ca-file=/nowhere
    - --trusted-ca-file=%s
`, etcd.DataDir, etcd.URL, m.Path("pki/ca.crt")))
	// The lab's etcd has no TLS, but etcdctl reads these all the same.
	for name, own := range map[string]string{"ca.crt": "server.crt", "healthcheck-client.crt": "server.crt", "healthcheck-client.key": "server.key"} {
		m.Link("pki/"+name, filepath.Join(c.Dir, own))
	}
	// An impostor comes first.
	m.Write("proc/6/comm", "etcd\n")
	m.Link("proc/6/fd/3", "/dev/null")
	m.Write("proc/70/comm", "etcd\n")
	m.Link("proc/70/fd", "/proc/"+etcd.PID+"/fd")
	m.Link("proc/70/exe", "/usr/local/bin/etcd")
	m.Link(EtcdImage+"etcdctl", lab.Program(m.t, tools.Etcdctl))
	m.Link(EtcdImage+"etcdutl", lab.Program(m.t, tools.Etcdutl))
}

// RunServer makes the machine a server of k3s or RKE2, with its data in a folder. Its etcd is the cluster's real one.
func (m *Machine) RunServer(c *lab.Cluster, name, service, data string) {
	m.t.Helper()
	etcd := c.Etcd()
	m.runService(service, "usr/local/bin/"+name, "")
	m.StandIn("k3s-server", "usr/local/bin/"+name, "")
	m.Write("run/etcd", etcd.URL)
	m.Link("tools/etcdctl", lab.Program(m.t, tools.Etcdctl))
	m.Link("tools/etcdutl", lab.Program(m.t, tools.Etcdutl))
	m.Link(data+"/server/db/etcd", etcd.DataDir)
	m.Write("proc/70/comm", map[string]string{"k3s": "k3s-server\n", "rke2": "etcd\n"}[name])
	m.Write("proc/70/cgroup", map[string]string{"k3s": "0::/system.slice/" + service + ".service\n", "rke2": "0::/kubepods.slice/cri.scope\n"}[name])
	m.Link("proc/70/fd", "/proc/"+etcd.PID+"/fd")
}

// Env is that of a login.
func (m *Machine) Env() []string {
	return []string{"REFIT_ROOT=" + m.Root, "HOME=" + m.Root, "TMPDIR=" + m.Root, "PATH=" + m.Path("usr/bin") + ":" + m.Path("harmless")}
}
