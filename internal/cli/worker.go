package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/service/supervise"
	"github.com/refit-project/refit/worker"
)

func workerCommand() *cobra.Command {
	var options worker.Options
	var clusters []string
	var level string
	var supervised bool
	cmd := &cobra.Command{
		Use:   "worker --cluster NAME[=CONTEXT]...",
		Short: "Run upgrades for one or more clusters, and repair what dead runs leave",
		Long: `Run upgrades for one or more clusters, and repair what dead runs leave. Temporal's address comes from
the temporal CLI's settings, such as TEMPORAL_ADDRESS, and is localhost:7233 without them.

SIGTERM hands work over without interrupting it. A second signal exits at once.`,
		Example: "  refit worker --cluster prod-eu --root /srv/platform\n  refit worker --cluster prod=gke_acme_europe-west1_prod --cluster staging",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringArrayVar(&clusters, "cluster", nil, "a cluster's name, and its kubeconfig context if that differs; may be repeated")
	cmd.Flags().StringVar(&options.Root, "root", "", "folder at which relative paths start (default: the working folder)")
	addLogLevel(cmd, &level)
	cmd.Flags().StringVar(&options.Listen, "listen", "", "address for /healthz, /readyz and /metrics, such as 127.0.0.1:9464 (default: none)")
	cmd.Flags().BoolVar(&supervised, "supervise", false, "run the worker as a child and restart it, so that in a container commands outlive its crash")
	cmd.Flags().BoolVar(&options.InCluster, "in-cluster", false, "in a pod, serve its own cluster as its service account")
	cmd.Flags().StringVar(&options.ServiceAccountDir, "service-account-dir", "", "folder with that account's token and ca.crt (default: where Kubernetes mounts them)")
	addKubeconfig(cmd, &options.Kubeconfig)
	addStateDir(cmd, &options.StateDir)
	addProfile(cmd, new(string))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		threshold, err := parseLogLevel(level)
		if err != nil {
			return refused(err)
		}
		if options.Clusters, err = parseClusters(clusters); err != nil {
			return refused(err)
		}
		options.Log = logging.New(os.Stderr, threshold)
		if supervised {
			return superviseWorker(options)
		}
		ctx, stop := interruption(cmd.Context())
		defer stop()
		s, err := session.Remote(ctx, options.Log, true)
		if err != nil {
			return refused(err)
		}
		defer s.Close()
		options.Client, options.Namespace, options.Address = s.Client, s.Namespace, s.HostPort()
		w, err := worker.Start(ctx, options)
		if err != nil {
			return refused(err)
		}
		options.Log.Info("worker started", zap.Strings("clusters", clusters), zap.String("namespace", s.Namespace), zap.String("stateDir", options.StateDir))
		<-ctx.Done()
		stop()
		options.Log.Info("worker stopping once its running work has ended or been handed over; a second signal exits at once")
		w.Stop()
		options.Log.Info("worker stopped")
		return nil
	}
	return cmd
}

func superviseWorker(options worker.Options) error {
	folder, err := runner.OpenFolder(options.StateDir)
	if err != nil {
		return refused(err)
	}
	code, err := supervise.Run(supervise.Child{
		Args: append(slices.Clone(os.Args), "--supervise=false"),
		Busy: func() bool {
			for name := range options.Clusters {
				if busy, _ := folder.Busy(name); busy { // one unreadable record must not keep a container for ever
					return true
				}
			}
			return false
		},
	}, options.Log.Named("supervisor"))
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

func parseClusters(flags []string) (map[string]string, error) {
	if len(flags) == 0 {
		return nil, errors.New("name the cluster to work on: refit worker --cluster NAME[=CONTEXT]")
	}
	clusters := map[string]string{}
	for _, flag := range flags {
		name, kubeContext, given := strings.Cut(flag, "=")
		if !given {
			kubeContext = name
		}
		if name == "" || kubeContext == "" || clusters[name] != "" {
			return nil, fmt.Errorf("--cluster %q: give each cluster once, as NAME or NAME=CONTEXT", flag)
		}
		clusters[name] = kubeContext
	}
	return clusters, nil
}
