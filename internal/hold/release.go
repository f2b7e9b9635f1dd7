package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/mark"
	"github.com/refit-project/refit/spec"
)

// Released is how a release went.
type Released struct {
	// Running is work that must be stopped first. If there is any, nothing was written.
	Running []mark.Work `json:"running,omitempty"`
	// Note says what became of a held node.
	Note string `json:"note,omitempty"`
	// Cordoned is true if the node stays cordoned.
	Cordoned bool `json:"cordoned,omitempty"`
}

// Release restores the node's cordon and removes the mark, in one write. It
// leaves alone a node that owner didn't mark in step seq. Stopped has the keys
// of the work that the caller has already waited for.
func Release(ctx context.Context, c *cluster.Cluster, name string, owner mark.Owner, seq int, stopped []string) (r Released, err error) {
	err = update(ctx, c, name, func(node *corev1.Node, m *mark.Node) (*edit, error) {
		if r = (Released{}); m == nil || m.Owner != owner || m.Seq != seq {
			return nil, nil
		}
		if r.Running = mark.Unfinished(m.Work, stopped...); len(r.Running) > 0 {
			return nil, nil
		}
		keep, asked := node.Annotations[spec.KeepCordoned]
		restore := &edit{dropKeep: m.Held}
		switch {
		case !m.Held:
		case asked && keep != "false" && node.Spec.Unschedulable:
			r = Released{Cordoned: true, Note: fmt.Sprintf("node %s stays cordoned, as its annotation %s asked", name, spec.KeepCordoned)}
		case m.WasCordoned && node.Spec.Unschedulable:
			r = Released{Cordoned: true, Note: fmt.Sprintf("node %s stays cordoned, as it was before the run", name)}
		default:
			r.Note = fmt.Sprintf("node %s is schedulable again", name)
			restore.unschedulable = new(false)
		}
		return restore, nil
	})
	return r, err
}
