package starter

import (
	"cmp"
	"context"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// stepResult is as much of a step workflow's result as a status shows.
type stepResult struct {
	Summary                string
	Skipped                bool
	Changes, Undone, Notes []string
	Time, Slowest          []spec.Span
	Versions               spec.Versions
	Roll                   struct {
		Upgraded           []string
		Yielded, Downgrade bool
	}
}

// recall reads from the history what it can of a status, for when no worker answers.
// It knows of no question, and of no decision that came as a signal.
func (r Run) recall(ctx context.Context) (spec.Status, error) {
	s := spec.Status{Phase: spec.PhasePreflight}
	started, err := r.started(ctx)
	if err != nil {
		return s, err
	}
	u, _ := inputOf(started) // an invalid one has no steps
	s.To = u.Version
	s.Steps = pendingSteps(u)
	for event, err := range r.history(ctx) {
		if err != nil {
			return s, err
		}
		r.apply(&s, event)
	}
	return s, nil
}

func (r Run) apply(s *spec.Status, event *historypb.HistoryEvent) {
	at := event.GetEventTime().AsTime()
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		if resolved, err := decode[contract.Resolved](event.GetActivityTaskCompletedEventAttributes().GetResult()); err == nil {
			s.Source = cmp.Or(s.Source, resolved.Source)
			if resolved.Upgrade.Cluster != "" { // it has the hops in place of eachMinor
				s.Steps, s.Hops = pendingSteps(resolved.Upgrade), contract.PublicHops(resolved.Hops)
			}
			if resolved.RecordsVersions {
				s.Versions = &spec.Versions{}
			}
		}
		if plan, err := decode[spec.Plan](event.GetActivityTaskCompletedEventAttributes().GetResult()); err == nil && plan.From != "" {
			s.Phase, s.From, s.Findings = spec.PhaseRunning, plan.From, plan.Findings
			record(s, spec.Versions{ControlPlane: spec.VersionChange{From: plan.From}})
		}
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		noteSoak(s.Steps, event.GetActivityTaskScheduledEventAttributes(), at)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_COMPLETED:
		if d, err := decode[spec.Decision](event.GetWorkflowExecutionUpdateCompletedEventAttributes().GetOutcome().GetSuccess()); err == nil && d.Verb != "" {
			s.Decisions = append(s.Decisions, d)
			noteSkip(s, d)
			if i := stepIndex(s.Steps, d.Step); i >= 0 && d.Verb == spec.VerbApprove && s.Steps[i].WorkflowID == "" {
				s.Steps[i].State, s.Steps[i].StartedAt, s.Steps[i].EndedAt = spec.StepDone, d.AskedAt, d.At
			}
		}
	case enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED:
		id := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution().GetWorkflowId()
		if i := r.stepOf(s.Steps, id); i >= 0 {
			passSteps(s.Steps[:i])
			step := &s.Steps[i]
			*step = spec.StepStatus{Name: step.Name, Kind: step.Kind, State: spec.StepRunning, WorkflowID: id, StartedAt: cmp.Or(step.StartedAt, at)}
		}
	case enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_COMPLETED:
		child := event.GetChildWorkflowExecutionCompletedEventAttributes()
		result, err := decode[stepResult](child.GetResult())
		if i := r.stepOf(s.Steps, child.GetWorkflowExecution().GetWorkflowId()); i >= 0 && err == nil {
			result.addTo(s, i)
			if result.Skipped {
				s.Steps[i].State, s.Steps[i].EndedAt = spec.StepSkipped, at
			} else if !result.Roll.Yielded {
				s.Steps[i].State, s.Steps[i].EndedAt = spec.StepDone, at
			}
		}
	case enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_FAILED:
		child := event.GetChildWorkflowExecutionFailedEventAttributes()
		result, _ := decode[stepResult](child.GetFailure().GetApplicationFailureInfo().GetDetails()) // none unless refit's own code ended it
		if i := r.stepOf(s.Steps, child.GetWorkflowExecution().GetWorkflowId()); i >= 0 {
			result.addTo(s, i)
			s.Steps[i].State, s.Steps[i].EndedAt = spec.StepFailed, at
		}
	}
}

