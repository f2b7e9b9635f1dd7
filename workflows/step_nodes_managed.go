package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// followProvider sees someone else's roll through, and holds no node. It yields only between groups: it can't stop a provider.
func (r *nodesStep) followProvider(ctx workflow.Context) error {
	var started []string
	for {
		r.workOn(ctx, "")
		ask := r.nodes
		ask.Limit = len(started) + 1
		groups, err := call(ctx, contract.ListDueGroups, "", ask)
		if err != nil {
			return err
		}
		r.recordLook(groups.Kubelets)
		i := slices.IndexFunc(groups.Due, func(g contract.NodeGroup) bool { return !slices.Contains(started, g.Selection.Selector) })
		if i < 0 || r.Spec.Nodes.Upgrade.Managed.Start == nil {
			return r.followRest(ctx, groups)
		}
		// What an earlier group broke stops the next, after a retry too.
		if err := r.awaitWorkloads(ctx); err != nil {
			return err
		}
		if r.result.Changed {
			if err := r.checks(ctx); err != nil {
				return err
			}
		}
		if len(r.undrained) > 0 {
			return ending{failed, fmt.Sprintf("the provider removed nodes without draining them, so the next group was not started:\n%s\n"+
				"Have it drain its nodes. To go on all the same, run again", text.Indent(text.Lines(r.undrained, 5)))}
		}
		if r.mustYield(ctx) {
			r.yieldNow()
			return nil
		}
		started = append(started, groups.Due[i].Selection.Selector)
		if err := r.rollGroup(ctx, groups.Due[i]); err != nil {
			return err
		}
	}
}

func (r *nodesStep) rollGroup(ctx workflow.Context, g contract.NodeGroup) error {
	in := contract.StartRollInput{StepInput: r.StepInput, Group: g}
	work := in.Work()
	r.workOn(ctx, g.Name)
	r.result.Changed = true
	out, err := attach(ctx, r.Cluster, "", contract.StartRoll, cmp.Or(g.Name, r.Spec.Name), in)
	r.noteUndrained(out.Undrained)
	switch {
	case err != nil:
		return err
	case out.Phase == contract.WorkLost:
		return unknownOutcome(work)
	case out.Error != "":
		addNote(&r.result.Changes, work.What+" ran, and failed")
		return ending{failed, work.What + ": " + out.Error}
	}
	addNote(&r.result.Changes, work.What+" ran; refit can't stop the roll that it started")
	if err := r.awaitRoll(ctx, g.Selection); err != nil {
		return err
	}
	ask := r.nodes
	ask.Selection = g.Selection
	return do(ctx, contract.AwaitNodes, g.Name, ask)
}

func (r *nodesStep) followRest(ctx workflow.Context, groups contract.DueGroups) error {
	if len(groups.Due) > 0 {
		if err := r.awaitRoll(ctx, r.nodes.Selection); err != nil {
			return err
		}
	}
	if err := r.audit(ctx, contract.DueNodes{Selected: groups.Selected}); err != nil {
		r.result.Summary = ""
		return err
	}
	r.result.Summary = "the provider's nodes are at " + r.Version
	if err := r.awaitWorkloads(ctx); err != nil {
		return err
	}
	cordoned, err := call(ctx, contract.ListCordoned, "", r.nodes)
	if len(cordoned) > 0 {
		addNote(&r.result.Notes, fmt.Sprintf("someone else has cordoned %s, which refit leaves as it is", text.List(cordoned, 5)))
	}
	return err
}

func (r *nodesStep) awaitRoll(ctx workflow.Context, nodes contract.Selection) error {
	followed, err := call(ctx, contract.FollowRoll, nodes.Selector, contract.FollowInput{
		Run: r.Run, Selection: nodes, Validate: spec.Validate{Timeout: r.Spec.Nodes.Upgrade.Timeout, StableFor: r.Spec.Validate.StableFor},
		Quiet: r.Spec.Validate.Timeout,
	})
	r.noteUndrained(followed.Undrained)
	if nodes.Selector == r.nodes.Selection.Selector { // a group's nodes are seen at the next look
		r.recordLook(followed.Kubelets)
	}
	return err
}

func (r *nodesStep) noteUndrained(lines []string) {
	r.undrained = append(r.undrained, lines...)
	addNotes(&r.result.Notes, lines)
}
