package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// A scene is one test's cluster, its folder of upgrade files, and how refit is run there.
type scene struct {
	*lab.Cluster
	t   testing.TB
	ctx context.Context
	// dir starts as a copy of examples/lab.
	dir string
	// name is the cluster's name in upgrade files.
	name string
	// binary is the path of another refit than the lab's.
	binary string
	// env is added to every command's environment.
	env []string
	// temporal is nil in local mode.
	temporal *lab.Temporal
	// cordoned has the nodes that the test itself wants cordoned, and flagged those on which it has set one of holdFlags.
	cordoned, flagged []string
}

var clusterNames atomic.Int32

// newScene is in local mode until serve is called. Its control plane is upgraded already.
func newScene(t *testing.T, nodes ...lab.Node) *scene {
	t.Helper()
	return newSceneAt(t, lab.New, nodes...)
}

func newSceneAt(t *testing.T, controlPlane string, nodes ...lab.Node) *scene {
	t.Helper()
	t.Parallel()
	return setScene(t, controlPlane, nodes...)
}

// newSceneBehind has a cluster of its own, whose data no later API server has written.
func newSceneBehind(t *testing.T, controlPlane string, nodes ...lab.Node) *scene {
	t.Helper()
	t.Parallel()
	return setSceneIn(t, lab.NewCluster, controlPlane, nodes...)
}

func setScene(t testing.TB, controlPlane string, nodes ...lab.Node) *scene {
	t.Helper()
	return setSceneIn(t, lab.Borrow, controlPlane, nodes...)
}

func setSceneIn(t testing.TB, cluster func(testing.TB, string) *lab.Cluster, controlPlane string, nodes ...lab.Node) *scene {
	t.Helper()
	lab.Refit(t)
	// The folder comes first, so that it is removed after the commands are killed.
	s := &scene{t: t, ctx: t.Context(), dir: t.TempDir(), name: lab.Context}
	s.Cluster = cluster(t, controlPlane)
	root, err := tools.Root()
	s.must(err)
	s.must(os.CopyFS(s.dir, os.DirFS(filepath.Join(root, "examples", "lab"))))
	s.nodeCommand("")
	s.must(s.AddNodes(s.ctx, nodes...))
	return s
}

// serve starts a separate worker on the shared Temporal.
func (s *scene) serve() *process {
	s.t.Helper()
	return s.serveOn(lab.SharedTemporal(s.t))
}

func (s *scene) serveOn(server *lab.Temporal) *process {
	s.t.Helper()
	s.temporal, s.name = server, fmt.Sprint("cluster-", clusterNames.Add(1))
	s.env = append(s.env, server.Env())
	return s.startWorker()
}

func (s *scene) startWorker() *process {
	s.t.Helper()
	worker := s.start("worker", "--cluster", s.name+"="+lab.Context, "--root", s.dir)
	worker.awaitOutput("worker started")
	return worker
}

// elsewhere is the same cluster as seen from another machine, in local mode.
func (s *scene) elsewhere() *scene {
	other := *s
	other.name, other.temporal, other.env = lab.Context, nil, []string{"XDG_STATE_HOME=" + s.path("elsewhere")}
	return &other
}

func (s *scene) must(err error) {
	s.t.Helper()
	lab.Must(s.t, err)
}

func (s *scene) await(what string, condition func() error) {
	s.t.Helper()
	s.must(lab.AwaitSparingly(s.ctx, what, func(context.Context) error { return condition() }))
}

func workers(n int) []lab.Node { return lab.Workers(n, lab.Old) }

// loneEtcd is upgraded already. As the only member of etcd, it lets one of two control-plane nodes go down.
var loneEtcd = lab.Node{Name: "etcd-1", Role: "etcd", Version: lab.New}

func controlPlanes(n int) []lab.Node {
	nodes := make([]lab.Node, n)
	for i := range nodes {
		nodes[i] = lab.Node{Name: fmt.Sprint("master-", i+1), Role: lab.ControlPlane, Version: lab.Old}
	}
	return nodes
}

// localState is the state folder of a command that names none.
func (s *scene) localState() string { return filepath.Join(s.Dir, "home", ".local", "state", "refit") }
