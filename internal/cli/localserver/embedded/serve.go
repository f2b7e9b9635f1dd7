// Package embedded is the process of local mode's Temporal server and Web UI. It is
// large, so only the refit command imports it.
package embedded

import (
	"context"
	"fmt"
	"net"
	"os"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	serverlog "go.temporal.io/server/common/log"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/localserver"
	"github.com/refit-project/refit/internal/cli/webui"
)

// ServeIfAsked doesn't return in the copy of the program that devserver has started.
func ServeIfAsked() {
	if len(os.Args) != 3 || os.Args[1] != localserver.Argument {
		return
	}
	fmt.Fprintln(os.Stderr, serve(os.Args[2]))
	os.Exit(1)
}

// serve returns only with an error. The way to stop the server is to kill it.
func serve(dir string) error {
	setup, err := localserver.Begin(dir)
	if err != nil {
		return err
	}
	log := logging.New(os.Stderr, zap.WarnLevel)
	// The Web UI listens first, so that it is there by the time the server answers.
	listener, err := net.Listen("tcp", localserver.Loopback(setup.UIPort))
	if err != nil {
		return err
	}
	if err := createDatabase(); err != nil {
		return fmt.Errorf("create %s: %w", localserver.DatabaseFile, err)
	}
	if _, err := raiseRetention(context.Background()); err != nil { // a full disk must not keep a cleanup from starting
		log.Warn("could not raise how long runs are kept", zap.Error(err))
	}
	if err := startTemporal(setup, log); err != nil {
		return err
	}
	conn, err := grpc.NewClient("passthrough:///"+localserver.Loopback(setup.APIPort), grpc.WithTransportCredentials(credentials.NewTLS(setup.TLS)))
	if err != nil {
		return err
	}
	// Root can read the state folder anyway, and it is who forwards a port under WSL.
	return webui.Serve(webui.OnlyUsers(listener, os.Geteuid(), 0), webui.Options{Conn: conn, Namespace: namespace, Key: setup.UIKey})
}

func startTemporal(setup localserver.Setup, log *zap.Logger) error {
	services, hosts, err := placeServices(setup.APIPort)
	if err != nil {
		return err
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(setup, services)),
		temporal.ForServices(temporal.DefaultServices),
		// With fixed hosts it opens no port for membership.
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(dynamicConfig()),
		temporal.WithLogger(serverlog.NewZapLogger(log)),
		// Whoever has got through TLS may do everything.
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
	if err != nil {
		return err
	}
	return server.Start()
}
