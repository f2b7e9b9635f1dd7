package session

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/localserver"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/worker"
)

const maxLogSize = 20 << 20

// Local starts or joins the dev server in the state folder. The terminal is for
// the run, so the log goes to a file there; only the server's start uses stderr.
func Local(ctx context.Context, settings Settings, stderr io.Writer) (_ *Session, err error) {
	if _, err := runner.OpenFolder(settings.StateDir); err != nil {
		return nil, err
	}
	s := &Session{settings: settings, answering: map[string]bool{}, LogFile: filepath.Join(settings.StateDir, "refit.log")}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if info, err := os.Stat(s.LogFile); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(s.LogFile, s.LogFile+".1") // or it just keeps growing
	}
	file, err := os.OpenFile(s.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s.log = logging.New(file, zap.InfoLevel)

	self, err := runner.Executable()
	if err != nil {
		return nil, err
	}
	server, err := localserver.Open(ctx, serverDir(settings), cmp.Or(settings.Program, self), logging.Plain(stderr))
	if err != nil {
		return nil, err
	}
	s.Address, s.UI, s.cliConfig = server.Address, server.UIURL, server.CLIConfig
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	go s.keepUp(watching, server)
	s.closers = append(s.closers, func() {
		stopWatching()
		if err := server.Close(); err != nil {
			s.log.Warn("could not stop the local Temporal", zap.Error(err))
		}
	})
	if err := s.connect(ctx, client.Options{HostPort: server.Address, ConnectionOptions: client.ConnectionOptions{TLS: server.TLS}}, false); err != nil {
		return nil, fmt.Errorf("connecting to the local Temporal: %w", err)
	}
	return s, nil
}

// IsLocal reports whether the session is in local mode.
func (s *Session) IsLocal() bool { return s.UI != "" }

// HasLocalRuns reports whether local mode has ever run in the state folder.
func (s Settings) HasLocalRuns() bool { return localserver.Exists(serverDir(s)) }

func serverDir(s Settings) string { return filepath.Join(s.StateDir, "temporal") }

// keepUp restarts the server if it dies: no one else would.
func (s *Session) keepUp(ctx context.Context, server *localserver.Server) {
	_ = await.Quietly(ctx, time.Second, func() (bool, error) {
		err := server.Ensure(ctx)
		if s.restartErr.Store(&err); err != nil && ctx.Err() == nil {
			s.log.Warn("could not restart the local Temporal", zap.Error(err))
		}
		return false, nil
	})
}

// Serve runs a worker for the clusters in this process, in local mode.
func (s *Session) Serve(ctx context.Context, clusters ...string) error {
	if !s.IsLocal() {
		return nil
	}
	w, err := s.startWorker(ctx, clusters...)
	if err == nil {
		s.closers = append(s.closers, s.droppable(w.Stop))
	}
	return err
}

func (s *Session) startWorker(ctx context.Context, clusters ...string) (*worker.Worker, error) {
	contexts := map[string]string{}
	for _, cluster := range clusters {
		contexts[cluster] = cluster
	}
	return worker.Start(ctx, worker.Options{Client: s.Client, Clusters: contexts, Kubeconfig: s.settings.Kubeconfig, StateDir: s.settings.StateDir, Log: s.log})
}

// ServeIfAlone is Serve unless a refit run is the cluster's worker. That has the environment in which the
// run was started, and this process may not. A finisher doesn't count: it may be about to end, or have lost the cluster.
func (s *Session) ServeIfAlone(ctx context.Context, cluster string) error {
	if !s.IsLocal() {
		return nil
	}
	folder, err := runner.OpenFolder(s.settings.StateDir)
	if err != nil {
		return err
	}
	attended := folder.Attended(cluster)
	if attended && s.settings.presence(cluster).hasCommand(ctx) {
		return nil
	}
	if err := s.Serve(ctx, cluster); !attended {
		return err
	}
	return nil
}
