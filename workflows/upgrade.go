package workflows

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// run is the state of an Upgrade workflow.
type run struct {
	told   told
	in     contract.Resolved
	status spec.Status
	// changed is true once a step may have changed something.
	changed  bool
	baseline contract.Baseline
	// baselineAt is when that was taken.
	baselineAt time.Time
	// hopRecord is the last that the run has written.
	hopRecord contract.HopRecord
	charts    []spec.ReleaseChart
	// outputRevision is the last that a Terraform step has read.
	outputRevision string
	// deployed has, for each step that has ended, how it left its releases.
	deployed [][]contract.Deployed
	// seq counts the starts of steps. open is the step whose workflow has that number, until it closes.
	seq  int
	open *spec.StepStatus

	questions int
	answer    spec.Decision
	// soakSkip is the last skip that has ended a soak.
	soakSkip       spec.Decision
	ignoresWindows bool
	// unattended is true while a local run has lost its refit run command.
	unattended bool
	// nodesSkipped is true once an answer has skipped nodes, and moverSkipped once
	// one has skipped anything that might have moved the control plane.
	nodesSkipped, moverSkipped bool
}

// upgrade is the Upgrade workflow. It takes the input raw, since Temporal's own
// decoding would drop a misspelt field without a word.
func upgrade(ctx workflow.Context, input json.RawMessage) (spec.Status, error) {
	r, err := newRun(ctx)
	if err != nil {
		return spec.Status{}, err
	}
	if err := r.resolve(ctx, input); err != nil {
		return r.close(ctx, judge(ctx, err))
	}

	end := judge(ctx, do(ctx, contract.Lock, "", r.in.Run))
	if end.severity == refused { // the lock is someone else's, so there is nothing to clean up
		return r.close(ctx, end)
	}
	if end.ok() {
		end = r.whileLocked(ctx)
	}
	return r.close(ctx, r.cleanUp(ctx, end))
}

// whileLocked looks at the cluster, runs the steps, and looks again.
func (r *run) whileLocked(ctx workflow.Context) ending {
	if err := r.preflight(ctx); err != nil {
		return judge(ctx, err)
	}
	if err := inOrder(ctx, r.startChecks, r.takeBaseline); err != nil {
		return judge(ctx, err).beforeAnyChange()
	}

	r.status.Phase = spec.PhaseRunning
	for i := range r.in.Upgrade.Steps {
		if end := r.stepInTurn(ctx, i); !end.ok() {
			return end
		}
	}

	err := inOrder(ctx, r.lookAgain, r.leaveBaseline, r.commit)
	return r.unlessChanged(judge(ctx, err))
}

// lookAgain passes only while a command is there, so that the success which that reports is never an old one.
func (r *run) lookAgain(ctx workflow.Context) error {
	for {
		if err := inOrder(ctx, r.awaitAttendance, r.audit, r.endChecks); err != nil || !r.unattended {
			return err
		}
	}
}

// resolve decodes the file, and pins its source.
func (r *run) resolve(ctx workflow.Context, input json.RawMessage) (err error) {
	r.in, err = call(ctx, contract.Resolve, "", input)
	if err != nil {
		r.in.Notify = true // not known, and a run that a webhook started has no other way to be noticed
		return err
	}
	r.status.To, r.status.Source = r.in.Upgrade.Version, r.in.Source
	if r.in.RecordsVersions {
		r.status.Versions = &spec.Versions{}
	}
	for _, step := range r.in.Upgrade.Steps {
		r.status.Steps = append(r.status.Steps, spec.StepStatus{Name: step.Name, Kind: step.Kind(), State: spec.StepPending})
	}
	r.showHops()
	r.reportToFleet(ctx)
	return nil
}

func (r *run) preflight(ctx workflow.Context) error {
	plan, err := call(ctx, contract.Preflight, "", r.in)
	if err != nil {
		return err
	}
	r.status.From, r.status.Findings, r.charts = plan.From, plan.Findings, plan.Charts
	r.record(spec.Versions{ControlPlane: spec.VersionChange{From: plan.From}})
	if lines := wording.Findings(plan.Blockers()); len(lines) > 0 {
		return ending{refused, strings.Join(text.Cap(lines, 10), "\n")}
	}
	return nil
}

// takeBaseline notes which workloads are broken already, so that no roll or soak waits for them.
func (r *run) takeBaseline(ctx workflow.Context) (err error) {
	if r.in.Fleet != "" || slices.ContainsFunc(r.in.Upgrade.Steps, func(step spec.Step) bool { return step.Nodes != nil || step.Soak != nil }) {
		r.baselineAt = workflow.Now(ctx)
		r.baseline, err = call(ctx, contract.TakeBaseline, "", contract.WorkloadsInput{Run: r.in.Run, Validate: spec.Validate{Timeout: r.in.Upgrade.Validate.Timeout}})
	}
	return err
}

// commit gives up the undos of the steps.
func (r *run) commit(ctx workflow.Context) error {
	if !slices.ContainsFunc(r.in.Upgrade.Steps, spec.Step.HasUndo) {
		return nil
	}
	// A cancel in the middle would leave it unknown whether the undos are still due.
	err := do(uncancellable(ctx), contract.CommitRun, "", r.in.Run)
	if err == nil {
		r.commitHop(ctx)
	}
	return err
}

// cleanUp settles all that the run still holds, and unlocks the cluster.
func (r *run) cleanUp(ctx workflow.Context, end ending) ending {
	if !end.ok() && end.severity != refused {
		r.status.Phase, r.status.Message = spec.PhaseCleaningUp, end.message
		if end.severity != cancelled {
			cleanedUp := r.notifyIfSlow(ctx)
			defer cleanedUp()
		}
	}
	report := settle.Run(cleanup(ctx), r.in.Run)
	r.record(controlPlaneAfter(report))
	if len(report.Held) > 0 {
		report.Problems = append(append(report.Problems, report.Held...),
			"The cluster stays locked. Workers keep trying; with none running, mend the cause and run: refit repair "+r.in.Cluster)
	}
	return end.settled(report, &r.status.Undone, &r.status.Notes)
}

// unlessChanged makes a failure of a refusal that comes after a change: "refused" promises that there was none.
func (r *run) unlessChanged(end ending) ending {
	if end.severity == refused && r.changed {
		end.severity = failed
	}
	return end
}
