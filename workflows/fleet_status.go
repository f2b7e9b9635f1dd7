package workflows

import (
	"cmp"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

func firstStatus(ctx workflow.Context) spec.FleetStatus {
	info := workflow.GetInfo(ctx)
	return spec.FleetStatus{
		Fleet: strings.TrimPrefix(info.WorkflowExecution.ID, spec.FleetWorkflowID("")), WorkflowID: info.WorkflowExecution.ID, RunID: info.WorkflowExecution.RunID,
		Phase: spec.PhasePreflight, StartedAt: info.WorkflowStartTime.UTC(), Waves: []spec.WaveStatus{},
	}
}

// status adds what follows from the state of the turns.
func (f *fleetRun) status(ctx workflow.Context) spec.FleetStatus {
	s := f.Status
	if s.Phase.Final() {
		return s
	}
	if ctx.Err() != nil {
		s.Phase = spec.PhaseCleaningUp
		return s
	}
	if f.question != nil {
		s.Questions = append(s.Questions, spec.FleetQuestion{Question: *f.question})
	}
	for _, m := range f.turns {
		if m.question != nil {
			s.Questions = append(s.Questions, spec.FleetQuestion{Cluster: m.Name, Question: *m.question})
		}
	}
	allRest := len(f.turns) > 0 && !slices.ContainsFunc(f.turns, func(m *member) bool { return !m.resting })
	switch {
	case f.question != nil:
		s.Phase, s.Waiting = spec.PhaseWaiting, f.resting
	case f.resting != "" || allRest:
		s.Phase, s.Waiting = spec.PhaseWaiting, cmp.Or(f.whyHeld(), f.whyNoneStarts())
		if s.Waiting == "" && len(s.Questions) == 0 {
			s.Waiting = "every cluster at work waits, holding no node"
		}
	default:
		s.Waiting = f.whyNoneStarts()
	}
	return s
}

func (f *fleetRun) whyNoneStarts() string {
	switch inDoubt := f.inDoubt(); {
	case f.stopping:
		return "a cluster has not succeeded, so no other starts. Those at work may finish"
	case len(inDoubt) > 0:
		return "a step has failed in " + text.List(inDoubt, 5) + ", so no other cluster starts until that upgrade has succeeded"
	}
	return ""
}

func (f *fleetRun) close(ctx workflow.Context, end ending) (spec.FleetStatus, error) {
	end = fleetEnding(f.Status, end)
	s, now := &f.Status, workflow.Now(ctx).UTC()
	for i := range s.Waves {
		if wave := &s.Waves[i]; wave.State == spec.StepRunning {
			wave.State, wave.EndedAt = spec.StepFailed, now
			if end.severity == cancelled {
				wave.State = spec.StepCancelled
			}
		}
	}
	s.Phase, s.Message, s.EndedAt, s.Paused = end.phase(), end.message, now, false
	workflow.SetCurrentDetails(ctx, fleetDetails(*s))
	f.notify(ctx, spec.EventEnd, "end")
	return closeWith(end, *s)
}

// fleetEnding adds to how the fleet itself has ended how its clusters have. The worst stands.
func fleetEnding(s spec.FleetStatus, own ending) ending {
	severities := map[spec.ClusterState]severity{
		spec.ClusterRefused: refused, spec.ClusterFailed: failed, spec.ClusterUnwell: failed, spec.ClusterCancelled: failed, spec.ClusterNeedsPerson: needsPerson,
	}
	if own.severity == cancelled {
		delete(severities, spec.ClusterCancelled)
	}
	var causes []string
	end := own
	for _, wave := range s.Waves {
		for _, cluster := range wave.Clusters {
			if severities[cluster.State] != succeeded {
				end.severity = max(end.severity, severities[cluster.State])
				causes = append(causes, wording.ClusterCause(wave.Name, cluster))
			}
		}
	}
	changed := s.Any(func(c spec.ClusterStatus) bool { return c.Changed })
	if end.severity == refused && (changed || own.severity == cancelled) {
		end.severity = failed
	}
	return end.and(ending{message: text.Lines(causes, 5)})
}

// notify goes through the worker of a cluster, since not every worker need have somewhere to send it.
func (f *fleetRun) notify(ctx workflow.Context, event spec.Event, name string) {
	if s, notifier := f.status(ctx), f.notifier(); notifier != "" {
		n := spec.Notification{
			Event: event, Cluster: f.name(), WorkflowID: s.WorkflowID, RunID: workflow.GetInfo(ctx).WorkflowExecution.RunID, Phase: s.Phase, Message: s.Message, Question: f.question,
		}
		n.Skipped = text.Cap(s.AsRun().Skipped, maxListed)
		send(workflow.WithWorkflowTaskQueue(ctx, spec.TaskQueue(notifier)), name, n)
	}
}

// notifier falls back on a cluster whose check failed before it could tell. A fleet that a webhook started has no other way to be noticed.
func (f *fleetRun) notifier() string {
	i := slices.IndexFunc(f.members, func(m *member) bool { return m.State != spec.ClusterPending && m.check.Digest == "" })
	if f.Notifier == "" && i >= 0 {
		return f.members[i].Name
	}
	return f.Notifier
}
