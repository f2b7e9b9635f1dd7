package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

const (
	// Oldest and Older are for upgrades over several minors. They need NewCluster, since a borrowed cluster's data is too new.
	Oldest = "v" + tools.OldestKubernetes
	// Older is the minor between Oldest and Old.
	Older = "v" + tools.OlderKubernetes
	// Old is the version that an upgrade starts from.
	Old = "v" + tools.OldKubernetes
	// New is the version that an upgrade goes to.
	New = "v" + tools.NewKubernetes
	// Context is the only context in a cluster's kubeconfig.
	Context = "lab"

	kubeconfigFile = "kubeconfig"
	layoutFile     = "cluster.json"
)

// A Cluster is a control plane with simulated nodes. Its state is all in Dir, so other processes can Attach.
type Cluster struct {
	// Dir holds the data and each server's log.
	Dir string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config and Client connect as that administrator, with no rate limit.
	Config *rest.Config
	Client *kubernetes.Clientset
	// Mark is carried by the processes started with Command or Env.
	Mark Mark

	layout layout
}

// layout is what another process needs to restart the servers.
type layout struct {
	Tools             tools.Cache
	Bin, Kwok         string
	EtcdPort, APIPort int
	Marks             []string
	Stock             bool
}

// StartCluster starts a cluster with no nodes at a version such as Old.
func (s *Sandbox) StartCluster(ctx context.Context, version string) (*Cluster, error) {
	return s.startCluster(ctx, version, false)
}

func (s *Sandbox) startCluster(ctx context.Context, version string, stock bool) (*Cluster, error) {
	etcdProgram, err := s.cache.Program(ctx, tools.Etcd)
	if err != nil {
		return nil, err
	}
	kwokDir, err := s.cache.Install(ctx, tools.Kwok)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.Dir, "cluster-")
	if err != nil {
		return nil, err
	}
	ports, err := reservePorts(dir, 3)
	if err != nil {
		return nil, err
	}
	l := layout{Tools: s.cache, Bin: s.Bin(), Kwok: filepath.Join(kwokDir, "bin", kwok), EtcdPort: ports[0], APIPort: ports[1], Marks: ownMarks()}
	l.Stock = stock
	record, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	err = errors.Join(os.WriteFile(filepath.Join(dir, layoutFile), record, 0o600), writeCredentials(dir, l.APIPort), writeStages(kwokDir, dir))
	if err != nil {
		return nil, err
	}
	c, err := Attach(dir)
	if err != nil {
		return nil, err
	}
	if err = c.startEtcd(ctx, etcdProgram, ports[2]); err == nil {
		err = c.RestartControlPlane(ctx, version)
	}
	if err == nil {
		err = c.startLeases()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Attach returns the cluster whose folder is dir, which another process may have started.
func Attach(dir string) (*Cluster, error) {
	c := &Cluster{Dir: dir, Kubeconfig: filepath.Join(dir, kubeconfigFile), Mark: NewMark()}
	record, err := os.ReadFile(c.path(layoutFile))
	if err == nil {
		err = json.Unmarshal(record, &c.layout)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not the folder of a lab cluster: %w", dir, err)
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return nil, err
	}
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.Client, err = kubernetes.NewForConfig(c.Config)
	return c, err
}

// Close kills the cluster's commands and servers, and removes its folder.
func (c *Cluster) Close() error {
	ctx := context.Background()
	return errors.Join(c.Mark.Kill(ctx), kill(ctx, c.daemons()...), os.RemoveAll(c.Dir))
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }
