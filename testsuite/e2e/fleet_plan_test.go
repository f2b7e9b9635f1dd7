package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// kubeconfigOf writes a kubeconfig that has each scene's cluster under a context of that name.
func (s *scene) kubeconfigOf(scenes map[string]*scene) string {
	s.t.Helper()
	merged := clientcmdapi.NewConfig()
	for name, one := range scenes {
		own, err := clientcmd.LoadFromFile(one.Kubeconfig)
		s.must(err)
		context := own.Contexts[lab.Context]
		merged.Clusters[name], merged.AuthInfos[name] = own.Clusters[context.Cluster], own.AuthInfos[context.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	s.must(clientcmd.WriteToFile(*merged, s.path("contexts.yaml")))
	return s.path("contexts.yaml")
}

// lonelyTerraform fails if another works in its folder, and leaves a lock file as init does for a provider.
const lonelyTerraform = `#!/bin/sh
mkdir busy || exit 1
PATH=${PATH#*:} terraform "$@"
status=$?
touch .terraform.lock.hcl
rmdir busy
exit $status
`

const plannedFleet = `apiVersion: refit/v1
kind: Fleet
name: autumn
upgrade:
  version: %s
  params: {workspace: blue, tag: "1.0"}
  steps:
    - terraform: {dir: shared, workspace: "${{ params.workspace }}"}
    - nodes: {upgrade: {exec: [./node.sh]}}
    - helm: {releases: [{name: ingress, namespace: platform, chart: ./charts/ingress, values: {tag: "${{ params.tag }}"}}]}
waves:
  - {name: staging, clusters: [staging-eu], soak: 1h}
  - {name: production, approval: true, maxConcurrent: 2, clusters: [{name: prod-eu, params: {workspace: green}}%s]}
`

func TestOnePlanChecksEveryClusterOfAFleet(t *testing.T) {
	s := newScene(t, workers(1)...)
	production := setScene(t, lab.New, workers(1)...)
	s.install("ingress")
	production.install("ingress")
	s.write("shared/main.tf", `resource "terraform_data" "pool" { for_each = toset([terraform.workspace]) }`)
	for _, workspace := range []string{"blue", "green"} {
		s.must(os.MkdirAll(s.path("shared/terraform.tfstate.d/"+workspace), 0o755))
	}
	s.write("bin/terraform", lonelyTerraform)
	for _, variable := range s.Env() {
		if path, is := strings.CutPrefix(variable, "PATH="); is { // the last is the lab's
			s.env = append(s.env, "PATH="+s.path("bin")+":"+path)
		}
	}
	kubeconfig := s.kubeconfigOf(map[string]*scene{"staging-eu": s, "prod-eu": production, "prod-us": s})
	plan := func(code int, moreClusters string, flags ...string) *process {
		t.Helper()
		file := s.write("fleet.yaml", fmt.Sprintf(plannedFleet, lab.New, moreClusters))
		return s.refit(code, append([]string{"plan", file, "--kubeconfig", kubeconfig}, flags...)...)
	}

	shown := plan(0, "", "--set", "tag=2.0", "--diff").wantOutput(
		"Warnings in both clusters:\n! cluster-single-node",
		"Wave 2, production: an approval, then 1 cluster\n  prod-eu: "+lab.New,
		"In staging-eu:\n      shared: 1 added, 0 changed, 0 destroyed\n      create  terraform_data.pool[\"blue\"]",
		"In prod-eu:\n      shared: 1 added, 0 changed, 0 destroyed\n      create  terraform_data.pool[\"green\"]",
		"Diff of platform/ingress, in step helm, in both clusters", "✓ Nothing blocks this upgrade").output()
	if n := strings.Count(shown, "ingress:1.0 → example.invalid/ingress:2.0"); n != 1 {
		t.Errorf("the new image is shown %d times:\n%s", n, shown)
	}
	if _, err := os.Stat(s.path("shared/.terraform.lock.hcl")); err == nil {
		t.Error("the plan has left a lock file in the module")
	}

	var blockers []string
	for _, f := range decode[spec.FleetPlan](plan(2, ", prod-us, gone-1, gone-2", "--output=json")).Findings {
		if f.Severity == spec.SeverityBlocker {
			blockers = append(blockers, fmt.Sprint(f.ID, f.Clusters))
		}
	}
	if got, want := strings.Join(blockers, ", "), "cluster-named-twice[staging-eu prod-us], cluster-unreachable[gone-1 gone-2]"; got != want {
		t.Errorf("the blockers are %s, and should be %s", got, want)
	}

	plan(2, ", staging-eu", "--output=markdown").wantOutput("### Blockers\n\n**`file-invalid`**", "line 13", "name each cluster once")
	plan(2, "", "--context", "prod-eu").wantOutput("--context is for one cluster")
	s.wantStarted()
}
