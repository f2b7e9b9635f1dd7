package guard

import (
	"slices"
	"strings"
)

func (c Change) verb() string { return strings.Join(c.Actions, "+") }

func (c Change) replaces() bool { return c.verb() == "delete+create" || c.verb() == "create+delete" }

// Destructive reports whether the change needs consent. Only actions that are
// known to be safe don't, so one that a later Terraform brings is refused.
func (c Change) Destructive() bool {
	switch c.verb() {
	case "no-op", "read", "create", "update", actionImport, actionMove:
		return false
	}
	// A time_sleep is replaced whenever its triggers change, and holds nothing.
	return c.Type != "time_sleep" || !c.replaces()
}

func (c Change) allowedBy(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == c.Address || !isCluster(c.Type) && matches(pattern, c.Address)
	})
}

// matches treats only * as special: addresses are full of dots and brackets.
func matches(pattern, address string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(address, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// isCluster reports whether a resource type is a Kubernetes cluster itself.
func isCluster(resourceType string) bool {
	return slices.Contains(clusterTypes, resourceType) ||
		slices.ContainsFunc(clusterSuffixes, func(suffix string) bool { return strings.HasSuffix(resourceType, suffix) })
}

// clusterSuffixes covers the providers that follow a common naming, among them
// Azure, DigitalOcean, Civo, Scaleway, IONOS and Yandex.
var clusterSuffixes = []string{"_kubernetes_cluster", "_k8s_cluster", "_eks_cluster", "_managed_kubernetes", "_serverless_kubernetes"}

var clusterTypes = []string{
	"alicloud_cs_kubernetes",
	"azurerm_kubernetes_automatic_cluster",
	"azurerm_redhat_openshift_cluster",
	"eksctl_cluster",
	"exoscale_sks_cluster",
	"google_container_attached_cluster",
	"google_container_aws_cluster",
	"google_container_azure_cluster",
	"google_container_cluster",
	"google_gkeonprem_bare_metal_cluster",
	"google_gkeonprem_vmware_cluster",
	"huaweicloud_cce_cluster",
	"ibm_container_cluster",
	"ibm_container_vpc_cluster",
	"k3d_cluster",
	"kind_cluster",
	"kops_cluster",
	"linode_lke_cluster",
	"minikube_cluster",
	"oci_containerengine_cluster",
	"openstack_containerinfra_cluster_v1",
	"opentelekomcloud_cce_cluster_v3",
	"ovh_cloud_project_kube",
	"rancher2_cluster",
	"rancher2_cluster_v2",
	"rhcs_cluster_rosa_classic",
	"rhcs_cluster_rosa_hcp",
	"rke_cluster",
	"stackit_ske_cluster",
	"vultr_kubernetes",
}
