package workflows

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/settle"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// upgrade runs a whole upgrade. It takes the input raw, since Temporal's own
// decoding would drop a misspelt field without a word.
func upgrade(ctx workflow.Context, input json.RawMessage) (spec.Status, error) {
	r, err := newRun(ctx)
	if err != nil {
		return spec.Status{}, err
	}
	if r.in, err = call[wire.Resolved](ctx, wire.Resolve, "", input); err != nil {
		return r.close(ctx, judge(ctx, err))
	}
	r.resolved()

	end := judge(ctx, do(ctx, wire.Lock, "", r.in.Run))
	if end.severity == refused {
		return r.close(ctx, end)
	}
	if end.ok() {
		end = judge(ctx, r.forward(ctx))
	}

	if !end.ok() && end.severity != refused {
		r.status.Phase, r.status.Message = spec.PhaseCleaningUp, end.message
	}
	report := settle.Run(cleanup(ctx), r.in.Run)
	if len(report.Held) > 0 {
		report.Problems = append(append(report.Problems, report.Held...),
			"The cluster stays locked. Workers keep trying; with none running, mend the cause and run: refit repair "+r.in.Cluster)
	}
	return r.close(ctx, end.settled(report, &r.status.Notes))
}

func (r *run) forward(ctx workflow.Context) error {
	if err := r.preflight(ctx); err != nil {
		return err
	}
	r.status.Phase = spec.PhaseRunning
	for i := range r.in.Upgrade.Steps {
		if err := r.step(ctx, i); err != nil {
			return err
		}
	}
	notes, err := call[[]string](ctx, wire.Audit, "", r.in)
	addNotes(&r.status.Notes, notes)
	return err
}

func (r *run) preflight(ctx workflow.Context) error {
	plan, err := call[spec.Plan](ctx, wire.Preflight, "", r.in)
	if err != nil {
		return err
	}
	r.status.From, r.status.Findings = plan.From, plan.Findings
	var lines []string
	for _, f := range plan.Blockers() {
		lines = append(lines, fmt.Sprintf("%s: %s %s", f.Object, f.Message, f.Remedy))
	}
	if len(lines) > 0 {
		return ending{refused, strings.Join(text.Cap(lines, 10), "\n")}
	}
	return nil
}

func (r *run) step(ctx workflow.Context, i int) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	in := wire.Step{Run: r.in.Run, Spec: r.in.Upgrade.Steps[i], Dir: r.in.Dir}
	in.Seq, in.Version = i+1, r.in.Upgrade.Target(in.Spec)
	name := wire.WorkflowHelmStep
	switch {
	case in.Spec.Terraform != nil:
		name = wire.WorkflowTerraformStep
	case in.Spec.Nodes != nil:
		name = wire.WorkflowNodesStep
	}
	id := fmt.Sprintf("%s/%s/%s", spec.WorkflowID(in.Cluster), in.Owner.Key(), in.Spec.Name)
	r.stepStarted(ctx, i, id)
	result, end := child(ctx, name, id, in.Spec.Name, in)
	if end.severity == refused && r.changed { // "refused" promises that nothing was changed
		end.severity = failed
	}
	r.changed = r.changed || result.Changed
	r.stepEnded(ctx, i, result, end)
	return end.asError()
}
