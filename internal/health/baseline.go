package health

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/cluster"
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
