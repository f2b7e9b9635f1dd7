package draft

import "github.com/refit-project/refit/internal/base/text"

// The lines of a Terraform step that moves a provider's control plane.
const (
	expectVersion    = `      expect: {controlPlaneVersion: "${{ version }}"}`
	slowControlPlane = "    validate: {timeout: 1h}"
)

// kubernetes writes the steps that move the control plane and the nodes.
func (p *page) kubernetes(c Cluster) {
	switch c.Distribution {
	case eks:
		p.eks(c)
	case gke:
		p.gkeControlPlane(c)
		p.gkeNodes(c)
	case aks:
		p.aks(c)
	case rancher:
		p.rancher(c)
	case kubeHetzner:
		p.kubeHetzner(c)
	case kops:
		p.kops(c)
	default:
		p.inPlace(c)
	}
}

func (p *page) terraform(value string) {
	p.comment(2, "Without Terraform, put your own command in this step's place: - run: {exec: [./upgrade-cluster.sh]}")
	p.add("  - terraform:")
	p.module(value)
}

func (p *page) module(value string) {
	p.ask("      dir: %s", "the folder of the cluster's root module")
	p.ask(`      vars: {%s: "${{ `+value+` }}"}`, "the name of the module's variable for the version")
}

// follow writes a step for a roll that the provider makes, of the nodes with a label if only some have it.
func (p *page) follow(c Cluster, label, selector string) {
	p.comment(2, "The step above has the nodes rolled. This one waits until they and their workloads are back.")
	p.add("  - nodes:")
	covered := labelled(c.nodes, label)
	if covered > 0 && (covered < c.Nodes || c.Distribution == kubeHetzner) {
		if covered < c.Nodes {
			p.comment(6, "This leaves out %s without the label.", text.Count(c.Nodes-covered, "node"))
		}
		p.add("      selector: " + scalar(selector))
	}
	p.add("      upgrade: {managed: {}, timeout: 3h}")
}

// roll starts a step in which refit drains the nodes.
func (p *page) roll(c Cluster) {
	p.add("  - nodes:", "      maxUnavailable: 1  # or a share, such as 25%")
	if len(c.Groups) > 1 {
		p.add("      groupBy: " + scalar(c.GroupLabel))
	}
}
