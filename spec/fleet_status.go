package spec

import (
	"slices"
	"time"
)

// FleetStatus is a fleet as its status query, its workflow's result and --output json show it.
type FleetStatus struct {
	Fleet      string `json:"fleet"`
	WorkflowID string `json:"workflowId,omitempty"`
	// RunID is the first, also once a large fleet has continued as new.
	RunID     string    `json:"runId,omitempty"`
	Phase     Phase     `json:"phase"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Waiting is what the fleet as a whole waits for.
	Waiting string `json:"waiting,omitempty"`
	Paused  bool   `json:"paused,omitempty"`
	// Questions are the open ones: a wave's, or those of clusters.
	Questions []FleetQuestion `json:"questions,omitempty"`
	// Decisions are what people have told the fleet, and their answers to its clusters, oldest first.
	Decisions []FleetDecision `json:"decisions,omitempty"`
	// Findings are the blockers that were found before the first cluster.
	Findings []FleetFinding `json:"findings,omitempty"`
	Waves    []WaveStatus   `json:"waves"`
	// Message is the cause of any end but success. It may have several lines.
	Message string `json:"message,omitempty"`
}

// FleetQuestion has no Cluster if a wave asks. Its Step is then the wave's name.
type FleetQuestion struct {
	Cluster string `json:"cluster,omitempty"`
	Question
}

// FleetDecision has a Cluster if it answered that one's question.
type FleetDecision struct {
	Cluster string `json:"cluster,omitempty"`
	Decision
}

// WaveStatus is where one wave stands.
type WaveStatus struct {
	Name      string    `json:"name"`
	State     StepState `json:"state"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Soaking is true during the wave's soak, and ExpectedEnd is set while its clock runs.
	Soaking     bool      `json:"soaking,omitempty"`
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
	// Soak says in one line how the soak is going, or how it ended.
	Soak     string          `json:"soak,omitempty"`
	Clusters []ClusterStatus `json:"clusters"`
}

// ClusterStatus is where one cluster of a fleet stands. Its own run has the details.
type ClusterStatus struct {
	Name  string       `json:"name"`
	State ClusterState `json:"state"`
	// RunID is that of its Upgrade workflow.
	RunID     string    `json:"runId,omitempty"`
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Message is what it is doing or waiting for, or else the cause of its failure.
	Message string `json:"message,omitempty"`
	// Changed is true if this run of the fleet has changed it, and Skipped if an answer left some of its work out.
	Changed bool `json:"changed,omitempty"`
	Skipped bool `json:"skipped,omitempty"`
	// Earlier is true if an earlier run of the same fleet has upgraded it.
	Earlier bool `json:"earlier,omitempty"`
}

// ClusterState is how far a fleet has come with a cluster.
type ClusterState string

// The states of a cluster.
const (
	ClusterPending ClusterState = "pending"
	// ClusterWaiting waits for a worker, another run, an answer, a resume or a window.
	ClusterWaiting     ClusterState = "waiting"
	ClusterRunning     ClusterState = "running"
	ClusterSucceeded   ClusterState = "succeeded"
	ClusterRefused     ClusterState = "refused"
	ClusterFailed      ClusterState = "failed"
	ClusterCancelled   ClusterState = "cancelled"
	ClusterNeedsPerson ClusterState = "needsPerson"
	// ClusterUnwell was upgraded, and then failed its wave's soak.
	ClusterUnwell ClusterState = "unwell"
)

// AtWork reports whether the cluster's run has started, and is not known to have ended.
func (c ClusterStatus) AtWork() bool {
	return c.RunID != "" && (c.State == ClusterRunning || c.State == ClusterWaiting)
}

// Ended returns the cluster as its run has left it.
func (c ClusterStatus) Ended(run Status) ClusterStatus {
	states := map[Phase]ClusterState{
		PhaseSucceeded: ClusterSucceeded, PhaseRefused: ClusterRefused, PhaseCancelled: ClusterCancelled,
		PhaseFailed: ClusterFailed, PhaseTerminated: ClusterFailed, PhaseNeedsPerson: ClusterNeedsPerson,
	}
	c.State, c.From, c.To, c.EndedAt, c.Message = states[run.Phase], run.From, run.To, run.EndedAt, run.Message
	c.Skipped, c.Changed = len(run.Skipped) > 0, slices.ContainsFunc(run.Steps, func(step StepStatus) bool { return len(step.Changes) > 0 })
	return c
}

