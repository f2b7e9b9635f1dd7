package hold

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// Release asks for a node that Owner marked in step Seq. Any other is left alone.
type Release struct {
	Node  string
	Owner contract.Owner
	Seq   int
	// Stopped has the keys of the work that the caller has already waited for.
	Stopped []string
	// Failed is true if any of that work did not end well.
	Failed bool
	// Unstarted has the keys of that work which never started.
	Unstarted []string
	// Prior, unless nil, is put back on a node that has lost its mark, as by registering anew.
	Prior *contract.PriorSettings
	// Undos are those of the node's hooks that have yet to be tried.
	Undos []contract.Undo
	// Record keeps a problem, before the mark that shows it goes.
	Record func(problem string) error
}

// Do restores the node's cordon, labels and annotations and removes the mark, in one write.
func (rel Release) Do(ctx context.Context, c *kube.Cluster) (r contract.Released, err error) {
	err = update(ctx, c, rel.Node, func(node *corev1.Node, m *contract.NodeMark) (e *edit, err error) {
		r, e = rel.decide(node, m)
		if node != nil {
			r.Kubelet = node.Status.NodeInfo.KubeletVersion
		}
		if r.Quarantined {
			err = rel.Record(r.Note)
		}
		return e, err
	})
	return r, err
}

func (rel Release) decide(node *corev1.Node, m *contract.NodeMark) (contract.Released, *edit) {
	if m == nil { // the mark may have gone with its node
		if len(rel.Undos) > 0 || rel.Prior == nil {
			return contract.Released{Undos: rel.Undos}, nil
		}
		return unmarked(node, *rel.Prior)
	}
	if m.Owner != rel.Owner || m.Seq != rel.Seq {
		return contract.Released{}, nil
	}
	if running := contract.UnfinishedWork(m.Work, rel.Stopped...); len(running) > 0 {
		if !slices.ContainsFunc(running, func(w contract.Work) bool { return w.Remote != nil }) {
			return contract.Released{Running: running}, nil
		}
		m.Releasing = true // so that what is not armed by now never will be
		return contract.Released{Running: running}, &edit{mark: m}
	}
	if len(rel.Undos) > 0 {
		m.Releasing = true
		return contract.Released{Undos: rel.Undos}, &edit{mark: m}
	}
	if slices.ContainsFunc(rel.Unstarted, func(key string) bool { return contract.IsNodeCommand(key, node.UID) }) {
		m.Quarantine = false // it is marked before the command starts
	}
	var released contract.Released
	var restore *edit
	switch {
	case m.Held || (m.IsLifted() && machineGone(node, m)):
		released, restore = undoHold(node, m)
	case m.IsLifted():
		released = contract.Released{Lifted: true, Note: fmt.Sprintf("the warden released node %s at %s, since the run showed no life", node.Name, m.Lifted.Format(time.RFC3339))}
		restore = &edit{annotations: map[string]*string{}}
	default:
		return contract.Released{}, &edit{}
	}
	if u := roll.UnfinishedOf(node); u != nil && rel.Failed {
		u.Left = contract.LeftFailed
		restore.annotations[spec.UnfinishedAnnotation] = new(u.Encode())
	}
	return released, restore
}

func machineGone(node *corev1.Node, m *contract.NodeMark) bool {
	return m.Removed && health.NotReady(node) != ""
}

// undoHold returns the edit that puts back what the hold has changed, and removes the mark.
func undoHold(node *corev1.Node, m *contract.NodeMark) (contract.Released, *edit) {
	restore := &edit{labels: restoreFlags(node.Labels, m.Labels), annotations: restoreFlags(node.Annotations, m.Annotations)}
	restore.annotations[spec.KeepCordoned] = nil // spent, so it can't surprise a later run
	restore.labels[spec.RemovedLabel] = nil
	if !node.Spec.Unschedulable {
		restore.unschedulable = new(true)
	}
	stays := func(why string) contract.Released {
		return contract.Released{Cordoned: true, Note: fmt.Sprintf("node %s stays cordoned, %s", node.Name, why)}
	}
	switch keep, asked := node.Annotations[spec.KeepCordoned]; {
	case machineGone(node, m):
		restore.labels[spec.RemovedLabel] = new(flagSet)
		return contract.Released{Cordoned: true, Note: fmt.Sprintf("node %[1]s is still registered and cordoned, though its machine was removed. If nothing else deletes it, run: kubectl delete node %[1]s", node.Name)}, restore
	case !node.Spec.Unschedulable && len(m.Work) == 0: // no command or hook has run, so a person has lifted the cordon
	case m.Quarantine:
		r := stays("in quarantine, since its upgrade began and it did not pass. Mend it, then run: kubectl uncordon " + node.Name)
		r.Quarantined = true
		return r, restore
	case asked && keep != "false":
		return stays("as its annotation " + spec.KeepCordoned + " asked"), restore
	case m.WasCordoned:
		return stays("as it was before the run"), restore
	}
	restore.unschedulable = new(false)
	return contract.Released{Note: fmt.Sprintf("node %s is schedulable again", node.Name)}, restore
}
