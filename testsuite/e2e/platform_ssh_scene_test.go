package e2e

import (
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/sshd"
)

// machinesFor gives each node a machine, whose stand-ins tell the lab of a new kubelet or control plane.
func (s *scene) machinesFor(nodes ...string) map[string]*sshd.Machine {
	s.t.Helper()
	env := "env -i " + text.Shell(string(s.Mark))
	for _, variable := range s.Env() {
		if name, _, _ := strings.Cut(variable, "="); name == "PATH" || name == "HOME" || name == "KUBECONFIG" || name == lab.ClusterVariable {
			env += " " + text.Shell(variable)
		}
	}
	machines, config := map[string]*sshd.Machine{}, ""
	for _, node := range nodes {
		m := sshd.Start(s.t)
		m.Write("run/tell", fmt.Sprintf(`#!/bin/sh
[ "$1" = kubelet ] || exec %[1]s labctl "$@"
exec %[1]s kubectl patch node %[2]s --subresource=status --type=merge --patch "{\"status\":{\"nodeInfo\":{\"kubeletVersion\":\"$2\"}}}"
`, env, node))
		machines[node] = m
		config += fmt.Sprintf("Host %s\n  Include %s\n", node, m.Config)
	}
	s.write("ssh_config", config)
	return machines
}

// throughMachines has an upgrade file log in to those machines, as the one user that they have.
func (s *scene) throughMachines(path string) string {
	s.t.Helper()
	me, err := user.Current()
	s.must(err)
	data, err := os.ReadFile(path)
	s.must(err)
	file := strings.NewReplacer(
		"user: ops,", "user: "+me.Username+", config: ssh_config,",
		`user: "${{ params.user }}",`, "user: "+me.Username+", config: ssh_config,",
	).Replace(string(data))
	return s.write("over-ssh.yaml", file+"validate: {stableFor: 0s}\n")
}
