// Package roll decides which nodes are upgraded, and when. It does no I/O.
package roll

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/health"
	"github.com/refit-project/refit/spec"
)

// SelectionOf returns the selection of a nodes step.
func SelectionOf(step *spec.Nodes, target, revision string) contract.Selection {
	return contract.Selection{
		Selector: step.Selector, Only: step.Only, Skip: step.Skip, GroupBy: step.GroupBy,
		Version: target, Revision: revision, Downgrade: step.Downgrade, Managed: step.Upgrade.Managed != nil,
	}
}

// Select returns the nodes that the selector matches, less those to skip and those whose machines were removed.
func Select(s contract.Selection, nodes []corev1.Node) ([]corev1.Node, error) {
	selector, err := labels.Parse(s.Selector)
	if err != nil {
		return nil, fmt.Errorf("selector %q: %w", s.Selector, err)
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return !selects(s, selector, &node) }), nil
}

// isSelected is Select for one node.
func isSelected(s contract.Selection, node *corev1.Node) bool {
	selector, err := labels.Parse(s.Selector) // decoding has checked it
	return err == nil && selects(s, selector, node)
}

func selects(s contract.Selection, selector labels.Selector, node *corev1.Node) bool {
	named := len(s.Only) == 0 || slices.Contains(s.Only, node.Name)
	return named && selector.Matches(labels.Set(node.Labels)) && !slices.Contains(s.Skip, node.Name) && !Removed(node)
}

// IsGone reports whether a node of the queue has left the cluster, given what has its name now, or nil.
func IsGone(queued contract.Node, current *corev1.Node) bool {
	return current == nil || current.UID != queued.UID
}

// IsStillDue is false for a node of the queue that has gone, left the selection or reached the target by now.
func IsStillDue(s contract.Selection, queued contract.Node, current *corev1.Node) bool {
	return !IsGone(queued, current) && isSelected(s, current) && IsDue(s, current)
}

// IsDue reports whether the node still has to be upgraded. A version that can't be read is
// never taken for the target. Nothing makes a node due that is beyond it: that would move it the wrong way.
func IsDue(s contract.Selection, node *corev1.Node) bool {
	if isBehind(s, node) || s.Version+s.Revision == "" {
		return true
	}
	relation, err := progress(s, node)
	u := UnfinishedOf(node)
	unfinished := u != nil && !s.Managed && (s.Downgrade || u.FinishedBy(s.Version))
	return (isUnstamped(s, node) || unfinished || slices.Contains(s.Again, node.Name)) && (err != nil || relation != version.Past)
}

func isUnstamped(s contract.Selection, node *corev1.Node) bool {
	return s.Revision != "" && node.Annotations[spec.RevisionAnnotation] != s.Revision
}

func isBehind(s contract.Selection, node *corev1.Node) bool {
	relation, err := progress(s, node)
	return s.Version != "" && (err != nil || relation == version.Behind)
}

// progress says where the node stands on its way to the target. In a downgrade, a later version is behind.
func progress(s contract.Selection, node *corev1.Node) (version.Relation, error) {
	kubelet := node.Status.NodeInfo.KubeletVersion
	relation, err := version.Compare(kubelet, s.Version)
	switch {
	case !s.Downgrade || err != nil || relation == version.At:
		return relation, err
	case relation == version.Past || version.IsBehind(s.Version, kubelet): // builds with no order are each behind the other
		return version.Behind, nil
	}
	return version.Past, nil
}

// Key stands for a node in a list of thousands. A node that comes back under its name has another.
func Key(uid types.UID) string { return string(uid[max(0, len(uid)-12):]) }

// describe keeps what a roll needs to know of a node.
func describe(s contract.Selection, node *corev1.Node) contract.Node {
	n := contract.Node{
		Name: node.Name, UID: node.UID, ControlPlane: IsControlPlane(node), EtcdOnly: IsEtcdOnly(node),
		Down: health.NotReady(node) != "", Behind: isBehind(s, node), Label: node.Labels[s.GroupBy],
	}
	if !n.ControlPlane {
		n.Group = n.Label
	}
	if u := UnfinishedOf(node); u != nil {
		n.Left = u.Left
		// An upgrade that was cut short may have installed a kubelet that has yet to report.
		halfUpgraded := s.Downgrade && !u.FinishedBy(s.Version)
		if n.Behind || halfUpgraded || isUnstamped(s, node) || s.Target() == "" || slices.Contains(s.Again, n.Name) {
			n.Left = contract.LeftFailed
		}
	}
	return n
}
