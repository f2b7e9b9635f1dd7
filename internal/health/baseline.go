package health

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/mark"
)

// Baseline is how the workloads were when a run started. It names only those that were short, to stay small.
type Baseline struct {
	// Newest is when the last of them was created. One from later may never have worked.
	Newest time.Time `json:"newest,omitzero"`
	// Short has the available pods of each, by the end of its UID.
	Short map[string]int `json:"short,omitempty"`
	// Lacking has the pods that each such DaemonSet lacked. It loses healthy ones when the cluster shrinks.
	Lacking map[string]int `json:"lacking,omitempty"`
}

// NewBaseline takes all the workloads of a cluster.
func NewBaseline(workloads []cluster.Workload) Baseline {
	b := Baseline{Short: map[string]int{}, Lacking: map[string]int{}}
	for _, w := range workloads {
		if w.CreationTimestamp.After(b.Newest) {
			b.Newest = w.CreationTimestamp.UTC()
		}
		if w.Available < w.Wanted {
			b.Short[key(w.UID)] = w.Available
			if w.Kind == "DaemonSet" {
				b.Lacking[key(w.UID)] = w.Wanted - w.Available
			}
		}
	}
	return b
}

func key(uid types.UID) string { return string(uid[max(0, len(uid)-12):]) }

func (b Baseline) want(uid types.UID, replicas int) int {
	if available, short := b.Short[key(uid)]; short {
		return min(available, replicas-b.Lacking[key(uid)])
	}
	return replicas
}

// Worse watches the workloads that seem worse than their baseline at its first look, until
// each has been seen well once. In a busy cluster there is no moment at which all are.
type Worse struct {
	Baseline Baseline
	suspects []Ref
	looked   bool
	doubt    doubt
}

// Look says which of them are still worse, and why.
func (w *Worse) Look(ctx context.Context, c *cluster.Cluster) (lines []string, err error) {
	if !w.looked {
		short, err := c.CachedWorkloadsWhere(ctx, false, func(one *cluster.Workload) bool {
			return one.Available < w.Baseline.want(one.UID, one.Wanted) && !one.CreationTimestamp.After(w.Baseline.Newest)
		})
		if err != nil {
			return nil, err
		}
		for _, one := range short {
			w.suspects = append(w.suspects, Ref{one.APIVersion, one.Kind, one.Namespace, one.Name, one.UID})
		}
		w.looked = true
	}
	if len(w.suspects) == 0 {
		return nil, nil
	}
	nodes, err := c.CachedNodesWhere(ctx, false, func(node *corev1.Node) bool { return mark.On(node.Labels) || NotReady(node) != "" })
	if err != nil {
		return nil, err
	}
	var still, unsure []Ref
	judge := func(ref Ref, controller Controller, s standing) {
		count := len(s.others)
		s.others = slices.DeleteFunc(s.others, func(pod *corev1.Pod) bool { return excused(pod, ref, nodes) })
		if want := w.Baseline.want(ref.UID, controller.Replicas); s.available+count-len(s.others) < want {
			still, lines = append(still, ref), append(lines, s.describe(ref, want))
		}
	}
	trusted := !w.doubt.due()
	for _, ref := range w.suspects {
		// More pods than the status counts may mean that the cache has yet to hear of one that broke.
		if controller, s, cached := glance(c, ref); cached && trusted && s.available <= controller.reported {
			judge(ref, controller, s)
		} else {
			unsure = append(unsure, ref)
		}
	}
	// While another holds the wait up, the unsure ones have time to settle in the cache.
	reading := c.Reading()
	for postpone := len(lines) > 0; !postpone && len(unsure) > 0; unsure = unsure[1:] {
		controller, s, err := inspect(ctx, reading, unsure[0])
		if err != nil {
			return nil, err
		}
		judge(unsure[0], controller, s)
	}
	w.suspects = append(still, unsure...)
	return lines, nil
}

// excused is true for a pod that another node's turn answers for, and for a DaemonSet's
// on a node that is down, which counts against the roll's budget instead.
func excused(pod *corev1.Pod, of Ref, nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		here := pod.Spec.NodeName == node.Name
		return (mark.On(node.Labels) && (here || pod.Spec.NodeName == "")) || (here && of.Kind == "DaemonSet" && NotReady(&node) != "")
	})
}
