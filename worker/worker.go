// Package worker runs refit's workflows and activities for one or more clusters,
// and sweeps each for what closed runs left behind.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/owners"
	"github.com/refit-project/refit/internal/runner"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/undo"
)

// Options are a worker's settings.
type Options struct {
	Client client.Client
	// Namespace is the client's. The default is "default".
	Namespace string
	// Clusters maps each name that upgrade files use to a kubeconfig context.
	Clusters map[string]string
	// Kubeconfig is a path. The default is where kubectl looks.
	Kubeconfig string
	// StateDir must last through a restart for running work to be found again.
	StateDir string
	// Root is where relative paths start. The default is the working folder.
	Root string
	Log  *zap.Logger
}

// Worker is a running worker.
type Worker struct {
	sites []*site
}

// Start starts polling for the clusters. The program's main must call
// ServeRunner first. Ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Worker, error) {
	if len(o.Clusters) == 0 || o.StateDir == "" {
		return nil, errors.New("a worker needs a cluster and a state folder")
	}
	root, err := rootFolder(o.Root)
	if err != nil {
		return nil, err
	}
	folder, err := runner.OpenFolder(o.StateDir)
	if err != nil {
		return nil, err
	}
	var targets []undo.Undoer
	for name, kubeContext := range o.Clusters {
		c, err := cluster.Open(name, o.Kubeconfig, kubeContext)
		if err != nil {
			return nil, err
		}
		targets = append(targets, undo.Undoer{Cluster: c, Folder: folder, Log: cmp.Or(o.Log, zap.NewNop()).With(zap.String("cluster", name))})
	}
	temporal, err := identify(ctx, o.Client, cmp.Or(o.Namespace, client.DefaultNamespace), targets[0].Log)
	if err != nil {
		return nil, err
	}
	w := &Worker{}
	for _, target := range targets {
		s, err := startSite(context.WithoutCancel(ctx), target, temporal, root)
		if err != nil {
			w.Stop()
			return nil, fmt.Errorf("starting the worker for %s: %w", target.Cluster.Name, err)
		}
		w.sites = append(w.sites, s)
	}
	return w, nil
}

// Stop hands the work over without interrupting it. It waits for a Helm call in
// progress, and for a running command or apply unless another worker has the same
// state folder.
func (w *Worker) Stop() {
	var group sync.WaitGroup
	for _, s := range w.sites {
		group.Go(s.stop)
	}
	group.Wait()
}

// ServeRunner must be the first call in main. Commands and Terraform run in a
// detached copy of the program, and in that copy this call doesn't return.
func ServeRunner() {
	if len(os.Args) != 3 || os.Args[1] != runner.Argument {
		return
	}
	if err := runner.Serve(os.Args[2], os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func rootFolder(path string) (source.Dir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the root %s is not a folder. Pass the folder at which relative paths start", root)
	}
	return source.Dir(root), nil
}

// identify waits for a Temporal that is away, as it may be when a machine boots.
func identify(ctx context.Context, c client.Client, namespace string, log *zap.Logger) (temporal owners.Temporal, err error) {
	err = await.Quietly(ctx, time.Second, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		temporal, err = owners.Identify(attempt, c, namespace)
		_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
		if err != nil && (unavailable || attempt.Err() != nil) {
			log.Warn("waiting for Temporal", zap.Error(err))
			return false, nil
		}
		return true, err
	})
	return temporal, err
}