// noteSkip can't name the nodes that an answer has skipped. Its question does.
func noteSkip(s *spec.Status, d spec.Decision) {
	i := stepIndex(s.Steps, d.Step)
	switch {
	case i < 0 || d.Verb != spec.VerbSkip || d.Question == "":
	case s.Steps[i].Kind == (spec.Step{Nodes: &spec.Nodes{}}).Kind():
		s.Skipped = append(s.Skipped, "what question "+d.Question+" names in step "+d.Step)
	default:
		s.Skipped, s.Steps[i].State = append(s.Skipped, "step "+d.Step), spec.StepSkipped
	}
}

func pendingSteps(u spec.Upgrade) (steps []spec.StepStatus) {
	for _, step := range u.Steps {
		steps = append(steps, spec.StepStatus{Name: step.Name, Kind: step.Kind(), State: spec.StepPending})
	}
	return steps
}

// noteSoak sees a soak start by its first activity, since it has no workflow.
func noteSoak(steps []spec.StepStatus, activity *historypb.ActivityTaskScheduledEventAttributes, at time.Time) {
	if activity.GetActivityType().GetName() != contract.CheckRun.Name {
		return
	}
	in, _ := decode[contract.StepInput](activity.GetInput()) // one that can't be read names no step
	startsStep := in.Dir != ""                               // the look before a step's checks at the run's start has no folder
	if i := stepIndex(steps, in.Spec.Name); i >= 0 && in.Spec.Soak != nil && startsStep {
		passSteps(steps[:i])
		steps[i].State, steps[i].StartedAt = spec.StepRunning, cmp.Or(steps[i].StartedAt, at)
	}
}

// passSteps is for the steps before one that has started: one with no workflow was an approval or a soak.
func passSteps(steps []spec.StepStatus) {
	for i := range steps {
		if steps[i].State == spec.StepPending || (steps[i].State == spec.StepRunning && steps[i].WorkflowID == "") {
			steps[i].State = spec.StepDone
		}
	}
}

// stepOf finds the step of a workflow ID, which ends in its name and perhaps a count.
func (r Run) stepOf(steps []spec.StepStatus, workflowID string) int {
	rest, ours := strings.CutPrefix(workflowID, spec.WorkflowID(r.Cluster)+"/")
	if !ours {
		return -1
	}
	_, name, _ := strings.Cut(rest, "/")
	if i := stepIndex(steps, name); i >= 0 {
		return i
	}
	return stepIndex(steps, strings.TrimSuffix(name, path.Ext(name)))
}

func stepIndex(steps []spec.StepStatus, name string) int {
	return slices.IndexFunc(steps, func(step spec.StepStatus) bool { return step.Name == name })
}

func (result stepResult) addTo(s *spec.Status, i int) {
	step := &s.Steps[i]
	step.Summary, step.Time, step.Slowest = cmp.Or(result.Summary, step.Summary), result.Time, result.Slowest
	step.Changes = wording.Changes(result.Roll.Upgraded, result.Roll.Downgrade, result.Changes)
	s.Undone, s.Notes = union(s.Undone, result.Undone), union(s.Notes, result.Notes)
	record(s, result.Versions)
}

func record(s *spec.Status, later spec.Versions) {
	if s.Versions != nil {
		s.Versions = new(s.Versions.Then(later))
	}
}

// addOrphan adds what a terminated run never heard: the result of the step that was
// at work, which is cancelled in turn and cleans up by itself.
func (r Run) addOrphan(ctx context.Context, s *spec.Status, i int) {
	id := s.Steps[i].WorkflowID
	if id == "" { // an approval, a soak, or a step that had yet to start
		return
	}
	if d, err := r.client.DescribeWorkflow(ctx, id, ""); err == nil && d.WorkflowCloseTime != nil {
		if last, _, err := result[stepResult](ctx, r.client, id, ""); err == nil && !reflect.ValueOf(last).IsZero() {
			last.addTo(s, i)
			return
		}
	}
	s.Steps[i].Changes = append(s.Steps[i].Changes, wording.NoAccount)
}
