package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
)

func TestKubeadmFromInitToAMendedNode(t *testing.T) {
	s := newScene(t, append(controlPlanes(1), workers(2)...)...)
	machines := s.machinesFor("master-1", "worker-1", "worker-2")
	master, first, last := machines["master-1"], machines["worker-1"], machines["worker-2"]
	for _, m := range machines {
		m.RunKubeadm(lab.Old)
		m.UsePackages(sshd.Apt, lab.Old, lab.New)
	}
	master.Write("etc/kubernetes/manifests/kube-apiserver.yaml", "")
	master.RunKubeadmEtcd(s.Cluster)
	s.tool("kubectl", "--namespace", "kube-system", "create", "configmap", "kubeadm-config")
	drafted := s.initAs("kubeadm", lab.New, "ops")
	s.tool("kubectl", "--namespace", "kube-system", "delete", "configmap", "kubeadm-config")
	s.refit(0, "plan", "--context", lab.Context, s.throughMachines(drafted)).wantOutput("save a snapshot")
	s.must(os.Remove(master.Path("etc/kubernetes/manifests/etcd.yaml"))) // the rest is about the kubelets

	s.serve()
	file := s.throughMachines(s.example("kubeadm", "upgrade.yaml"))
	last.Write("mirror/key-expired", "")
	s.refit(2, "plan", "--context", lab.Context, file).wantOutput("preset-would-fail", "node worker-2", "has expired")
	s.run(2, file).wantOutput("node worker-2", "has expired")
	wantEqual(t, "the source of a refused node", last.Read(sshd.Apt.File), fmt.Sprintf(sshd.Apt.Text, "1.33"))
	afterAStep := s.write("after.yaml", strings.Replace(s.read("over-ssh.yaml"), "steps:\n", "steps:\n  - run: {exec: [./node.sh]}\n", 1))
	s.refit(0, "plan", "--context", lab.Context, afterAStep).wantOutput("An earlier step may do that")
	s.must(os.Remove(last.Path("mirror/key-expired")))

	// From here on the file names only the minor, and the workers' mirror has a later patch than the control plane's.
	file = s.write("minor.yaml", strings.Replace(s.read("over-ssh.yaml"), "version: "+lab.New, `version: "1.34"`, 1))
	first.PutKubeadm("mirror/1.34/1.34.99", "v1.34.99")
	last.PutKubeadm("mirror/1.34/1.34.99", "v1.34.99")
	// A disk fills after preflight.
	master.Write("run/tell", strings.Replace(master.Read("run/tell"), "\n", "\necho 1024 >"+first.Path("run/free")+"\n", 1))
	s.run(1, file).wantOutput("node worker-1 was not cordoned", "has 1 MiB free")
	wantNoText(t, first.Read("calls"), "apt-get install")

	first.Write("run/free", "10000000")
	first.Write("run/broken-"+lab.New, "unknown flag\n")
	s.run(1, file).wantOutput("node worker-1", "did not start, so "+lab.Old+" was put back, and is running")
	wantEqual(t, "the kubelet that was put back", first.Running(), lab.Old)

	s.must(os.Remove(first.Path("run/broken-" + lab.New)))
	s.run(0, file)
	for name, m := range machines {
		wantEqual(t, "the kubelet of "+name, m.Running(), lab.New)
		wantEqual(t, "whether "+name+" applied the upgrade", strings.Contains(m.Read("calls"), "kubeadm upgrade apply"), m == master)
	}
}
