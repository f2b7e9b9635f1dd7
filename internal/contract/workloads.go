package contract

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// NodeBefore is a node as it was before its upgrade.
type NodeBefore struct {
	BootID string `json:"bootId,omitempty"`
	// Residents are the DaemonSets that had a ready pod on it, and its static pods that were ready.
	Residents []ObjectRef `json:"residents,omitempty"`
}

// KindStaticPod is the kind of a resident that no DaemonSet owns.
const KindStaticPod = "static pod"

// RunsAPIServer reports whether the node's kubelet ran an API server as a static pod.
func (b NodeBefore) RunsAPIServer() bool {
	return slices.ContainsFunc(b.Residents, func(r ObjectRef) bool { return r.Kind == KindStaticPod && strings.HasPrefix(r.Name, "kube-apiserver") })
}

// Moved is what a node's replacement must run. A static pod's name ends in that of its node.
func (b NodeBefore) Moved(from, to string) NodeBefore {
	b.Residents = slices.Clone(b.Residents)
	for i, r := range b.Residents {
		if name, ok := strings.CutSuffix(r.Name, "-"+from); ok && r.Kind == KindStaticPod {
			b.Residents[i].Name = name + "-" + to
		}
	}
	return b
}

// Baseline is how the workloads were when a run started. It names only those that were short, to stay small.
type Baseline struct {
	// Newest is when the last of them was created. One from later may never have worked.
	Newest time.Time `json:"newest,omitzero"`
	// Short has the available pods of each, by the end of its UID.
	Short map[string]int `json:"short,omitempty"`
	// Lacking has the pods that each such DaemonSet lacked. It loses healthy ones when the cluster shrinks.
	Lacking map[string]int `json:"lacking,omitempty"`
	// Ready has the ready pods of each bare ReplicaSet and each operator's own kind, if it had several pods.
	Ready   map[string]int  `json:"ready,omitempty"`
	Storage StorageBaseline `json:"storage,omitzero"`
	// Crashing has a hash of each owner whose pods kept crashing.
	Crashing []string `json:"crashing,omitempty"`
}

// StorageBaseline is the replicated storage that a cluster had when a run started.
type StorageBaseline struct {
	Systems []string `json:"systems,omitempty"`
	// Troubles has what was wrong already, each after the end of its store's UID.
	Troubles []string `json:"troubles,omitempty"`
	// Extents has how far each of those went, where its system counts that.
	Extents map[string]int `json:"extents,omitempty"`
	// Down has the daemons that were down in each troubled store, by the end of its UID.
	Down map[string][]string `json:"down,omitempty"`
	// Waived has the stores, likewise, whose troubles the user excuses even where they seem to be healing.
	Waived []string `json:"waived,omitempty"`
}

// ObjectRef names what controls some pods.
type ObjectRef struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
}

func (r ObjectRef) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// Workload is the controller of an evicted pod.
type Workload struct {
	ObjectRef
	// Ready is how many available pods it had before the drain.
	Ready int `json:"ready"`
	// Pods has the ready ones on the node, if their replacements may have the same names, as a StatefulSet's do.
	Pods []string `json:"pods,omitempty"`
	// Owed is true if it is from an earlier turn of the node. That may have broken it before the baseline was taken.
	Owed bool `json:"owed,omitempty"`
}
