package bench_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// BenchmarkClusters has one worker serve ten clusters, each with a run. It times eight of the rolls
// while the other two wait in a command, and again while one's API server is frozen and the other's is gone.
func BenchmarkClusters(b *testing.B) {
	fleets := make([]*fleet, 10)
	for i := range fleets {
		fleets[i] = newFleet(b, shape{nodes: 6, deployments: 1, replicas: 12, atOnce: 1})
	}
	name := func(i int) string { return fmt.Sprint("cluster-", i) }
	first, server := fleets[0], lab.NewTemporal(b)
	merged, args := api.NewConfig(), []string{"--kubeconfig", first.path("all")}
	for i, f := range fleets {
		one, err := clientcmd.LoadFromFile(f.path("kubeconfig"))
		f.must(err)
		merged.Clusters[name(i)], merged.AuthInfos[name(i)] = one.Clusters[lab.Context], one.AuthInfos[one.Contexts[lab.Context].AuthInfo]
		merged.Contexts[name(i)], args = &api.Context{Cluster: name(i), AuthInfo: name(i)}, append(args, "--cluster", name(i))
	}
	first.must(clientcmd.WriteToFile(*merged, first.path("all")))
	w := first.startWorker(server, args...)

	start := func(i int) string {
		version := fleets[i].nextVersion()
		first.must(fleets[i].refit(server, "run", "--detach", fleets[i].upgradeFile(name(i), version)))
		return version
	}
	rollEight := func() float64 {
		var versions [8]string
		seconds := first.seconds(func() error {
			var group errgroup.Group
			for i, f := range fleets[:8] {
				versions[i] = f.nextVersion()
				file := f.upgradeFile(name(i), versions[i])
				group.Go(func() error { return f.refit(server, "run", file) })
			}
			return group.Wait()
		})
		for i, version := range versions {
			fleets[i].wantRolled(version)
		}
		return seconds
	}
	frozen, gone := fleets[8], fleets[9]
	// Their gates open during the outage, when a command that still needed the API server would fail its node.
	frozen.setCommand(reportVersion + passGate)
	gone.setCommand(reportVersion + passGate)
	var calm, troubled samples
	for range *runs {
		openFrozen, openGone := frozen.closeGate(), gone.closeGate()
		versions := []string{start(8), start(9)}
		frozen.awaitStarted(versions[0], 1)
		gone.awaitStarted(versions[1], 1)
		calm = append(calm, rollEight())

		first.must(frozen.FreezeAPIServer())
		first.must(gone.StopAPIServer(first.ctx))
		openFrozen()
		openGone()
		troubled = append(troubled, rollEight())

		for i, f := range []*fleet{frozen, gone} {
			f.must(f.StartAPIServer(f.ctx))
			f.must(f.run(f.command([]string{server.Env()}, "temporal", "workflow", "result", "--workflow-id", spec.WorkflowID(name(8+i)))))
			f.wantRolled(versions[i])
		}
	}
	printTable(fmt.Sprintf("One worker, 10 clusters: 8 rolls of %s; medians of %d", first.shape, *runs),
		[]string{"the other two wait", calm.spread(1) + " s"},
		[]string{"one is frozen, one gone", troubled.spread(1) + " s", fmt.Sprintf(ratio, troubled.median()/calm.median())},
		[]string{"worker's peak memory", fmt.Sprintf("%.0f MB", w.usage().peakMB)})
}
