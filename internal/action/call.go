package action

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/spec"
)

// Call is an action and all that it is given.
type Call struct {
	Action  spec.Action
	Dir     contract.Dir
	Version string
	// Downgrade is true in a step that takes nodes back to Version.
	Downgrade bool
	// NodeEnv is for an action about a node.
	NodeEnv []string
	// Group is nil in a step without groupBy.
	Group *string
}

// Env returns the action's variables, as NAME=VALUE.
func (c Call) Env(cluster string) []string {
	env := append(slices.Clone(c.NodeEnv), "REFIT_CLUSTER="+cluster, "REFIT_VERSION="+c.Version)
	if c.Downgrade {
		env = append(env, "REFIT_DOWNGRADE=true")
	}
	if c.Group != nil {
		env = append(env, "REFIT_GROUP="+*c.Group)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Action.Env)) {
		env = append(env, name+"="+c.Action.Env[name])
	}
	for _, name := range c.Action.PassEnv() {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Complete adds what is to be done to a task that says where.
func (c Call) Complete(task remote.Task) remote.Task {
	task.Action, task.Dir, task.Version, task.Env = &c.Action, c.Dir, c.Version, c.Env(task.Cluster.Name)
	return task
}

// Probe runs a check's action on a node. Each time is work of its own, with no mark.
func (c Call) Probe(ctx context.Context, cluster *kube.Cluster, node string, secrets redact.Secrets) error {
	work, err := Open(ctx, c.Action.Kind(), c.Complete(remote.Task{Cluster: cluster, Key: rand.Text(), Node: node, Secrets: secrets, Unmarked: true}))
	if err != nil {
		return err
	}
	quiet, _ := await.Track(ctx, contract.Heartbeat{}) // the wait for the checks tells its own progress
	switch state, err := remote.Probe(quiet, work, time.Duration(c.Action.Timeout)); {
	case err != nil:
		return err
	case state.Phase != remote.Ended:
		return fmt.Errorf("its outcome on node %s is unknown", node)
	case state.Error != "":
		return errors.New(state.Error)
	}
	return nil
}
