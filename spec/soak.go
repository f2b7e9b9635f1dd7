package spec

// Soak is a wait during which the checks, the workloads and the nodes must stay well.
type Soak struct {
	// For counts only the time during which a worker watches.
	For Duration `json:"for,omitzero"`
}

// Mistakes implements SelfChecking.
func (s Soak) Mistakes() []Mistake {
	if s.For == 0 {
		return []Mistake{{"for", "missing; say how long all must stay well, such as 30m"}}
	}
	return nil
}

// Changes implements StepKind.
func (Soak) Changes() Changes { return ChangesNothing }

// Describe is the step's line in a plan.
func (s Soak) Describe() string {
	return "see that checks, workloads and nodes stay well for " + s.For.String()
}

// Soaking returns the soak that is under way, unless a question is open. The verb skip ends it, and needs no ID.
func (s Status) Soaking() (_ StepStatus, found bool) {
	for _, step := range s.Steps {
		if step.Kind == "soak" && step.State == StepRunning && s.Question == nil {
			return step, true
		}
	}
	return StepStatus{}, false
}
