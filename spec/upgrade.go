// Package spec holds refit's public types: the upgrade file, the webhook's file, the status of a
// run, and the names by which Temporal knows them. Start at Upgrade. The package specfile reads and checks the files.
package spec

// Upgrade is the upgrade file, and the only input of the Upgrade workflow.
// In one that Decode returned, every field that has a default is set.
type Upgrade struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Cluster    string `json:"cluster"`
	// Version is the Kubernetes version to reach, or empty when it doesn't change.
	Version  string            `json:"version,omitempty"`
	Revision Revision          `json:"revision,omitzero"`
	Params   map[string]string `json:"params,omitempty"`
	Source   Source            `json:"source,omitzero"`
	// Windows are when a step or a node may start. With none, that is always.
	Windows   []Window  `json:"windows,omitempty"`
	OnFailure OnFailure `json:"onFailure,omitempty"`
	Waive     Waivers   `json:"waive,omitempty"`
	// Addons are the paths of files with more rows for the table of add-ons.
	Addons   []string `json:"addons,omitempty"`
	Validate Validate `json:"validate,omitzero"`
	Steps    []Step   `json:"steps"`
}

// Window is a time of the week, read off the clock of its time zone.
type Window struct {
	// Days are those on which it opens, from Mon to Sun. With none, it opens daily.
	Days []string `json:"days,omitempty"`
	// Start and End are written 22:00. An End before Start is on the next day.
	Start    string `json:"start"`
	End      string `json:"end"`
	TimeZone string `json:"timeZone,omitempty"`
}

// OnFailure says what follows a failed step, once it has been settled.
type OnFailure string

// The values of OnFailure.
const (
	OnFailureFail OnFailure = "fail"
	OnFailureAsk  OnFailure = "ask"
)

// Validate bounds the waits for the cluster to show that work is done.
type Validate struct {
	Timeout Duration `json:"timeout,omitzero"`
	// StableFor is a pointer because 0s is a choice, unlike leaving it out.
	StableFor *Duration `json:"stableFor,omitempty"`
	// Checks are not inherited: a step has only its own here, and the upgrade's apply as well.
	Checks []Check `json:"checks,omitempty"`
}

// Waivers name the findings that a run goes past. Each is a finding's ID, which
// may be followed by a space and the one object that it applies to.
type Waivers []string
