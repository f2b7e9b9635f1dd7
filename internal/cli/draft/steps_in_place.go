package draft

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/spec"
)

func (c Cluster) isUpgradedInPlace() bool { return c.hasPresets() || c.Distribution == unknown }

func (c Cluster) hasPresets() bool {
	return slices.Contains([]string{kubeadm, k3s, rke2}, c.Distribution)
}

func (c Cluster) isUpgradedByPlans() bool {
	return len(c.Plans) > 0 && (c.Distribution == k3s || c.Distribution == rke2)
}

func sshPreset(c Cluster) string {
	return "ssh: {preset: " + c.Distribution + `, user: "${{ params.user }}", sudo: true}`
}

func (p *page) snapshot(c Cluster) {
	if !c.hasPresets() || !slices.ContainsFunc(c.nodes, isControlPlane) {
		return
	}
	p.comment(2, "Kubernetes can't be downgraded, so this is the way back. Each snapshot is kept in %s on a control-plane node.", spec.DefaultSnapshotDir)
	p.add("  - snapshot:")
	if c.isUpgradedByPlans() {
		p.add("      preset: " + c.Distribution)
		p.ask("      job: {image: %s}", "an image with sh and chroot, such as busybox")
	} else {
		p.add("      " + sshPreset(c))
	}
}

func (p *page) inPlace(c Cluster) {
	if !slices.ContainsFunc(c.nodes, isControlPlane) && len(c.minorsBetween()) == 0 {
		p.comment(2, "The control plane is not among the nodes. If it is to move too, put a terraform or a run step first.")
	}
	p.snapshot(c)
	byPlans := c.isUpgradedByPlans()
	switch {
	case byPlans && slices.ContainsFunc(c.Plans, func(plan Plan) bool { return plan.FollowsChannel }):
		p.comment(2, "A Plan that follows a channel could start in mid-run, and is refused. Give it today's version instead.")
	case !byPlans && len(c.Plans) > 0:
		p.comment(2, "A run is refused while a system-upgrade Plan follows a channel, or has yet to run on these nodes.")
	}
	p.roll(c)
	if slices.ContainsFunc(c.nodes, func(n corev1.Node) bool { return n.Labels[hold.KarpenterPool] != "" }) {
		p.add(`      selector: "!` + hold.KarpenterPool + `"  # Karpenter's nodes are not upgraded in place`)
	}
	p.add("      upgrade:")
	switch {
	case byPlans:
		p.add("        systemUpgrade:")
		p.ask("          plan: %s", "the file with your Plans, which refit aims at one drained node at a time")
	case c.Distribution == unknown:
		p.ask("        exec: [%s]", "a program that brings the node $REFIT_NODE to $REFIT_VERSION")
	default:
		p.add("        " + sshPreset(c))
		if c.Distribution == kubeadm {
			p.comment(8, "If the kubelets aren't from apt or dnf, set KUBE_BINARIES in env. If kubeadm was given --patches, set KUBEADM_PATCHES.")
		} else {
			hint := "the address with a folder for each release: " + titles[c.Distribution] + "'s releases/download on GitHub, or a mirror"
			if c.Distribution == rke2 {
				p.comment(8, "Delete env if RKE2 was installed from RPMs.")
			}
			p.ask("        env: {RELEASES_URL: %s}", hint)
		}
	}
}
