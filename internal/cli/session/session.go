// Package session connects a command to Temporal: the one that the temporal CLI's
// settings name or, with none, local mode's own.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/codec"
	"github.com/refit-project/refit/internal/source"
)

// Settings are the flags that say where refit runs.
type Settings struct {
	Kubeconfig string
	StateDir   string
	// Local asks for local mode, whatever the Temporal settings.
	Local bool
	// Profile is the one given to UseProfile, for the commands that a session suggests.
	Profile string
	// Program is the refit that local mode starts as its server. The default is the running one.
	Program string
}

// DefaultStateDir follows the XDG layout. It is empty if there is no home folder.
func DefaultStateDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "refit")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "refit")
}

// IsLocal reports whether the settings mean local mode.
func (s Settings) IsLocal() (bool, error) {
	if s.Local {
		return true, nil
	}
	profile, err := loadProfile()
	if err != nil {
		return false, err
	}
	if os.Getenv(profileVariable) != "" || profile.Address != "" || profile.Namespace != "" || profile.APIKey != "" || profile.TLS != nil {
		return false, nil
	}
	if os.Getenv("CI") != "" {
		return false, errors.New("CI is set, and no Temporal is configured. A local run can be resumed only from its state folder, " +
			"which a CI job loses.\nSet TEMPORAL_ADDRESS, or pass --local")
	}
	return true, nil
}

// Session is a connection to Temporal.
type Session struct {
	Client    client.Client
	Namespace string
	// Address, UI and LogFile say where the server, its Web UI and the log are, in local mode.
	Address, UI, LogFile string
	// StartedIn is the checkout that a run is expected to use, if any.
	StartedIn source.WorkTree
	// Watching is true for a local refit run that found another at work on its run.
	Watching bool

	settings Settings
	log      *zap.Logger
	// profile and codec are unset in local mode, and cliConfig is set only there.
	profile   envconfig.ClientConfigProfile
	codec     *codec.Server
	cliConfig string
	options   client.Options
	// answering has the clusters for which AnswerFor has started a worker.
	answering map[string]bool
	// ownRuns has a local fleet's clusters that this process doesn't serve yet, since each has a run of its own.
	ownRuns sync.Map
	// restartErr is why the local server is down.
	restartErr atomic.Pointer[error]
	// stopWorkers has one for each worker that this process has.
	stopWorkers []func()
	// closers run in reverse.
	closers []func()
}

// Open is Local or Remote for a command that reports to a person.
func Open(ctx context.Context, settings Settings, local bool) (*Session, error) {
	if local {
		if err := settings.checkFolder(); err != nil {
			return nil, fmt.Errorf("%w, or pass another --state-dir", err)
		}
		return Local(ctx, settings, os.Stderr)
	}
	s, err := Remote(ctx, logging.New(os.Stderr, zap.ErrorLevel), false)
	if err == nil {
		s.settings = settings
	}
	return s, err
}

// Remote connects with the temporal CLI's settings. If patient, it makes no
// request yet, so Temporal may still be down.
func Remote(ctx context.Context, log *zap.Logger, patient bool) (*Session, error) {
	profile, err := loadProfile()
	if err != nil {
		return nil, err
	}
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return nil, fmt.Errorf("the Temporal settings can't be used: %w", err)
	}
	s := &Session{log: log, profile: profile}
	if profile.Codec != nil && profile.Codec.Endpoint != "" {
		if s.codec, err = codec.New(profile.Codec.Endpoint, profile.Codec.Auth, cmp.Or(options.Namespace, client.DefaultNamespace)); err != nil {
			return nil, err
		}
	}
	if s.codec != nil && !patient {
		if err := s.codec.Check(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.connect(ctx, options, patient); err != nil {
		return nil, unreachable(cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	return s, nil
}

func (s *Session) connect(ctx context.Context, options client.Options, patient bool) (err error) {
	options.Logger, options.Identity = logging.Temporal(s.log), fmt.Sprintf("%s (refit, process %d)", User(), os.Getpid())
	// Unlike a chained interceptor, this one is outside the SDK's own, and so sees a request once however often it is tried.
	intercept := grpc.WithUnaryInterceptor(sparingHeartbeats(s.log, s.codec.Intercept))
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, intercept, promptReconnects())
	s.options = options
	s.Namespace = cmp.Or(options.Namespace, client.DefaultNamespace)
	if patient {
		s.Client, err = client.NewLazyClient(options)
	} else {
		s.Client, err = client.DialContext(ctx, options)
	}
	if err == nil {
		s.closers = append(s.closers, s.Client.Close)
	}
	return err
}

// User is such as ana@laptop. A report names who started, steered and stopped a run by it.
func User() string {
	name := os.Getenv("USER")
	if current, err := user.Current(); err == nil { // a container's user may have no name
		name = current.Username
	}
	host, _ := os.Hostname() // the name alone will do
	return strings.Trim(name+"@"+host, "@")
}

// HostPort is the address that the client has dialled.
func (s *Session) HostPort() string { return s.options.HostPort }

// promptReconnects replaces gRPC's own backoff, which would leave a run idle for long after an outage has ended.
func promptReconnects() grpc.DialOption {
	return grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 3 * time.Second},
		MinConnectTimeout: 20 * time.Second,
	})
}

// Close stops whatever the session started.
func (s *Session) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
