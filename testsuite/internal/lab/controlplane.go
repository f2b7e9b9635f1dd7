package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	kwok              = "kwok"

	versionFile = "version"

	// Only those that an upgrade meets; the rest cost start-up time and idle CPU.
	controllers = "deployment,replicaset,statefulset,daemonset,job,disruption,nodelifecycle,taint-eviction-controller," +
		"podgc,garbagecollector,namespace,serviceaccount,clusterrole-aggregation"
)

// RestartControlPlane kills all but etcd and starts it again at version, on the same
// port and data. It returns when the API server is ready. The version may have a
// platform's suffix, as in Old+"+k3s1", which the API server then reports.
func (c *Cluster) RestartControlPlane(ctx context.Context, version string) error {
	return c.restart(ctx, version, nil)
}

func (c *Cluster) restart(ctx context.Context, version string, apiFlags []string) error {
	release := version
	if suffix := strings.IndexAny(version, "-+"); suffix >= 0 {
		release, apiFlags = version[:suffix], append(apiFlags, "--version="+version)
	}
	if known := []string{Oldest, Older, Old, New}; !slices.Contains(known, release) {
		return fmt.Errorf("the lab has no Kubernetes %q: use one of %s", version, strings.Join(known, ", "))
	}
	dir, err := c.layout.Tools.Install(ctx, tools.ControlPlane(strings.TrimPrefix(release, "v")))
	if err != nil {
		return err
	}
	lock := flock.New(c.path("restart.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another restart of the control plane: %w", err)
	}
	defer lock.Close()
	if err := kill(ctx, c.controlPlane()...); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(versionFile), []byte(version), 0o600); err != nil {
		return err
	}
	if err := os.RemoveAll(c.path(auditLog)); err != nil {
		return err
	}
	bin := filepath.Join(dir, "bin")
	if err := c.startAPIServer(ctx, bin, apiFlags); err != nil {
		return err
	}
	return c.startControllers(bin)
}

// StopAPIServer kills the API server, and returns when its port is closed.
func (c *Cluster) StopAPIServer(ctx context.Context) error { return kill(ctx, c.daemon(apiServer)) }

// FreezeAPIServer leaves the API server's port open, with nothing to answer there, until ThawAPIServer or StartAPIServer.
func (c *Cluster) FreezeAPIServer() error { return c.daemon(apiServer).signal(syscall.SIGSTOP) }

// ThawAPIServer lets a frozen API server go on, and answer what it was asked meanwhile.
func (c *Cluster) ThawAPIServer() error { return c.daemon(apiServer).signal(syscall.SIGCONT) }

// StartAPIServer ends an outage. The controllers restart too, as real ones do on losing
// their leases; otherwise their watches would back off for up to a minute.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	return c.RestartControlPlane(ctx, c.startedVersion())
}

func (c *Cluster) startedVersion() string {
	version, _ := os.ReadFile(c.path(versionFile))
	return string(version)
}

func (c *Cluster) startEtcd(ctx context.Context, program string, peerPort int) error {
	address := loopback(c.layout.EtcdPort)
	client, peer := "http://"+address, "http://"+loopback(peerPort)
	err := c.daemon(etcd).start(c.layout.Marks, program, "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	return c.daemon(etcd).await(ctx, func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (c *Cluster) startAPIServer(ctx context.Context, bin string, flags []string) error {
	if !c.layout.Stock {
		// Pods need not wait for their namespace's default account.
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	err := c.daemon(apiServer).start(c.layout.Marks, filepath.Join(bin, apiServer), append(flags,
		"--etcd-servers=http://"+loopback(c.layout.EtcdPort),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(c.layout.APIPort),
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key", "--service-account-issuer=lab",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged")...)
	if err != nil {
		return err
	}
	return c.daemon(apiServer).await(ctx, func(ctx context.Context) error {
		return c.Client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *Cluster) controllerFlags(more ...string) []string {
	return append(more, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
}

func (c *Cluster) startControllerManager(bin string) error {
	enabled := controllers
	if c.layout.Stock {
		enabled += ",resourcequota,resourceclaim-controller"
	}
	return c.daemon(controllerManager).start(c.layout.Marks, filepath.Join(bin, controllerManager),
		c.controllerFlags("--controllers="+enabled, "--node-monitor-grace-period=8760h", "--node-startup-grace-period=8760h", "--node-monitor-period=2s")...)
}

func (c *Cluster) startControllers(bin string) error {
	marks := c.layout.Marks
	return errors.Join(
		c.startControllerManager(bin),
		c.daemon(scheduler).start(marks, filepath.Join(bin, scheduler), c.controllerFlags()...),
		c.daemon(kwok).start(marks, c.layout.Kwok, "--kubeconfig="+c.Kubeconfig, "--config="+c.path(stagesFile),
			"--manage-all-nodes", "--node-lease-duration-seconds=0", "--cidr=10.244.0.1/16"),
	)
}

func (c *Cluster) daemon(name string) daemon { return daemon{dir: c.Dir, name: name} }

func (c *Cluster) controlPlane() []daemon {
	return []daemon{c.daemon(kwok), c.daemon(scheduler), c.daemon(controllerManager), c.daemon(apiServer)}
}

func (c *Cluster) daemons() []daemon {
	return append(c.controlPlane(), c.daemon(leases), c.daemon(etcd))
}
