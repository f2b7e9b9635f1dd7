package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

const fleetName = "fleet/autumn"

// A fleetScene is several clusters with one node each, and one kubeconfig for all. Commands run in the first one's scene.
// A node's command is announced by its cluster's name.
type fleetScene struct {
	*scene
	clusters map[string]*scene
}

func newFleetScene(t *testing.T, names ...string) *fleetScene {
	t.Helper()
	t.Parallel()
	f, all := &fleetScene{clusters: map[string]*scene{}}, clientcmdapi.NewConfig()
	for _, name := range names {
		s := setScene(t, lab.New, workers(1)...)
		own, err := clientcmd.LoadFromFile(s.Kubeconfig)
		s.must(err)
		admin := own.Contexts[lab.Context]
		all.Clusters[name], all.AuthInfos[name] = own.Clusters[admin.Cluster], own.AuthInfos[admin.AuthInfo]
		all.Contexts[name], f.clusters[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}, s
	}
	first := *f.clusters[names[0]]
	f.scene = &first
	f.must(clientcmd.WriteToFile(*all, f.path("kubeconfig")))
	f.name, f.env = fleetName, []string{"KUBECONFIG=" + f.path("kubeconfig")}
	f.clusterCommand("")
	return f
}

// clusterCommand is nodeCommand for a fleet.
func (f *fleetScene) clusterCommand(shell string) {
	f.t.Helper()
	f.nodeCommand(shell)
	f.write("node.sh", strings.Replace(f.read("node.sh"), f.announce("$REFIT_NODE"), f.announce("$REFIT_CLUSTER"), 1))
}

// useTemporal starts one of the test's own, since the workers of other tests would take a fleet's tasks.
func (f *fleetScene) useTemporal() {
	f.t.Helper()
	f.temporal = lab.NewTemporal(f.t)
	f.env = append(f.env, f.temporal.Env())
}

// workerFor has only that cluster's credentials.
func (f *fleetScene) workerFor(cluster string) *process {
	f.t.Helper()
	worker := f.start("worker", "--cluster", cluster+"="+lab.Context, "--kubeconfig", f.clusters[cluster].Kubeconfig,
		"--root", f.dir, "--state-dir", f.path("state-"+cluster))
	worker.awaitOutput("worker started")
	return worker
}

// fleet writes a fleet's file. Upgrade has lines for its upgrade, beside the version.
func (f *fleetScene) fleet(upgrade string, waves ...string) string {
	f.t.Helper()
	return f.write("fleet.yaml", fmt.Sprintf("apiVersion: refit/v1\nkind: Fleet\nname: autumn\nupgrade:\n  version: %s\n  %s\nwaves:\n  - %s\n",
		lab.New, strings.ReplaceAll(upgrade, "\n", "\n  "), strings.Join(waves, "\n  - ")))
}

const rollEach = "validate: {stableFor: 0s, timeout: 3s}\nsteps: [{" + rollNodes + "}]"

func (f *fleetScene) fleetStatus() spec.FleetStatus {
	f.t.Helper()
	return decode[spec.FleetStatus](f.refit(0, "status", fleetName, "--output", "json"))
}

// wantStates takes those of the clusters, in the file's order.
func (f *fleetScene) wantStates(want ...spec.ClusterState) {
	f.t.Helper()
	var got []spec.ClusterState
	for _, wave := range f.fleetStatus().Waves {
		for _, cluster := range wave.Clusters {
			got = append(got, cluster.State)
		}
	}
	wantEqual(f.t, "the clusters' states", got, want)
}

func (f *fleetScene) wantNothingHeld() {
	f.t.Helper()
	for _, s := range f.clusters {
		f.must(s.held())
	}
}

// wantEachUpgradedOnce also wants nothing held.
func (f *fleetScene) wantEachUpgradedOnce() {
	f.t.Helper()
	var names []string
	for name, s := range f.clusters {
		names = append(names, name)
		s.wantUpgraded("worker-1")
	}
	wantEqual(f.t, "the commands that ran", slices.Sorted(slices.Values(f.started())), slices.Sorted(slices.Values(names)))
	f.wantNothingHeld()
}

func (f *fleetScene) recordFleet(scenario string) {
	f.t.Helper()
	f.recordWorkflow(scenario, spec.FleetWorkflowID("autumn"))
}
