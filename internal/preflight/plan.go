package preflight

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

const (
	planAgain = "Mend that, and plan again. Nothing else was checked."
	// planPatience is how long a plan waits for a chart repository that is down.
	planPatience = 5 * time.Second
)

// Plan is Check for refit plan: it runs on this machine, with a temporary folder for source.git and
// charts. The context is by default the cluster's name. What keeps the checks from running is a finding.
func Plan(ctx context.Context, u spec.Upgrade, dir contract.Dir, kubeconfig, kubeContext string) (spec.Plan, error) {
	return planHere(ctx, Subject{Upgrade: u, Dir: dir, Details: true}, kubeconfig, kubeContext)
}

// PlanWithDiff is Plan with each changed field of the Helm releases.
func PlanWithDiff(ctx context.Context, u spec.Upgrade, dir contract.Dir, kubeconfig, kubeContext string) (spec.Plan, error) {
	return planHere(ctx, Subject{Upgrade: u, Dir: dir, Details: true, Diff: true}, kubeconfig, kubeContext)
}

func planHere(ctx context.Context, s Subject, kubeconfig, kubeContext string) (spec.Plan, error) {
	u := s.Upgrade
	c, err := kube.Open(u.Cluster, kubeconfig, cmp.Or(kubeContext, u.Cluster))
	if err != nil {
		return unchecked(u, spec.FindingClusterUnreachable.About("kubeconfig", err.Error(), planAgain)), nil
	}
	defer c.Close()
	s.Cluster = c
	return planConnected(ctx, s)
}

func planConnected(ctx context.Context, s Subject) (spec.Plan, error) {
	temporary, err := os.MkdirTemp("", "refit-plan-")
	if err != nil {
		return spec.Plan{}, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	plan := planIn(ctx, s, source.Checkouts(temporary))
	redactFindings(plan.Findings, s.Cluster)
	return plan, context.Cause(ctx)
}

func planIn(ctx context.Context, s Subject, checkouts source.Checkouts) spec.Plan {
	s.Charts = cmp.Or(s.Charts, &charts.Store{Folder: checkouts.Charts("plan"), Patience: planPatience})
	if from := s.Upgrade.Source; from.Git == "" {
		s.Source = source.Describe(ctx, s.Dir)
	} else {
		pinned, dir, err := checkouts.Pin(ctx, "plan", from)
		if err != nil {
			return unchecked(s.Upgrade, spec.FindingSourceMissing.About("source.git", source.Refusal(from, err).Error(), planAgain))
		}
		s.Source, s.Dir = pinned, checkouts.Locate(dir)
	}
	plan, _ := Check(ctx, s) // an outage is a finding too
	return plan
}

// unchecked is the plan of an upgrade whose checks could not begin.
func unchecked(u spec.Upgrade, why spec.Finding) spec.Plan {
	why.NotChecked = true
	plan := spec.Plan{Cluster: u.Cluster, To: u.Version, Findings: []spec.Finding{why}}
	for _, step := range u.Steps {
		plan.Steps = append(plan.Steps, spec.PlannedStep{Name: step.Name, Kind: step.Kind(), Summary: "not checked"})
	}
	return plan
}

// Unfinished is the error of decoding a file whose only fault is that it has places to fill in.
type Unfinished interface {
	error
	Unfinished() (upgrade spec.Upgrade, places []spec.Finding)
}

// PlanUnfinished names the places, and what would stop the file's node rolls whatever their version and commands.
func PlanUnfinished(ctx context.Context, unfinished Unfinished, kubeconfig, kubeContext string) spec.Plan {
	u, places := unfinished.Unfinished()
	c, err := kube.Open(u.Cluster, kubeconfig, cmp.Or(kubeContext, u.Cluster))
	if err != nil {
		unreachable := spec.FindingClusterUnreachable.About("kubeconfig", "Nothing in the cluster could be checked: "+err.Error(), "Mend that, and plan again.")
		return spec.Plan{Cluster: u.Cluster, To: u.Version, Steps: []spec.PlannedStep{}, Findings: append(places, unreachable)}
	}
	defer c.Close()
	plan, _ := Check(ctx, Subject{Upgrade: bareRolls(u), Dir: ".", Cluster: c}) // an outage is a finding too
	redactFindings(plan.Findings, c)
	plan.To, plan.Source, plan.Steps = u.Version, spec.PinnedSource{}, []spec.PlannedStep{}
	for _, step := range u.Steps {
		summary := "not checked until the file is filled in"
		if step.EachMinor != nil && slices.ContainsFunc(step.EachMinor.Steps, func(inner spec.Step) bool { return inner.Nodes != nil }) {
			summary = "its rolls were checked in part, as if all of their nodes were due: not its hops or its commands"
		}
		if step.Nodes != nil {
			summary = "checked in part, as if all of its nodes were due: not its version or its commands"
		}
		plan.Steps = append(plan.Steps, spec.PlannedStep{Name: step.Name, Kind: step.Kind(), Summary: summary})
	}
	// A waiver may be meant for what was left out.
	plan.Findings = slices.Concat(places, slices.DeleteFunc(plan.Findings, func(f spec.Finding) bool { return f.ID == spec.FindingWaiverUnused }))
	return plan
}

// bareRolls keeps of an upgrade only which nodes it drains, and how. A revision that no node has makes all of them due.
func bareRolls(u spec.Upgrade) spec.Upgrade {
	bare := u
	bare.Version, bare.Revision = "", spec.Revision{Text: "its target"}
	bare.Source, bare.Validate.Checks, bare.Steps = spec.Source{}, nil, nil
	if at := u.EachMinorAt(); at >= 0 {
		u.Steps = slices.Concat(u.Steps[:at], u.Steps[at].EachMinor.Steps, u.Steps[at+1:])
	}
	for _, step := range u.Steps {
		if step.Nodes == nil {
			continue
		}
		n := *step.Nodes
		n.Hooks, n.Upgrade, n.Downgrade = nil, spec.Action{}, false
		// The cluster's Plans may turn out to be a systemUpgrade's templates, so they must not count as rivals yet.
		if isManaged(step.Nodes) || step.Nodes.Upgrade.SystemUpgrade != nil {
			n.Upgrade.Managed = &spec.Managed{}
		}
		if step.Nodes.Upgrade.SystemUpgrade != nil { // it keeps its machines all the same
			n.AllowDestroy = []string{"*"}
		}
		if n.Surge != nil {
			n.Surge = &spec.Surge{Max: n.Surge.Max}
		}
		step.Nodes, step.Version, step.Validate.Checks = &n, "", nil
		bare.Steps = append(bare.Steps, step)
	}
	return bare
}
