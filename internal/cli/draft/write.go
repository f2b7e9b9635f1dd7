package draft

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/node/managed"
	"github.com/refit-project/refit/spec"
)

// maxReleases keeps the file short, and its places fewer than the problems that decoding lists at once.
const maxReleases = 8

var titles = map[string]string{
	unknown: "distribution not recognised", aks: "AKS", eks: "EKS", gke: "GKE", k3s: "k3s", kops: "kops", kubeadm: "kubeadm",
	kubeHetzner: "kube-hetzner", rancher: "Rancher", rke2: "RKE2",
}

// Write returns the upgrade file for a cluster, and the places in it that are left to fill in.
func Write(c Cluster) ([]byte, []Place) {
	p := &page{}
	p.comment(0, "Written by refit init. Replace each %s, or delete what you don't need. Then: refit plan", fillIn)
	for _, line := range append(c.nodeLines(), c.Gaps()...) {
		p.comment(0, "%s", line)
	}
	p.add("apiVersion: "+spec.APIVersion, "kind: "+spec.Kind, "cluster: "+scalar(c.Name))
	p.version(c)
	if c.hasPresets() && !c.isUpgradedByPlans() {
		p.ask("params: {user: %s}", "who logs in to the nodes")
	}
	if c.Distribution == kubeHetzner {
		p.ask("params: {module: %s}", "the name of the module block in kube.tf, such as kube-hetzner")
	}
	if c.Distribution == kops {
		p.kopsParams()
	}
	p.add("steps:")
	if len(c.minorsBetween()) > 0 {
		p.eachMinor(c)
	} else {
		p.kubernetes(c)
	}
	p.releases(c)
	return []byte(strings.Join(p.lines, "\n") + "\n"), p.places
}

// version goes through a param for GKE, which takes no v, and wants its suffix.
func (p *page) version(c Cluster) {
	switch target, hint := c.target.String(), "the version to reach, such as "+c.nextVersion(); {
	case c.Distribution == gke && len(c.minorsBetween()) > 0:
		p.add("version: v" + c.target.Bare() + "  # GKE chooses the suffix")
	case c.Distribution == gke && target != "":
		p.add("params: {gke: "+scalar(strings.TrimLeft(target, "vV"))+"}", "version: ${{ params.gke }}")
	case c.Distribution == gke:
		p.ask("params: {gke: %s}", hint)
		p.add("version: ${{ params.gke }}")
	case target != "":
		p.add("version: " + version.WithV(target))
	default:
		p.ask("version: %s", hint)
	}
}

// nextVersion is the control plane's while nodes are a minor behind it, and else the form of the next minor's.
func (c Cluster) nextVersion() string {
	current, err := version.Parse(c.Version)
	if err != nil {
		return "v1.X.Y"
	}
	behind := slices.ContainsFunc(c.nodes, func(n corev1.Node) bool {
		_, staysBehind := managed.OutsiderOf(&n)
		return !staysBehind && version.IsBehind(n.Status.NodeInfo.KubeletVersion, current.Minor())
	})
	major, _, _ := strings.Cut(current.Minor(), ".")
	switch {
	case behind && c.Distribution == eks:
		return current.Minor()
	case behind && c.Distribution == gke:
		return strings.TrimPrefix(c.Version, "v")
	case behind:
		return c.Version
	}
	return c.releaseOf(fmt.Sprintf("%s.%d", major, current.MinorNumber()+1))
}

// releaseOf is the form that a minor's releases have on the cluster's platform.
func (c Cluster) releaseOf(minor string) string {
	switch {
	case c.Distribution == eks:
		return minor
	case c.Distribution == gke:
		return minor + ".N-gke.N"
	case strings.Contains(c.Version, "+k3s"):
		return "v" + minor + ".N+k3s1"
	case strings.Contains(c.Version, "+rke2"):
		return "v" + minor + ".N+rke2r1"
	}
	return "v" + minor + ".N"
}

func (p *page) releases(c Cluster) {
	own, managed := c.splitReleases()
	for _, tool := range slices.Sorted(maps.Keys(managed)) {
		p.comment(2, "Left out, as managed by %s: %s.", tool, text.List(managed[tool], 4))
	}
	if len(own) == 0 {
		return
	}
	p.comment(2, "Keep the releases to upgrade. A chart is a path or oci://HOST/PATH/NAME:VERSION. "+
		"For one in a repository, write its name, and add repo and version. A release keeps the values that it was given.")
	p.add("  - helm:", "      releases:")
	for _, r := range own[:min(len(own), maxReleases)] {
		p.add("        - name: "+scalar(r.Name), "          namespace: "+scalar(r.Namespace))
		hint := "the new chart for " + r.String()
		if r.Chart != "" {
			hint += ", which has " + text.Clip(r.Chart+" "+r.ChartVersion, 80)
		}
		p.ask("          chart: %s", hint)
		p.add("          crds: apply  # or skip, if something else upgrades the CRDs in its crds folder")
	}
	if len(own) > maxReleases {
		var rest []string
		for _, r := range own[maxReleases:] {
			rest = append(rest, r.String())
		}
		p.comment(8, "Not listed, to keep this short: %s. See: helm list -A", text.List(rest, 4))
	}
}
