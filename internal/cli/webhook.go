package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/service/webhook"
	"github.com/refit-project/refit/spec"
)

func webhookCommand() *cobra.Command {
	var path, address, level string
	cmd := &cobra.Command{
		Use:   "webhook --config FILE",
		Short: "Start upgrades on deliveries from GitHub, GitLab or any other CI",
		Long: `Start upgrades on deliveries from GitHub, GitLab or any other CI. The configuration maps each route to an
upgrade file or a fleet's file, the events that may start it, and its secret. Temporal's address comes from
the temporal CLI's settings, such as TEMPORAL_ADDRESS, and is localhost:7233 without them.

It speaks plain HTTP, so put a proxy with TLS in front. SIGTERM lets the requests in progress finish.`,
		Example: "  refit webhook --config webhook.yaml --listen :8080",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&path, "config", "", "the file with the routes")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "address at which to serve")
	addLogLevel(cmd, &level)
	addProfile(cmd, new(string))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		threshold, err := parseLogLevel(level)
		if err != nil {
			return refused(err)
		}
		if path == "" {
			return refused(errors.New("name the configuration: refit webhook --config FILE"))
		}
		config, err := webhook.Load(path)
		if err != nil {
			return refused(err)
		}
		return serveWebhook(cmd.Context(), config, address, logging.New(os.Stderr, threshold))
	}
	return cmd
}

func serveWebhook(ctx context.Context, config webhook.Config, address string, log *zap.Logger) error {
	ctx, stop := interruption(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal exits at once
	s, err := session.Remote(ctx, log, true)
	if err != nil {
		return refused(err)
	}
	defer s.Close()
	listener, err := listen(address)
	if err != nil {
		return refused(err)
	}
	log.Info("webhook started", zap.Stringer("address", listener.Addr()), zap.String("namespace", s.Namespace))
	defer log.Info("webhook stopped")
	return webhook.Serve(ctx, listener, webhook.Options{
		Config: config, Client: s.Client, Namespace: s.Namespace, Log: log,
		ExitCode: func(status spec.Status) int { return int(exitOfRun(status)) },
	})
}
