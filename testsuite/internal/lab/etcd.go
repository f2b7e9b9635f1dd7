package lab

import (
	"context"
	"os"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

// Etcd says where a cluster's only member of etcd is.
type Etcd struct{ URL, DataDir, PID string }

// Etcd returns the member that runs now.
func (c *Cluster) Etcd() Etcd {
	pid, _ := os.ReadFile(c.daemon(etcd).file(".pid"))
	return Etcd{URL: "http://" + loopback(c.layout.EtcdPort), DataDir: c.path("etcd"), PID: strings.TrimSpace(string(pid))}
}

// StopWithEtcd kills the control plane and its etcd.
func (c *Cluster) StopWithEtcd(ctx context.Context) error {
	return kill(ctx, append(c.controlPlane(), c.daemon(etcd))...)
}

// StartWithEtcd starts them again, on whatever is in etcd's folder by then.
func (c *Cluster) StartWithEtcd(ctx context.Context) error {
	program, err := c.layout.Tools.Program(ctx, tools.Etcd)
	if err != nil {
		return err
	}
	peer, err := reservePorts(c.Dir, 1)
	if err != nil {
		return err
	}
	if err := c.startEtcd(ctx, program, peer[0]); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}
