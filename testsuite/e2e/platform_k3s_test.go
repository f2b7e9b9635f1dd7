package e2e

import (
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestK3sAndRKE2FromInitToAnUpgrade(t *testing.T) {
	// The stand-in for curl reads the releases from a folder.
	for _, c := range []struct{ name, suffix, server, asset, releases string }{
		{"k3s", "+k3s1", "k3s", "k3s-arm64", "https://github.com/k3s-io/k3s/releases/download"},
		{"rke2", "+rke2r1", "rke2-server", "rke2.linux-arm64", "https://github.com/rancher/rke2/releases/download"},
	} {
		t.Run(c.name, func(t *testing.T) {
			from, to := lab.Old+c.suffix, lab.New+c.suffix
			s := newSceneAt(t, from, lab.Node{Name: "master-1", Role: lab.ControlPlane, Version: from}, lab.Node{Name: "worker-1", Version: from})
			machines := s.machinesFor("master-1", "worker-1")
			server, agent := machines["master-1"], machines["worker-1"]
			server.RunServer(s.Cluster, c.name, c.server, "var/lib/rancher/"+c.name)
			server.RunRelease(c.name, c.server, from)
			agent.RunRelease(c.name, c.name+"-agent", from)
			server.Publish(c.releases, to, c.asset)

			first := s.throughMachines(s.initAs(c.name, to, "ops", `"`+c.releases+`"`))
			s.refit(2, "plan", "--context", lab.Context, first).wantOutput("node worker-1", "can't download")
			agent.Publish(c.releases, to, c.asset)
			s.refit(0, "plan", "--context", lab.Context, first)

			s.serve()
			s.run(0, s.throughMachines(s.example(c.name, "upgrade.yaml")))
			wantEqual(t, "the server", server.Running(), to)
			wantEqual(t, "the agent", agent.Running(), to)
		})
	}
}
