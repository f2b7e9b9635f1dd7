// Package preflight looks for what would stop an upgrade. It only reads, needs no
// Temporal, and returns all its findings at once.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/gitops"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/rehearsal"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/internal/kube/storage"
	"github.com/refit-project/refit/internal/node/forecast"
	"github.com/refit-project/refit/spec"
)

// Subject is the upgrade to check.
type Subject struct {
	Upgrade spec.Upgrade
	Dir     contract.Dir
	Source  spec.PinnedSource
	// UnsavedStates are the errored.tfstate files in the checkouts of earlier runs.
	UnsavedStates []string
	Cluster       *kube.Cluster
	Charts        *charts.Store
	// Hops are a run's, whose Upgrade has their steps in place of eachMinor.
	Hops []contract.Hop
	// Written has a fleet's releases as its file has them. Those of Upgrade may have been given a version.
	Written []spec.Release
	// Self is the run that asks, if any. Its own marks are no obstacle.
	Self contract.Owner
	// Details asks for what each step would do, which is too much for a run's history.
	Details bool
	// Diff adds each changed field of the Helm releases to those.
	Diff bool
}

// Check runs every check. One that can't run is a finding, never a pass. The
// error is set, beside the findings so far, only if the API server is away.
func Check(ctx context.Context, s Subject) (_ spec.Plan, err error) {
	if s.Cluster, err = s.Cluster.Snapshot(); err != nil {
		return spec.Plan{}, err
	}
	c := &checker{Subject: s, releases: map[string]*fileRelease{}, pinned: map[releaseInStep]spec.Release{}}
	c.rolls = map[string]forecast.Outlook{}
	c.plan = spec.Plan{Cluster: s.Upgrade.Cluster, To: s.Upgrade.Version, Source: s.Source, Findings: []spec.Finding{}}
	c.read(ctx, "the control plane", func() error {
		server, err := c.Cluster.VersionInfo(ctx)
		c.plan.From, c.served = server.GitVersion, removedapi.ServedBy(server)
		return err
	})
	c.layOutHops(ctx)
	c.apply(ctx, onCluster, target{})
	sourceFound := c.folder(spec.FindingSourceMissing, "source.dir", string(s.Dir))
	for _, step := range c.Upgrade.Steps {
		planned := spec.PlannedStep{Name: step.Name, Kind: step.Kind(), Summary: "not checked"}
		switch {
		case PastInRun(contract.StepInput{Spec: step, InHop: c.isInHop(step.Name)}, c.plan.From):
			planned.Summary = "skipped: the cluster is past " + step.Version
		case !sourceFound:
		case step.Terraform != nil:
			planned.Summary = c.terraformStep(ctx, step)
		case step.Nodes != nil:
			planned.Summary = c.nodesStep(ctx, step)
		case step.Helm != nil:
			planned.Summary = c.helmStep(ctx, step)
		default:
			c.apply(ctx, onOtherStep, target{step: step})
			planned.Summary = step.Describe()
		}
		c.plan.Steps = append(c.plan.Steps, planned)
	}
	c.apply(ctx, afterSteps, target{})
	if sourceFound {
		c.apply(ctx, onSource, target{})
		c.details(ctx)
	}
	c.apply(ctx, atEnd, target{})
	return c.sorted(), c.outage
}

// Past reports whether a step is a hop that the control plane has left behind.
// A node roll never is: its nodes may lag, and it leaves alone those that don't.
func Past(step spec.Step, controlPlane string) bool {
	return step.Nodes == nil && version.IsPast(controlPlane, step.Version)
}

// PastInRun is Past for a step that is about to start. In a hop only the minor counts, since a provider may choose the patch.
func PastInRun(in contract.StepInput, controlPlane string) bool {
	if in.InHop {
		in.Spec.Version = minor(in.Spec.Version)
	}
	return Past(in.Spec, controlPlane)
}

type checker struct {
	Subject
	plan spec.Plan
	// served is the version whose APIs the control plane has. It is plan.From, unless that emulates an earlier one.
	served string
	// nodes is nil if they couldn't be read.
	nodes []corev1.Node
	// pods has those of all nodes, once a check has needed them.
	pods   []corev1.Pod
	outage error
	// midRun is true for a check in the middle of a run.
	midRun bool
	// home is nil until lockHome knows it.
	home *string
	// asked has the rights that were asked about, and lacking those that a plan's credentials lack.
	asked, lacking []string
	hooks          []webhook
	hooksRead      bool
	// installed has the releases that an earlier step installs.
	installed []string
	// rolls has the forecast of each step that drains.
	rolls  map[string]forecast.Outlook
	survey *storage.Survey
	// outlook is the latest forecast. In mid-run it tells which blockers may pass.
	outlook forecast.Outlook
	// rolled is true once a roll of refit's own has been checked.
	rolled bool
	// movers are the steps that the rule on skew takes to move the control plane.
	movers []string
	// releases has those that the file upgrades, by their name in findings.
	releases map[string]*fileRelease
	// others has the rest, once a rule has needed them.
	others *[]records.Stored
	// managers is made for the first stored release.
	managers *gitops.Finder
	// rehearsed has the releases in the file's order, and earlier what comes before the one that is being judged.
	rehearsed []*rehearsed
	rehearsal *rehearsal.Rehearsal
	earlier   rehearsal.Earlier
	// pinned has the releases whose charts could be loaded, with local charts.
	pinned map[releaseInStep]spec.Release
}

func (c *checker) add(found ...spec.Finding) { c.plan.Findings = append(c.plan.Findings, found...) }

// report adds a finding with the gravest severity that its ID can have.
func (c *checker) report(id spec.FindingID, object, remedy, format string, args ...any) {
	c.add(id.About(object, fmt.Sprintf(format, args...), remedy))
}

// warn is for the milder case of a finding that could also block.
func (c *checker) warn(id spec.FindingID, object, remedy, format string, args ...any) {
	f := id.About(object, fmt.Sprintf(format, args...), remedy)
	f.Severity = spec.SeverityWarning
	c.add(f)
}

// read runs one read of the cluster, and reports whether it worked.
func (c *checker) read(ctx context.Context, object string, read func() error) bool {
	if c.outage != nil {
		return false
	}
	err := c.Cluster.Explain(ctx, read())
	switch {
	case err == nil:
		return true
	case fault.KindOf(err) == fault.Transient || ctx.Err() != nil:
		c.outage = err
		c.report(spec.FindingClusterUnreachable, "cluster "+c.Cluster.Name, "Check the kubeconfig's address and credentials, and the network.",
			"Nothing in the cluster could be checked: %v", err)
	default:
		c.report(spec.FindingCheckFailed, object, "Mend the cause, or give refit's credentials the right to read this.", "The check could not run: %v", err)
	}
	return false
}

func (c *checker) folder(id spec.FindingID, field, path string) bool {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is a file", path)
	}
	if err != nil {
		c.report(id, field, "Correct the path. "+c.pathHint(), "The folder can't be used: %v", err)
	}
	return err == nil
}

// pathHint says where relative paths start, in words that outlast a checkout.
func (c *checker) pathHint() string {
	start := string(c.Dir)
	if c.Source.Git != "" {
		start = cmp.Or(c.Source.Dir, "the top") + " in " + spec.PinnedSource{Git: c.Source.Git, Ref: c.Source.Ref, Commit: c.Source.Commit}.String()
	}
	return fmt.Sprintf("Relative paths start at %s.", start)
}

func (c *checker) stepIndex(name string) int {
	return slices.IndexFunc(c.Upgrade.Steps, func(step spec.Step) bool { return step.Name == name })
}
