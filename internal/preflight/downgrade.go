package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// isOnlyForDowngrades reports whether the upgrade's version is one for kubelets to go back to, and no other step would act on it.
func isOnlyForDowngrades(u spec.Upgrade) bool {
	inherits := slices.DeleteFunc(slices.Clone(u.Steps), func(step spec.Step) bool { return step.Version != "" })
	return slices.ContainsFunc(inherits, spec.Step.Downgrades) && !slices.ContainsFunc(inherits, func(step spec.Step) bool {
		return step.Changes() == spec.ChangesAnything || (step.Nodes != nil && !step.Downgrades())
	})
}

// downgradedServers keeps a downgrade away from the control plane, whose stored data an older version may not read.
func (c *checker) downgradedServers(_ context.Context, t target) {
	if !t.step.Downgrades() {
		return
	}
	const leaveOut = "Leave it out with selector or skip."
	for i := range t.due {
		node := &t.due[i]
		switch why := whyServerGoesBack(t.step.Nodes, node); {
		case !roll.IsControlPlane(node):
		case why != "":
			c.report(spec.FindingDowngradeControlPlane, "node "+node.Name, leaveOut+" To take a control plane back, restore a snapshot.",
				"It is a control-plane node, and %s.", why)
		default:
			c.report(spec.FindingDowngradeOnServer, "node "+node.Name, leaveOut+" If the command changes only the kubelet, waive this.",
				"It is a control-plane node, and refit can't tell whether the step's command would take the control plane back too.")
		}
	}
}

// whyServerGoesBack returns "" if only the step's own command can tell.
func whyServerGoesBack(n *spec.Nodes, node *corev1.Node) string {
	switch kubelet, preset := node.Status.NodeInfo.KubeletVersion, n.Upgrade.Preset(); {
	case strings.Contains(kubelet, "+k3s") || strings.Contains(kubelet, "+rke2"):
		return "its kubelet comes with its control plane, which would go back too"
	case preset != "" && preset != spec.PresetReboot:
		return fmt.Sprintf("the preset %s takes only workers back", preset)
	case n.RemovesMachines():
		return "its new machine would bring an older control plane"
	}
	return ""
}

// downgradeSkew is for mid-run, when the control plane may have moved on. Before the run, the walk of versions judges this.
func (c *checker) downgradeSkew(ctx context.Context, t target) {
	if !t.step.Downgrades() {
		return
	}
	c.read(ctx, "version skew", func() error {
		servers, err := Servers(ctx, c.Cluster, c.nodes)
		newest := 0
		for _, s := range servers {
			newest = max(newest, s.Minor())
		}
		h := hop{step: t.step.Name, to: minorNumber(cmp.Or(t.selection.Version, t.step.Version))}
		c.add(tooFarBack(h, namesOf(t.due), newest)...)
		return err
	})
}

// downgrade is roll for a step that takes kubelets back.
func (w *versionWalk) downgrade(h hop, step *spec.Nodes) {
	w.takeOffer()
	selected, _ := roll.Select(roll.SelectionOf(step, "", ""), w.nodes) // decoding has checked the selector
	going := slices.DeleteFunc(namesOf(selected), func(name string) bool { return w.kubelets[name] < h.to })
	for _, name := range going {
		w.kubelets[name] = h.to
	}
	newest := w.newest
	for _, server := range w.servers {
		newest = max(newest, server)
	}
	w.findings = append(w.findings, tooFarBack(h, going, newest)...)
	if oldest := w.oldest(); len(going) > 0 && h.to > oldest {
		w.add(spec.FindingSkewKubeletTooNew, h, fmt.Sprintf("Go back to 1.%d.", oldest),
			"It takes %s to 1.%d while an API server is at 1.%d, and a kubelet must not be newer.", text.List(going, 3), h.to, oldest)
	}
}

func tooFarBack(h hop, nodes []string, server int) []spec.Finding {
	if len(nodes) == 0 || roll.MayLag(h.to, server) {
		return nil
	}
	oldest := h.to
	for !roll.MayLag(oldest, server) {
		oldest++
	}
	return []spec.Finding{spec.FindingDowngradeTooFar.About("step "+h.step,
		fmt.Sprintf("It takes %s back to 1.%d, which Kubernetes' skew policy doesn't allow beside an API server at 1.%d.", text.List(nodes, 3), h.to, server),
		fmt.Sprintf("Go back no further than 1.%d.", oldest))}
}

func namesOf(nodes []corev1.Node) []string {
	names := make([]string, len(nodes))
	for i := range nodes {
		names[i] = nodes[i].Name
	}
	return names
}
