package spec

// Plan is what the read-only checks found: what a run would do, and what would stop it.
type Plan struct {
	Cluster string `json:"cluster"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	// Findings has the blockers first.
	Findings []Finding     `json:"findings"`
	Steps    []PlannedStep `json:"steps"`
	// Hops are those of an eachMinor step, whose steps are among Steps.
	Hops []Hop `json:"hops,omitempty"`
	// Source is the folder or commit that was checked.
	Source PinnedSource `json:"source,omitzero"`
	// Charts are those of the Helm steps. A run installs exactly what its own preflight found.
	Charts []ReleaseChart `json:"charts,omitempty"`
	// Warden is filled in by refit plan.
	Warden PlannedWarden `json:"warden,omitzero"`
}

// PlannedWarden says whether a warden is watching the cluster.
type PlannedWarden struct {
	State WardenState `json:"state"`
	// After is how long one that is watching lets a run be silent.
	After Duration `json:"after,omitzero"`
}

// WardenState is what a plan has found out about the warden.
type WardenState string

// The states of a warden.
const (
	WardenWatching WardenState = "watching"
	WardenAbsent   WardenState = "absent"
	// WardenUnknown is for credentials that can't read the warden's Lease.
	WardenUnknown WardenState = "unknown"
)

// PlannedStep is what one step would do.
type PlannedStep struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// After names an earlier step whose changes this one will start from. What is shown starts from today.
	After string `json:"after,omitempty"`
	// Terraform, Batches and Releases are filled in by refit plan, as far as it could tell. A run leaves them out.
	Terraform *PlannedTerraform `json:"terraform,omitempty"`
	Batches   []NodeBatch       `json:"batches,omitempty"`
	Releases  []PlannedRelease  `json:"releases,omitempty"`
}

// Finding is one result of a preflight check.
type Finding struct {
	ID       FindingID `json:"id"`
	Severity Severity  `json:"severity"`
	Object   string    `json:"object"`
	Message  string    `json:"message"`
	Remedy   string    `json:"remedy"`
	// Line is the line of the upgrade file, for a mistake that keeps it from being read.
	Line int `json:"line,omitempty"`
	// NotChecked marks a check that could not run, so that what it looks for is unknown.
	NotChecked bool `json:"notChecked,omitempty"`
	// More counts the findings of this ID and severity that were left out after this one.
	More int `json:"more,omitempty"`
}

// Severity says whether a finding stops a run.
type Severity string

// The severities of a finding.
const (
	SeverityBlocker Severity = "blocker"
	SeverityWarning Severity = "warning"
	// SeverityWaived is for a blocker or warning that the file's waive names.
	SeverityWaived Severity = "waived"
)

// Blockers returns the findings that stop a run.
func (p Plan) Blockers() []Finding {
	var blockers []Finding
	for _, f := range p.Findings {
		if f.Severity == SeverityBlocker {
			blockers = append(blockers, f)
		}
	}
	return blockers
}
