package draft

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/action/systemupgrade"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/internal/preflight/upgraders"
)

// The distributions, as JSON output names them.
const (
	unknown     = "unknown"
	aks         = "aks"
	eks         = "eks"
	gke         = "gke"
	k3s         = "k3s"
	kops        = "kops"
	kubeadm     = "kubeadm"
	kubeHetzner = "kube-hetzner"
	rancher     = "rancher"
	rke2        = "rke2"
)

const (
	eksGroup  = "eks.amazonaws.com/nodegroup"
	kopsGroup = "kops.k8s.io/instancegroup"
)

// groupLabels has the providers' own labels first, then common names, and zones as a last resort.
var groupLabels = []string{
	eksGroup, "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", kopsGroup,
	"alpha.eksctl.io/nodegroup-name", "nodepool", "node-pool", "pool", corev1.LabelTopologyZone,
}

// Cluster is what was recognised. Its JSON is public.
type Cluster struct {
	Name         string `json:"cluster"`
	Distribution string `json:"distribution"`
	Version      string `json:"version"`
	Nodes        int    `json:"nodes"`
	// GroupLabel is the label whose values are the workers' Groups.
	GroupLabel string    `json:"groupLabel,omitempty"`
	Groups     []Group   `json:"groups"`
	Plans      []Plan    `json:"plans"`
	Releases   []Release `json:"releases"`
	Unread     []Unread  `json:"unread"`

	nodes []corev1.Node
	// target is zero if the reader is to fill it in.
	target version.Version
}

// Group is the workers that share a value of a label.
type Group struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
}

// Plan is a system-upgrade Plan that selects some of the nodes.
type Plan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// FollowsChannel is true of a Plan that starts by itself when a release comes out.
	FollowsChannel bool `json:"followsChannel"`
}

// Recognise makes sense of the facts.
func Recognise(f Facts) Cluster {
	c := Cluster{
		Name: f.Cluster, Distribution: distribution(f), Version: f.Version, Nodes: len(f.Nodes), nodes: f.Nodes,
		Plans: []Plan{}, Releases: []Release{}, Unread: append([]Unread{}, f.Unread...),
	}
	c.GroupLabel, c.Groups = groups(f.Nodes)
	for _, p := range f.Plans {
		if p.Labels[systemupgrade.OwnLabel] == "" && len(p.Selected(f.Nodes)) > 0 {
			c.Plans = append(c.Plans, Plan{p.Namespace, p.Name, p.Spec.Version == "" && p.Spec.Channel != ""})
		}
	}
	for _, r := range f.Releases {
		switch {
		case c.Distribution == aks && r.Namespace == "kube-system" && (strings.HasPrefix(r.Name, "aks-managed-") || strings.HasSuffix(r.Chart, "-addon")):
			r.ManagedBy = "AKS"
		case c.Distribution == rancher && (r.Namespace == "cattle-system" || r.Namespace == "cattle-fleet-system") && r.Name != "rancher": // the server itself is the user's
			r.ManagedBy = "Rancher"
		}
		c.Releases = append(c.Releases, r)
	}
	return c
}

func distribution(f Facts) string {
	annotated := func(key string) bool {
		return slices.ContainsFunc(f.Nodes, func(n corev1.Node) bool { return n.Annotations[key] != "" })
	}
	switch {
	case strings.Contains(f.Version, "-eks-") && !slices.ContainsFunc(f.Nodes, isControlPlane): // EKS Anywhere has such nodes
		return eks
	case strings.Contains(f.Version, "-gke."):
		return gke
	case labelled(f.Nodes, "kubernetes.azure.com/cluster") > 0:
		return aks
	case labelled(f.Nodes, kopsGroup) > 0 || labelled(f.Nodes, kopsControlPlane) > 0:
		return kops
	case labelled(f.Nodes, "rke.cattle.io/machine") > 0 || slices.ContainsFunc(f.Plans, upgraders.Plan.IsRanchers):
		return rancher
	case hasHetznerPlans(f):
		return kubeHetzner
	case strings.Contains(f.Version, "+k3s"):
		return k3s
	case strings.Contains(f.Version, "+rke2"):
		return rke2
	case annotated("cluster.x-k8s.io/machine"): // Cluster API uses kubeadm, but replaces its machines.
		return unknown
	case f.KubeadmConfig || annotated("kubeadm.alpha.kubernetes.io/cri-socket"): // gone from 1.34 on
		return kubeadm
	}
	return unknown
}

// hasHetznerPlans looks for the module's Plans, which it installs even if its upgrades are switched off.
func hasHetznerPlans(f Facts) bool {
	return slices.ContainsFunc(f.Nodes, func(n corev1.Node) bool { return strings.HasPrefix(n.Spec.ProviderID, "hcloud://") }) &&
		slices.ContainsFunc(f.Plans, func(p upgraders.Plan) bool { return p.Labels[hetznerFlavourOf(f.Version).label] != "" })
}

func isControlPlane(n corev1.Node) bool { return roll.IsControlPlane(&n) }

func labelled(nodes []corev1.Node, label string) (count int) {
	for _, n := range nodes {
		if _, has := n.Labels[label]; has {
			count++
		}
	}
	return count
}

func groups(nodes []corev1.Node) (string, []Group) {
	workers, found := slices.DeleteFunc(slices.Clone(nodes), isControlPlane), []Group{}
	at := slices.IndexFunc(groupLabels, func(label string) bool { return labelled(workers, label) > 0 })
	if at < 0 {
		return "", found
	}
	sizes := map[string]int{}
	for _, n := range workers {
		if value, has := n.Labels[groupLabels[at]]; has {
			sizes[value]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		found = append(found, Group{name, sizes[name]})
	}
	return groupLabels[at], found
}