// Any reports whether it is true of some cluster.
func (s FleetStatus) Any(is func(ClusterStatus) bool) bool {
	return slices.ContainsFunc(s.Waves, func(wave WaveStatus) bool { return slices.ContainsFunc(wave.Clusters, is) })
}

// HasEnded reports whether the phase is final.
func (s FleetStatus) HasEnded() bool { return s.Phase.Final() }

// WaveAsks is true while a wave waits for its approval.
func (s FleetStatus) WaveAsks() bool { return len(s.Questions) > 0 && s.Questions[0].Cluster == "" }

// Cluster returns the one of that name, or nil.
func (s FleetStatus) Cluster(name string) *ClusterStatus {
	for _, wave := range s.Waves {
		if i := slices.IndexFunc(wave.Clusters, func(c ClusterStatus) bool { return c.Name == name }); i >= 0 {
			return &wave.Clusters[i]
		}
	}
	return nil
}

// AsRun has what a fleet has in common with one cluster's run. It has the same exit code.
func (s FleetStatus) AsRun() Status {
	run := Status{
		Cluster: FleetPrefix + s.Fleet, WorkflowID: s.WorkflowID, RunID: s.RunID, Phase: s.Phase, StartedAt: s.StartedAt, EndedAt: s.EndedAt,
		Waiting: s.Waiting, Paused: s.Paused, Message: s.Message,
	}
	for _, d := range s.Decisions {
		run.Decisions = append(run.Decisions, d.Decision)
	}
	for _, wave := range s.Waves {
		for _, cluster := range wave.Clusters {
			if cluster.Skipped {
				run.Skipped = append(run.Skipped, "work in "+cluster.Name)
			}
		}
	}
	return run
}

// Soaking reports whether a wave's soak is under way. The verb skip ends it, and needs no ID.
func (s FleetStatus) Soaking() bool {
	return slices.ContainsFunc(s.Waves, func(wave WaveStatus) bool { return wave.Soaking })
}

// Pending is the status of a fleet that has yet to start.
func (f Fleet) Pending() FleetStatus {
	s := FleetStatus{Fleet: f.Name, Phase: PhasePreflight, Waves: []WaveStatus{}}
	for _, wave := range f.Waves {
		status := WaveStatus{Name: wave.Name, State: StepPending}
		for _, cluster := range wave.Clusters {
			status.Clusters = append(status.Clusters, ClusterStatus{Name: cluster.Name, State: ClusterPending})
		}
		s.Waves = append(s.Waves, status)
	}
	return s
}

// FleetFinding is a finding, with the clusters that share it.
type FleetFinding struct {
	Finding
	Clusters []string `json:"clusters"`
	// MoreClusters counts those that a run has left out of Clusters.
	MoreClusters int `json:"moreClusters,omitempty"`
}

// FleetReport is the account of a fleet's run.
type FleetReport struct {
	FleetStatus
	// StartedBy, Cancelled and Terminated are as in a Report.
	StartedBy  string `json:"startedBy,omitempty"`
	Cancelled  *Stop  `json:"cancelled,omitempty"`
	Terminated *Stop  `json:"terminated,omitempty"`
	// Reports has one for each cluster that has had a run, as far as Temporal still keeps those.
	Reports []Report `json:"reports"`
}

// FleetPlan is what the read-only checks found in each cluster of a fleet.
type FleetPlan struct {
	Fleet string `json:"fleet"`
	// Findings has the blockers first, and a finding that clusters share once.
	Findings []FleetFinding `json:"findings"`
	Waves    []PlannedWave  `json:"waves"`
}

// PlannedWave is what a wave would do.
type PlannedWave struct {
	Name          string   `json:"name"`
	Approval      bool     `json:"approval,omitempty"`
	MaxConcurrent int      `json:"maxConcurrent"`
	Soak          Duration `json:"soak,omitzero"`
	Clusters      []Plan   `json:"clusters"`
}
