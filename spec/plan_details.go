package spec

// PlannedTerraform is a step's plan, with the guard's verdict. It holds no attribute value.
type PlannedTerraform struct {
	Verdict Verdict `json:"verdict"`
	// Changes are sorted by address.
	Changes []ResourceChange `json:"changes"`
}

// Verdict is what the guard says of a plan, or of one change in it.
type Verdict string

// The values of Verdict.
const (
	VerdictPasses Verdict = "passes"
	// VerdictAsks is for what a person must approve during the run.
	VerdictAsks    Verdict = "asks"
	VerdictRefused Verdict = "refused"
)

// ResourceChange is one thing that a Terraform plan would do.
type ResourceChange struct {
	Address string `json:"address"`
	// Actions are Terraform's own, or one of import, move and invoke. A replacement is a delete and a create.
	Actions []string `json:"actions"`
	// Updated are the paths of the attributes that change in place. A list that was cut short ends with "…".
	Updated []string `json:"updated,omitempty"`
	// ForcedBy are the paths of the attributes that force a replacement.
	ForcedBy []string `json:"forcedBy,omitempty"`
	// Deposed is the key of an old object that a failed replacement left behind.
	Deposed string `json:"deposed,omitempty"`
	// Destructive is true for a change that needs consent.
	Destructive bool    `json:"destructive,omitempty"`
	Verdict     Verdict `json:"verdict"`
}

// NodeBatch is nodes that may be down together. A roll doesn't wait for a whole batch of
// workers: the next node of the same group starts as soon as one is done.
type NodeBatch struct {
	Kind BatchKind `json:"kind"`
	// Group is the nodes' value of the label in groupBy.
	Group string        `json:"group,omitempty"`
	Nodes []PlannedNode `json:"nodes"`
}

// BatchKind says why nodes are in a batch.
type BatchKind string

// The values of BatchKind.
const (
	BatchControlPlane BatchKind = "controlPlane"
	BatchCanary       BatchKind = "canary"
	BatchWorkers      BatchKind = "workers"
	// BatchManaged is a group that its provider rolls, in an order of its own.
	BatchManaged BatchKind = "managed"
)

// PlannedNode is a node that is due.
type PlannedNode struct {
	Name string `json:"name"`
	// Version is that of its kubelet now.
	Version string `json:"version"`
	// Pods are those on it now that would have to leave, as NAMESPACE/NAME. It is null if they could not be listed.
	Pods []string `json:"pods"`
}

// PlannedRelease is what a Helm step would do to one release.
type PlannedRelease struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// From is the deployed revision's chart, and is left out if there is none. Either is left out if it could not be read.
	From ChartVersion `json:"from,omitzero"`
	To   ChartVersion `json:"to,omitzero"`
	// Revision is the one that the release goes back to, if it does.
	Revision int `json:"revision,omitempty"`
	// Objects is left out if the chart could not be compared with the release.
	Objects *ObjectChanges `json:"objects,omitempty"`
	// Hooks are those that the step would run, in their order.
	Hooks []PlannedHook `json:"hooks,omitempty"`
}

// ChartVersion is what a chart says of itself.
type ChartVersion struct {
	Chart      string `json:"chart"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
	// KubeVersion is the range of Kubernetes versions that the chart allows.
	KubeVersion string `json:"kubeVersion,omitempty"`
}

// ObjectChanges compares what a chart renders to with the deployed revision's manifest.
// It leaves out hooks, and has the CRDs of a crds folder only if refit applies them.
type ObjectChanges struct {
	Added   []ObjectName `json:"added"`
	Changed []ObjectName `json:"changed"`
	Removed []ObjectName `json:"removed"`
	// Details has an entry for each of Added, and then for each of Changed.
	Details []ObjectDetail `json:"details,omitempty"`
}

// ObjectName names an object of a release, and says nothing of its content.
type ObjectName struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is set only if the manifest names another than the release's.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}
