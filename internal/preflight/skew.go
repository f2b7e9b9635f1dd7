package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight/hops"
	"github.com/refit-project/refit/spec"
)

// skew judges the file by Kubernetes' version skew policy. It sets c.movers.
func (c *checker) skew(ctx context.Context, _ target) {
	aimsAtVersion := func(step spec.Step) bool { return mayChangeVersion(step) && versionAimedAt(c.Upgrade, step) != "" }
	if c.plan.From == "" || !slices.ContainsFunc(c.Upgrade.Steps, aimsAtVersion) {
		return
	}
	if minorNumber(c.plan.From) == 0 {
		c.report(spec.FindingCheckFailed, "version skew", "Compare the versions with Kubernetes' skew policy yourself, and waive this.",
			"The control plane reports %q, which is not a Kubernetes version.", c.plan.From)
		return
	}
	c.readNodes(ctx) // without them, the control plane's own hops can still be judged
	servers := []roll.Server{{Version: c.plan.From}}
	c.read(ctx, "version skew", func() error {
		found, err := Servers(ctx, c.Cluster, c.nodes)
		if err == nil {
			servers = found
		}
		return err
	})
	w := walkVersions(c.Upgrade, servers, c.nodes)
	c.add(w.findings...)
	c.movers = w.movers
}

func mayChangeVersion(step spec.Step) bool { return step.Changes().Version() }

// versionWalk is a cluster's minor versions as a file's steps would leave them.
type versionWalk struct {
	nodes []corev1.Node
	// kubelets lacks the nodes whose version can't be read, and virtual ones.
	kubelets map[string]int
	// servers has the API server of each node that has one.
	servers map[string]int
	// newest is the newest API server. None is older than floor.
	newest, floor int
	// offer is a step that may have moved the control plane, unless a likelier one follows.
	offer *hop

	movers   []string
	findings []spec.Finding
}

type hop struct {
	step string
	to   int
}

// walkVersions can't know what a Terraform, run or approval step does, and takes it to move the control plane to its version.
func walkVersions(u spec.Upgrade, servers []roll.Server, nodes []corev1.Node) *versionWalk {
	controlPlane := cmp.Or(servers[0].Binary, servers[0].Version)
	w := &versionWalk{nodes: nodes, kubelets: hops.KubeletMinors(nodes), servers: map[string]int{}, newest: servers[0].Minor()}
	for _, s := range servers[1:] {
		if s.Minor() > 0 {
			w.servers[s.Node] = s.Minor()
		}
	}
	for i, step := range u.Steps {
		h := hop{step.Name, minorNumber(versionAimedAt(u, step))}
		expects := step.Terraform != nil && step.Terraform.Expect.ControlPlaneVersion != ""
		switch {
		case h.to == 0 || !mayChangeVersion(step) || Past(step, controlPlane):
		case step.Downgrades():
			w.downgrade(h, step.Nodes)
		case step.Nodes != nil:
			w.roll(h, step.Nodes)
		case expects:
			w.replaceOffer(h)
			w.takeOffer()
		case isBeforeHops(u, i):
		case w.offer == nil || w.offer.to != h.to || step.Terraform != nil:
			w.replaceOffer(h)
		}
	}
	w.takeOffer()
	return w
}

// isBeforeHops is true for a step such as a backup, which has the upgrade's version only since it names none.
func isBeforeHops(u spec.Upgrade, i int) bool {
	aim := minorNumber(versionAimedAt(u, u.Steps[i]))
	return slices.ContainsFunc(u.Steps[i+1:], func(later spec.Step) bool {
		return later.Version != "" && !later.Downgrades() && minorNumber(later.Version) < aim
	})
}

func (w *versionWalk) replaceOffer(h hop) {
	if w.offer != nil && w.offer.to < h.to {
		w.takeOffer()
	}
	w.offer = &h
}

func (w *versionWalk) takeOffer() {
	if h := w.offer; h != nil {
		w.move(*h)
		w.offer, w.floor = nil, max(w.floor, h.to)
	}
}

func (w *versionWalk) roll(h hop, step *spec.Nodes) {
	selected, _ := roll.Select(roll.SelectionOf(step, "", ""), w.nodes) // decoding has checked the selector
	var servers, others []string
	for i := range selected {
		switch node := &selected[i]; {
		case w.kubelets[node.Name] == 0 || w.kubelets[node.Name] >= h.to:
		case roll.ServesAPI(node):
			servers = append(servers, node.Name)
		case roll.IsControlPlane(node): // etcd goes ahead of the API servers, as its distributions ask
			w.kubelets[node.Name] = h.to
		default:
			others = append(others, node.Name)
		}
	}
	if len(servers) > 0 && w.offer != nil && w.offer.to == h.to {
		w.offer = nil
	}
	w.takeOffer()
	if len(servers) > 0 {
		w.move(h)
	}
	for _, name := range servers {
		w.servers[name] = h.to
	}
	for _, name := range slices.Concat(servers, others) {
		w.kubelets[name] = h.to
	}
	if oldest := w.oldest(); len(others) > 0 && h.to > oldest {
		w.add(spec.FindingSkewKubeletTooNew, h, "Upgrade the whole control plane first: in an earlier step, or by selecting its nodes in this one. A server that emulates an earlier version counts as that.",
			"It takes %s to 1.%d while an API server is at 1.%d, and a kubelet must not be newer.", text.List(others, 3), h.to, oldest)
	}
}

func (w *versionWalk) move(h hop) {
	if h.to <= w.newest {
		return
	}
	if oldest := w.oldest(); h.to > oldest+1 {
		w.add(spec.FindingSkewMinorSkipped, h, fmt.Sprintf("Go to 1.%d first: in a run of its own, or in earlier steps with that version.", oldest+1),
			"It takes the control plane from 1.%d to 1.%d, and Kubernetes allows one minor version at a time.", oldest, h.to)
	}
	var stale []string
	lowest := h.to
	for name, kubelet := range w.kubelets {
		if !roll.MayLag(kubelet, h.to) {
			stale, lowest = append(stale, name), min(lowest, kubelet)
		}
	}
	if len(stale) > 0 {
		w.add(spec.FindingSkewKubeletTooOld, h, fmt.Sprintf("Upgrade them first, in an earlier nodes step with version 1.%d. If Terraform does that, waive this.", w.newest),
			"It takes the control plane to 1.%d, too far ahead of %s: a kubelet at 1.%d may be %d minor versions behind.",
			h.to, text.List(stale, 3), lowest, roll.AllowedLag(lowest))
	}
	w.newest, w.movers = h.to, append(w.movers, h.step)
}

// oldest is the oldest API server. One that runs on a node is upgraded with it.
func (w *versionWalk) oldest() int {
	oldest := w.newest
	for _, server := range w.servers {
		oldest = min(oldest, max(server, w.floor))
	}
	return oldest
}

func (w *versionWalk) add(id spec.FindingID, h hop, remedy, format string, args ...any) {
	w.findings = append(w.findings, id.About("step "+h.step, fmt.Sprintf(format, args...), remedy))
}

// versionAimedAt is the version that a step works towards.
func versionAimedAt(u spec.Upgrade, step spec.Step) string {
	if step.Terraform != nil {
		return cmp.Or(step.Terraform.Expect.ControlPlaneVersion, u.Target(step))
	}
	return u.Target(step)
}

// minorNumber is 34 for v1.34.3, and 0 for what can't be read.
func minorNumber(kubernetes string) int {
	v, err := version.Parse(kubernetes)
	if err != nil {
		return 0
	}
	return v.MinorNumber()
}
