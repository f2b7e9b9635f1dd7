// Package worker runs refit's workflows and activities for one or more clusters,
// and sweeps each for what closed runs left behind.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/cleanup/runlookup"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/service/monitor"
	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/internal/view/notify"
)

// Options are a worker's settings.
type Options struct {
	// Client must use the default data converter. Stop leaves it open.
	Client client.Client
	// Namespace is the client's. The default is "default".
	Namespace string
	// Address is the client's, and may be empty. With Temporal Cloud's, notifications link to its Web UI.
	Address string
	// Clusters maps each name that upgrade files use to a kubeconfig context.
	Clusters map[string]string
	// Kubeconfig is a path. The default is where kubectl looks.
	Kubeconfig string
	// InCluster is for a worker in a pod. It serves only the cluster that it runs in,
	// as its service account. The pod must set REFIT_POD_NAMESPACE, REFIT_POD_NAME and
	// REFIT_POD_NODE.
	InCluster bool
	// ServiceAccountDir has that account's token and ca.crt. The default is where Kubernetes mounts them.
	ServiceAccountDir string
	// Listen is the address of /healthz, /readyz and /metrics. The default is none.
	Listen string
	// StateDir must last through a restart for running work to be found again.
	StateDir string
	// Root is where relative paths start. The default is the working folder.
	Root string
	// Log may be nil.
	Log *zap.Logger
}

// Worker is a running worker.
type Worker struct {
	clusters []*clusterWorker
	fleets   sdk.Worker
	monitor  *monitor.Server
}

// Start starts polling for the clusters. The program's main must call
// ServeRunner first. Ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Worker, error) {
	if len(o.Clusters) == 0 || o.StateDir == "" {
		return nil, errors.New("a worker needs a cluster and a state folder")
	}
	if _, err := notify.FromEnvironment(); err != nil {
		return nil, err
	}
	root, err := rootFolder(o.Root)
	if err != nil {
		return nil, err
	}
	folder, err := runner.OpenFolder(o.StateDir)
	if err != nil {
		return nil, err
	}
	clusters, err := openClusters(o)
	if err != nil {
		return nil, err
	}
	log, namespace := cmp.Or(o.Log, zap.NewNop()), cmp.Or(o.Namespace, client.DefaultNamespace)
	// It listens first, so that a worker that waits for Temporal is seen to be alive.
	w := &Worker{monitor: monitor.New(o.Client, namespace, clusters, log)}
	if o.Listen != "" {
		if err := w.monitor.Listen(o.Listen); err != nil {
			return nil, err
		}
	}
	temporal, err := identify(ctx, o.Client, namespace, log)
	if err != nil {
		w.Stop()
		return nil, err
	}
	temporal.Address = o.Address
	for _, c := range clusters {
		target := cleanup.Undoer{Cluster: c, Folder: folder, Log: log.With(zap.String("cluster", c.Name))}
		s, err := startClusterWorker(context.WithoutCancel(ctx), target, temporal, root)
		if err != nil {
			w.Stop()
			return nil, fmt.Errorf("starting the worker for %s: %w", c.Name, err)
		}
		w.clusters = append(w.clusters, s)
	}
	if w.fleets, err = StartForFleets(o.Client); err != nil {
		w.Stop()
		return nil, fmt.Errorf("starting the worker for fleets: %w", err)
	}
	w.monitor.SetPolling(true)
	return w, nil
}

func openClusters(o Options) (clusters []*kube.Cluster, err error) {
	if !o.InCluster && o.ServiceAccountDir != "" {
		return nil, errors.New("--service-account-dir is read only with --in-cluster. Add that, or leave it out")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Clusters)) {
		var c *kube.Cluster
		switch kubeContext := o.Clusters[name]; {
		case !o.InCluster:
			c, err = kube.Open(name, o.Kubeconfig, kubeContext)
		case len(o.Clusters) > 1 || o.Kubeconfig != "" || cmp.Or(kubeContext, name) != name:
			err = errors.New("a worker with --in-cluster serves only the cluster that it runs in. Give it one --cluster NAME, with no context and no --kubeconfig")
		default:
			c, err = kube.OpenInCluster(name, cmp.Or(o.ServiceAccountDir, kube.AccountDir))
		}
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

// Stop hands the work over without interrupting it. It waits for a Helm call in
// progress, and for a running command or apply unless another worker has the same
// state folder.
func (w *Worker) Stop() {
	w.monitor.SetPolling(false)
	defer w.monitor.Close()
	var group sync.WaitGroup
	for _, s := range w.clusters {
		group.Go(s.stop)
	}
	if w.fleets != nil {
		group.Go(w.fleets.Stop)
	}
	group.Wait()
}

// ServeRunner must be the first call in main. Commands and Terraform run in a
// detached copy of the program, and in that copy this call doesn't return.
func ServeRunner() {
	if len(os.Args) != 3 || os.Args[1] != runner.Argument {
		return
	}
	if err := runner.Serve(os.Args[2], os.Stdin, new(command.Command), new(terraform.Job)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func rootFolder(path string) (contract.Dir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the root %s is not a folder. Pass the folder at which relative paths start", root)
	}
	return contract.Dir(root), nil
}

// identify waits for a Temporal that is away, as it may be when a machine boots.
func identify(ctx context.Context, c client.Client, namespace string, log *zap.Logger) (temporal runlookup.Temporal, err error) {
	err = await.Quietly(ctx, time.Second, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		temporal, err = runlookup.Identify(attempt, c, namespace)
		_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
		if err != nil && (unavailable || attempt.Err() != nil) {
			log.Warn("waiting for Temporal", zap.Error(err))
			return false, nil
		}
		return true, err
	})
	return temporal, err
}
