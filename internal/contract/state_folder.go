package contract

import "time"

// StateFormat is that of the records in a state folder.
const StateFormat = 1

// StateRecord is a file that a runner keeps in the state folder. A runner may be older than the worker that reads it.
type StateRecord[R WorkClaim | WorkResult] struct {
	Format int `json:"format"`
	Record R   `json:"record"`
}

// WorkClaim is the one record for which starting and forbidding compete.
type WorkClaim struct {
	Key       string `json:"key"`
	Cluster   string `json:"cluster,omitempty"`
	Forbidden bool   `json:"forbidden,omitempty"`
	// PID is for people. The lock on alive is what shows that the runner lives.
	PID int `json:"pid,omitempty"`
	// Overdue is when a command that outlived its runner is no longer waited for.
	Overdue time.Time `json:"overdue,omitzero"`
}

// WorkResult is how work ended. Its text is redacted, but for Result.
type WorkResult struct {
	// Error is empty after a success.
	Error string `json:"error,omitempty"`
	// Result is what ResultIn found in the output of a command that succeeded.
	Result string `json:"result,omitempty"`
	// Exit is the status of a command that failed.
	Exit      int             `json:"exit,omitempty"`
	Terraform TerraformResult `json:"terraform,omitzero"`
}

// TerraformResult is all of a plan or an apply that may leave the runner: plans hold
// secrets in clear. It is filled in as far as the job came.
type TerraformResult struct {
	// Pending is true if the plan has anything to apply, even only outputs.
	Pending  bool             `json:"pending,omitempty"`
	Changes  []PlannedChange  `json:"changes,omitempty"`
	Releases []PlannedRelease `json:"releases,omitempty"`
	Rollers  Rollers          `json:"rollers,omitzero"`
	// Host is where the plan was made, as a lock from there would name it.
	Host string `json:"host,omitempty"`
	// Digest stands for the value of the output, if the module has it.
	Digest string `json:"digest,omitempty"`
	// NoPlan is true if an apply didn't start, because the plan file isn't here.
	NoPlan bool `json:"noPlan,omitempty"`
	TerraformTrouble
}

// PlannedChange is one thing that a plan would do.
type PlannedChange struct {
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	// Actions are Terraform's own, or one of import, move and invoke.
	Actions []string `json:"actions"`
	// Paths are the attributes that force a replacement.
	Paths []string `json:"paths,omitempty"`
	// Updated are the attributes that an update in place changes. A list that
	// had to be cut short ends with "…".
	Updated []string `json:"updated,omitempty"`
	// Reason is Terraform's keyword for why. It is shown, and decides nothing.
	Reason string `json:"reason,omitempty"`
	// Deposed is the key of an old object that a failed replacement left behind.
	Deposed   string `json:"deposed,omitempty"`
	Imported  bool   `json:"imported,omitempty"`
	MovedFrom string `json:"movedFrom,omitempty"`
	// Values stands for the values that the change would set, once guard.Seal has been called.
	Values string `json:"values,omitempty"`
	// Role is set where the type alone doesn't say what the resource is.
	Role ResourceRole `json:"role,omitempty"`
	// Undrained says why an update in place would take nodes down with pods on them.
	Undrained string `json:"undrained,omitempty"`
}

// ResourceRole is what a resource is to Kubernetes.
type ResourceRole string

// The values of ResourceRole.
const (
	RoleCluster  ResourceRole = "cluster"
	RoleNodePool ResourceRole = "nodePool"
)

// PlannedRelease is a Helm release that a plan would install or upgrade. It has no name
// if the plan doesn't know that or the namespace yet, or keeps one of them secret.
type PlannedRelease struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Rollers are the things in a plan that roll nodes by themselves.
type Rollers struct {
	// Written has the addresses that create or change a system-upgrade Plan.
	Written []string `json:"written,omitempty"`
	// Deleted has such Plans as NAMESPACE/NAME. These are values, and stay on the worker.
	Deleted []string `json:"deleted,omitempty"`
	// Updaters has the addresses of each kops_cluster_updater whose rolling update is on.
	Updaters []string `json:"updaters,omitempty"`
	// Templates has those that would change every launch template, and roll no node.
	Templates []string `json:"templates,omitempty"`
}

// LocalPorts says where local mode's server listens.
type LocalPorts struct {
	API int `json:"api"`
	UI  int `json:"ui"`
	// UIKey is the secret in the Web UI's link. A server that lets everyone in has none.
	UIKey string `json:"uiKey"`
}
