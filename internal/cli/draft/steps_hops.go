package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/version"
)

// Towards returns the cluster with the version that its file is to reach.
func (c Cluster) Towards(target string) (Cluster, error) {
	const mostHops = 15
	to, err := version.Parse(target)
	if err != nil {
		return c, err
	}
	if version.IsPast(c.Version, target) {
		return c, fmt.Errorf("the control plane is at %s, which is past %s, and Kubernetes can't be downgraded", printable(c.Version), target)
	}
	c.target = to
	if len(c.minorsBetween()) >= mostHops || !strings.HasPrefix(to.Minor(), "1.") {
		return c, fmt.Errorf("%s is more than %d minor versions after %s", target, mostHops, printable(c.Version))
	}
	return c, nil
}

// minorsBetween are those that the control plane passes on its way to the target.
func (c Cluster) minorsBetween() (minors []string) {
	current, err := version.Parse(c.Version)
	for minor := current.MinorNumber() + 1; err == nil && minor < min(c.target.MinorNumber(), current.MinorNumber()+100); minor++ {
		minors = append(minors, fmt.Sprint("1.", minor))
	}
	return minors
}

// eachMinor writes the steps for a target that is several minors away. Nodes that may lag are rolled after the hops.
func (p *page) eachMinor(c Cluster) {
	hop, rest := p.kubernetes, func(Cluster) {}
	switch {
	case c.Distribution == eks:
		hop, rest = p.eksControlPlane, p.eksPools
	case c.Distribution == aks:
		hop, rest = p.aksControlPlane, p.aksPools
	case c.Distribution == gke:
		hop, rest = p.gkeControlPlane, p.gkeNodes
	case c.isUpgradedInPlace() && !slices.ContainsFunc(c.nodes, isControlPlane):
		hop, rest = p.ownControlPlane, p.inPlace
	}
	p.comment(2, "These steps run once for each minor version. refit works the hops out when the run starts.")
	p.add("  - eachMinor:")
	p.via(c)
	p.add("      steps:")
	p.indent = "      "
	hop(c)
	p.add("  - soak: {for: 30m}  # end it early with: refit skip")
	p.indent = ""
	rest(c)
}

// via asks for the patches if the platform has no use for a bare minor.
func (p *page) via(c Cluster) {
	if !slices.Contains([]string{k3s, rke2, rancher, kubeHetzner, kops}, c.Distribution) {
		return
	}
	p.add("      via:")
	for _, minor := range c.minorsBetween() {
		p.ask("        - %s", "the release of "+minor+" to stop at, such as "+c.releaseOf(minor))
	}
}

func (p *page) ownControlPlane(Cluster) {
	p.add("  - run:")
	p.ask("      exec: [%s]", "a program that brings the control plane to $REFIT_VERSION; or make this a terraform step")
}

func (p *page) eksControlPlane(Cluster) {
	p.controlPlaneAlone("version.minor", "module.eks.aws_eks_cluster.this")
}

func (p *page) aksControlPlane(Cluster) {
	p.controlPlaneAlone("version.bare", "module.aks.azapi_update_resource.kubernetes_version")
}

func (p *page) controlPlaneAlone(value, example string) {
	p.terraform(value)
	p.ask("      targets: [%s]", "the control plane's resource alone, such as "+example)
	p.add(expectVersion, slowControlPlane)
}

func (p *page) eksPools(c Cluster) {
	p.comment(2, "If EKS refuses a hop until the node groups match, move the steps below into eachMinor, before its soak.")
	p.wholeModule("version.minor")
	p.followCloud(c)
}

func (p *page) aksPools(c Cluster) {
	p.wholeModule("version.bare")
	p.followCloud(c)
}

func (p *page) wholeModule(value string) {
	p.comment(2, "This apply gives the pools the version. They may lag by three minors, so refit repeats it earlier only if it must.")
	p.add("  - name: pools", "    terraform:")
	p.module(value)
}
